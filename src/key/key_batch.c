/*
 * key_batch.c
 *	  The hashes of a run of keys, and what a filter says about them.
 */
#include "postgres.h"

#include "filter/alloc.h"
#include "filter/reader.h"
#include "key/key_batch.h"

/* A batch for up to size keys, in the current context. */
void
bloom_batch_init(BloomKeyBatch *batch, BloomBatchUse use, BloomKind kind, int size)
{
	*batch = (BloomKeyBatch){
		.use = use,
		.kind = {pstrdup(kind.name), kind.id, kind.padded},
		.context = CurrentMemoryContext,
		.size = size,
		.nulls = palloc(size),
		.hashes = bloom_alloc(CurrentMemoryContext, size * sizeof(uint64)),
	};
	if (use == BLOOM_BATCH_PROBE && bloom_kind_has_old_hash(batch->kind.name))
		batch->new_hashes = bloom_alloc(CurrentMemoryContext, size * sizeof(uint64));
}

/* Takes a field into each hash.  The encoding should be a constant. */
static pg_attribute_always_inline void
chain_field(BloomKeyType *type, BloomEncoding encoding, const BloomColumn *field,
			uint64 *restrict hashes, int n)
{
	for (int i = 0; i < n; i++)
		hashes[i] = bloom_hash_as(encoding, type, field->values[i], hashes[i]);
}

static __attribute__((flatten)) void
chain_any_field(BloomKeyType *type, const BloomColumn *field, uint64 *hashes, int n)
{
	if (field->has_nulls)
	{
		for (int i = 0; i < n; i++)
			hashes[i] =
				bloom_hash_part(type, field->values[i], field->nulls[i], hashes[i]);
	}
	else if (type->encoding == BLOOM_AS_INT64)
		chain_field(type, BLOOM_AS_INT64, field, hashes, n);
	else if (type->encoding == BLOOM_AS_INT32)
		chain_field(type, BLOOM_AS_INT32, field, hashes, n);
	else if (type->encoding == BLOOM_AS_UUID)
		chain_field(type, BLOOM_AS_UUID, field, hashes, n);
	else if (type->encoding == BLOOM_AS_VARLENA)
		chain_field(type, BLOOM_AS_VARLENA, field, hashes, n);
	else if (type->encoding == BLOOM_AS_UNSTORED)
		chain_field(type, BLOOM_AS_UNSTORED, field, hashes, n);
	else
		chain_field(type, type->encoding, field, hashes, n);
}

/*
 * Adds n keys at once, as bloom_batch_add() would.  Returns false, having added none,
 * if they must be added one by one.
 */
bool
bloom_batch_add_columns(BloomKeyBatch *batch, BloomKey *key, BloomKeyForm form,
						BloomColumn *const *fields, int n)
{
	bool is_row = form == BLOOM_KEY_FIELDS;
	uint64 *hashes = &batch->hashes[batch->nhashes];
	bool *nulls = &batch->nulls[batch->count];
	int nhashes = n;

	Assert(batch->count + n <= batch->size);
	if (key->type->open || batch->new_hashes)
		return false;
	if (batch->use != BLOOM_BATCH_BUILD)
		bloom_key_adapt(key, batch->kind);

	key->hashing.findings = 0;
	for (int i = 0; i < n; i++)
		hashes[i] = is_row ? bloom_row_seed(0) : 0;
	for (int f = 0; f < (is_row ? key->type->nparts : 1); f++)
		chain_any_field(is_row ? key->type->parts[f] : key->type, fields[f], hashes, n);
	if (key->hashing.findings & BLOOM_FOUND_NEW_LABEL)
		return false;

	if (is_row || !fields[0]->has_nulls)
		memset(nulls, 0, n);
	else
	{
		memcpy(nulls, fields[0]->nulls, n);
		nhashes = 0;
		for (int i = 0; i < n; i++)
		{
			hashes[nhashes] = hashes[i];
			nhashes += !nulls[i];
		}
	}
	batch->count += n;
	batch->nhashes += nhashes;
	if (nhashes > 0)
		bloom_batch_take_kind(batch, key);
	return true;
}

/*
 * Gives the answer for each key, in order.  The filter is opened only now, because
 * hashing can run SQL that pushes it out of the cache.
 */
void
bloom_batch_probe(const BloomKeyBatch *batch, Datum filter, bool *found)
{
	BloomReader reader = bloom_reader_open(filter, batch->nhashes);

	Assert(batch->use == BLOOM_BATCH_PROBE);
	Assert(bloom_same_kind(batch->kind, bloom_filter_kind(reader.filter)));

	memset(found, 0, batch->nhashes);
	bloom_reader_probe(reader, false, batch->hashes, batch->nhashes, found);
	if (batch->new_hashes)
		bloom_reader_probe(reader, true, batch->new_hashes, batch->nhashes, found);

	/* Move the answers apart, from the end, to make room for the NULL keys'. */
	for (int to = batch->count - 1, from = batch->nhashes - 1; to > from; to--)
		found[to] =
			batch->nulls[to] ? bloom_filter_has_null(reader.filter) : found[from--];
}
