/*
 * key.h
 *	  The key argument of one call site.
 *
 * The site works out its key's type once, and again only after a change in the
 * catalogs.  It lives in fn_extra.
 */
#ifndef BLOOM_KEY_H
#define BLOOM_KEY_H

#include "keyhash.h"

typedef enum BloomKeyForm
{
	BLOOM_KEY_VALUE,	/* the argument is the key */
	BLOOM_KEY_ELEMENTS, /* it is an array of keys */
	BLOOM_KEY_FIELDS,	/* it and all after it are the fields of a row key */
} BloomKeyForm;

typedef struct BloomKey
{
	BloomKeyType *type;
	BloomKind kind; /* of the key last hashed, and valid until the next */
	uint64 generation;
	MemoryContext context;
} BloomKey;

extern BloomKey *bloom_key_resolve(FunctionCallInfo fcinfo, int argno,
								   BloomKeyForm form);
extern void bloom_key_describe_fields(BloomKey *key, const NullableDatum *fields);
extern uint64 bloom_key_fit_other(const BloomKey *key, Datum value, uint64 hash,
								  BloomKind *kind);

static pg_attribute_always_inline BloomKey *
bloom_key(FunctionCallInfo fcinfo, int argno, BloomKeyForm form)
{
	BloomKey *key = fcinfo->flinfo->fn_extra;

	if (likely(key != NULL && key->generation == bloom_catalog_generation))
		return key;
	return bloom_key_resolve(fcinfo, argno, form);
}

/* Hashes a key that is not NULL.  For fields, pass the first of them. */
static pg_attribute_always_inline uint64
bloom_key_hash(BloomKey *key, const NullableDatum *argument, BloomKeyForm form)
{
	BloomKeyType *type = key->type;
	uint64 hash = bloom_row_seed(0);

	if (form != BLOOM_KEY_FIELDS)
	{
		if (unlikely(type->open))
			key->kind = bloom_value_kind(type, argument->value);
		return bloom_hash_value(type, argument->value, 0);
	}

	if (unlikely(type->open))
		bloom_key_describe_fields(key, argument);
	for (int i = 0; i < type->nparts; i++)
		hash = bloom_hash_part(type->parts[i], argument[i].value, argument[i].isnull,
							   hash);
	return hash;
}

/*
 * Checks the key just hashed against a filter's kind, and returns the hash to
 * use with that filter.  *kind becomes the filter's kind with the key added.
 */
static inline uint64
bloom_key_fit(const BloomKey *key, Datum value, uint64 hash, BloomKind *kind)
{
	if (likely(key->kind.id == kind->id))
		return hash;
	return bloom_key_fit_other(key, value, hash, kind);
}

#endif
