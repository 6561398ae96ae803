/*
 * key.h
 *	  The key of one call site or plan node, from its type to its hash.
 *
 * A key works out its type once, and again only after a change in the catalogs.
 */
#ifndef BLOOM_KEY_H
#define BLOOM_KEY_H

#include "key/key_hash.h"

/* How a key is given. */
typedef enum BloomKeyForm
{
	BLOOM_KEY_VALUE,  /* one value */
	BLOOM_KEY_FIELDS, /* a row, given as its fields */
} BloomKeyForm;

typedef struct BloomKey
{
	BloomKeyType *type;
	BloomKind kind; /* of the key last hashed, and valid until the next */
	BloomHashing hashing;
	BloomKind target; /* the kind of filter that keys are hashed for */

	/*
	 * The last kind of filter and kind of key that were found to fit each other, and
	 * whether adding such a key changes the filter's kind.
	 */
	BloomKind fit_filter;
	uint64 fit_key_id;
	bool fit_changes_filter;

	/* What the type is worked out from: the first of these that is set. */
	List *comparison;
	List *fields;
	Oid typid;
	Oid collation;
	uint64 generation;
	MemoryContext context;		/* where the key lives */
	MemoryContext type_context; /* a child, emptied when the type is worked out anew */
} BloomKey;

extern void bloom_key_init(BloomKey *key, Oid typid, Oid collation);
extern void bloom_key_init_expressions(BloomKey *key, List *expressions,
									   BloomKeyForm form);
extern List *bloom_key_row_fields(Node *key);
extern void bloom_key_unpack_row(List **expressions, BloomKeyForm *form);
extern void bloom_key_describe(BloomKey *key);
extern void bloom_key_describe_fields(BloomKey *key, const NullableDatum *fields);
extern uint64 bloom_key_hash_again(BloomKey *key, const NullableDatum *argument);
extern uint64 bloom_key_new_hash(BloomKey *key, const NullableDatum *argument,
								 BloomKeyForm form);
extern void bloom_key_set_target(BloomKey *key, BloomKind filter);
extern void bloom_key_fit_other(BloomKey *key, BloomKind *filter, bool adding);

/* Call this before hashing, and again whenever the catalogs may have been read. */
static inline void
bloom_key_refresh(BloomKey *key)
{
	if (unlikely(key->generation != bloom_catalog_generation))
		bloom_key_describe(key);
}

/* Makes the key hash its values in the way that a filter of this kind expects. */
static inline void
bloom_key_adapt(BloomKey *key, BloomKind filter)
{
	if (unlikely(key->target.id != filter.id))
		bloom_key_set_target(key, filter);
}

static pg_attribute_always_inline uint64
bloom_key_hash_once(BloomKey *key, const NullableDatum *argument, BloomKeyForm form)
{
	BloomKeyType *type = key->type;
	uint64 hash = bloom_row_seed(0);

	key->hashing.findings = 0;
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

/* Hashes a key that is not NULL.  For fields, pass the first of them. */
static pg_attribute_always_inline uint64
bloom_key_hash(BloomKey *key, const NullableDatum *argument, BloomKeyForm form)
{
	uint64 hash = bloom_key_hash_once(key, argument, form);

	if (unlikely(key->hashing.findings & BLOOM_FOUND_NEW_LABEL))
		return bloom_key_hash_again(key, argument);
	return hash;
}

/*
 * For a new filter, whose keys are not adapted: takes the key last hashed into the
 * filter's kind.  A new name is allocated in the context.
 */
static inline void
bloom_key_join_kind(const BloomKey *key, BloomKind *kind, MemoryContext context)
{
	if (unlikely(key->kind.id != kind->id || key->hashing.findings != 0))
		bloom_kind_join(kind,
						(BloomKind){key->kind.name, key->kind.id,
									(key->hashing.findings & BLOOM_FOUND_PADDING) != 0},
						context);
}

/*
 * Raises an error unless the key last hashed fits the filter's kind, which it
 * must have been adapted to.  For an add, updates the kind.
 */
static inline void
bloom_key_fit(BloomKey *key, BloomKind *filter, bool adding)
{
	Assert(key->target.id == filter->id);
	if (unlikely(key->kind.id != filter->id || key->hashing.findings != 0))
		bloom_key_fit_other(key, filter, adding);
}

#endif
