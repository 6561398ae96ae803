/*
 * key_batch.h
 *	  The hashes of a run of keys, and what a filter says about them.
 */
#ifndef BLOOM_KEY_BATCH_H
#define BLOOM_KEY_BATCH_H

#include "access/htup_details.h"

#include "key/key.h"

typedef enum BloomBatchUse
{
	BLOOM_BATCH_PROBE,
	BLOOM_BATCH_ADD,   /* to a filter that exists */
	BLOOM_BATCH_BUILD, /* a new filter, so the keys hash in their own way */
} BloomBatchUse;

typedef struct BloomKeyBatch
{
	BloomBatchUse use;
	BloomKind kind; /* the filter's; unless probing, with these keys in it */
	MemoryContext context;

	int size;
	int count;
	bool *nulls;

	/* Of the keys that are not NULL. */
	int nhashes;
	uint64 *hashes;
	uint64 *new_hashes; /* for the layers with new_hash, if the kind can have any */
} BloomKeyBatch;

/* One field of several keys: at most as many as a heap page has. */
typedef struct BloomColumn
{
	Datum values[MaxHeapTuplesPerPage];
	bool nulls[MaxHeapTuplesPerPage];
	bool has_nulls; /* if not, the array above is not set */
} BloomColumn;

extern void bloom_batch_init(BloomKeyBatch *batch, BloomBatchUse use, BloomKind kind,
							 int size);
extern bool bloom_batch_add_columns(BloomKeyBatch *batch, BloomKey *key,
									BloomKeyForm form, BloomColumn *const *fields,
									int n);
extern void bloom_batch_probe(const BloomKeyBatch *batch, Datum filter, bool *found);

/* Forgets the keys, but not the kind. */
static inline void
bloom_batch_clear(BloomKeyBatch *batch)
{
	batch->count = batch->nhashes = 0;
}

/* A row is never the NULL key, whatever its fields are. */
static inline bool
bloom_key_is_null(const NullableDatum *value, BloomKeyForm form)
{
	return form == BLOOM_KEY_VALUE && value->isnull;
}

/* Checks what was just hashed against the batch's kind, and perhaps adds to that. */
static inline void
bloom_batch_take_kind(BloomKeyBatch *batch, BloomKey *key)
{
	if (batch->use == BLOOM_BATCH_BUILD)
		bloom_key_join_kind(key, &batch->kind, batch->context);
	else
		bloom_key_fit(key, &batch->kind, batch->use == BLOOM_BATCH_ADD);
}

/* Hashes a key into the batch.  One that does not fit the kind is an error. */
static pg_attribute_always_inline void
bloom_batch_add(BloomKeyBatch *batch, BloomKey *key, const NullableDatum *value,
				BloomKeyForm form)
{
	bool isnull = bloom_key_is_null(value, form);

	Assert(batch->count < batch->size);
	batch->nulls[batch->count++] = isnull;
	if (isnull)
		return;

	if (batch->use != BLOOM_BATCH_BUILD)
		bloom_key_adapt(key, batch->kind);
	if (unlikely(batch->new_hashes))
		batch->new_hashes[batch->nhashes] = bloom_key_new_hash(key, value, form);
	batch->hashes[batch->nhashes++] = bloom_key_hash(key, value, form);

	bloom_batch_take_kind(batch, key);
}

#endif
