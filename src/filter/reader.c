/*
 * reader.c
 *	  Probing a Datum, reading no more of its filter than is needed.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "miscadmin.h"

#include "filter/cache.h"
#include "filter/reader.h"
#include "filter/stored.h"

#define PROBE_BATCH_SIZE 4096

/* A layer's blocks in a TOAST table. */
typedef struct StoredBlocks
{
	struct varlena *value;
	size_t start;
} StoredBlocks;

BloomReader
bloom_reader_open_toasted(Datum datum, size_t nprobes)
{
	struct varlena *value = (struct varlena *) DatumGetPointer(datum);
	const BloomFilter *filter;
	bool whole = true;

	if (VARATT_IS_EXTERNAL_INDIRECT(value))
	{
		varatt_indirect target;

		VARATT_EXTERNAL_GET_POINTER(target, value);
		return bloom_reader_open(PointerGetDatum(target.pointer), nprobes);
	}

	if (VARATT_IS_EXTERNAL_ONDISK(value) || VARATT_IS_COMPRESSED(value))
		filter = bloom_cache_get(value, nprobes, &whole);
	else if (VARATT_IS_EXTERNAL(value))
		filter = bloom_stored_whole(datum);
	else
		filter = (const BloomFilter *) detoast_attr(value);
	return (BloomReader){filter, whole ? NULL : value};
}

static bool
test_stored_block(const void *blocks, size_t index, uint32 hash)
{
	static const BloomLayer one_block = {.nblocks = 1, .blocks_per_key = 1};
	const StoredBlocks *stored = blocks;
	size_t offset = stored->start + index * sizeof(BloomBlock);
	struct varlena *block = detoast_attr_slice(
		stored->value, (int32) (offset - VARHDRSZ), sizeof(BloomBlock));
	bool found;

	Assert(VARSIZE(block) == VARHDRSZ + sizeof(BloomBlock));
	found =
		bloom_kernel->contains(&one_block, (const BloomBlock *) VARDATA(block), hash);
	pfree(block);
	return found;
}

bool
bloom_reader_contains_sliced(BloomReader reader, bool new_hash, uint64 hash)
{
	StoredBlocks blocks = {reader.sliced, bloom_filter_size(reader.filter)};

	/* The last layer is the largest, and the likeliest to hold the key. */
	for (int i = reader.filter->nlayers - 1; i >= 0; i--)
	{
		const BloomLayer *layer = &reader.filter->layers[i];

		CHECK_FOR_INTERRUPTS();
		blocks.start -= bloom_layer_bytes(layer);
		if (layer->new_hash == new_hash &&
			bloom_layer_holds(layer, &blocks, hash, test_stored_block))
			return true;
	}
	return false;
}

/* As bloom_filter_probe(), for any number of hashes. */
void
bloom_reader_probe(BloomReader reader, bool new_hash, const uint64 *hashes, size_t n,
				   bool *found)
{
	size_t step = reader.sliced ? 1 : PROBE_BATCH_SIZE;

	for (size_t i = 0; i < n; i += step)
	{
		if (reader.sliced)
			found[i] |= bloom_reader_contains_sliced(reader, new_hash, hashes[i]);
		else
			bloom_filter_probe(reader.filter, new_hash, &hashes[i], Min(n - i, step),
							   &found[i]);
	}
}
