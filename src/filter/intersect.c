/*
 * intersect.c
 *	  The intersection of two filters.
 */
#include "postgres.h"

#include <math.h>

#include "filter/intersect.h"

static bool
has_old_hash(const BloomFilter *filter)
{
	return bloom_kind_has_old_hash(bloom_kind_name(filter)) &&
		   !filter->layers[0].new_hash;
}

static void
check_intersectable(const BloomFilter *a, const BloomFilter *b)
{
	if (a->nlayers > 1 || b->nlayers > 1 ||
		a->layers[0].nblocks != b->layers[0].nblocks ||
		a->layers[0].blocks_per_key != b->layers[0].blocks_per_key)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("cannot intersect bloom filters unless both are one layer of one "
				   "shape"),
			a->nlayers > 1 || b->nlayers > 1
				? errdetail("They have %d and %d layers.", a->nlayers, b->nlayers)
				: errdetail("One has fpp %g and capacity %u, the other %g and %u.",
							a->fpp, a->layers[0].capacity, b->fpp,
							b->layers[0].capacity),
			errhint("Build both with the same fpp and a capacity that holds either."));

	if (a->kind_id != 0 && b->kind_id != 0 && has_old_hash(a) != has_old_hash(b))
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("cannot intersect bloom filters that hash jsonb in different ways"),
			errhint("Build the one from release 1.0 again."));
}

BloomFilter *
bloom_filter_intersect(const BloomFilter *a, const BloomFilter *b)
{
	/* A filter that has no layer yet has every shape. */
	BloomParts parts = bloom_parts_of(b->nlayers == 0 ? b : a);
	const BloomBlock *mask = bloom_first_blocks(b);
	BloomFilter *result;
	BloomBlock *blocks;
	BloomLayer *layer = &parts.layers[0].layer;

	parts.kind = bloom_kind_with_filter(bloom_filter_kind(a), bloom_filter_kind(b));
	parts.count = Min(a->count, b->count);
	parts.has_null = bloom_filter_has_null(a) && bloom_filter_has_null(b);
	if (parts.nlayers == 0)
		return bloom_parts_assemble(&parts, CurrentMemoryContext);

	check_intersectable(a, b);
	parts.fpp = fmin(a->fpp, b->fpp);
	layer->capacity = Min(layer->capacity, b->layers[0].capacity);
	layer->new_hash |= b->layers[0].new_hash;
	result = bloom_parts_assemble(&parts, CurrentMemoryContext);

	blocks = bloom_first_blocks(result);
	for (uint32 i = 0; i < layer->nblocks; i++)
	{
		for (int w = 0; w < BLOOM_BLOCK_WORDS; w++)
			blocks[i].words[w] &= mask[i].words[w];
	}
	bloom_kernel->measure(&result->layers[0], blocks, blocks);
	return result;
}
