/*
 * filter.h
 *	  Filters in memory: making, growing, probing and measuring them.
 *
 * A filter is always one flat varlena.  A function that takes BloomFilter **
 * owns the filter and may replace it, within the same memory context.
 */
#ifndef BLOOM_FILTER_H
#define BLOOM_FILTER_H

#include "core/kernel.h"
#include "filter/kind.h"

#define BLOOM_DEFAULT_FPP 0.01

/* Repeats are few, so at 1% the rows that pass in vain would outnumber them. */
#define BLOOM_DUPLICATES_FPP 0.001

/* The most that one layer may take, leaving room for the head. */
#define BLOOM_MAX_LAYER_BYTES (BLOOM_MAX_BYTES - 4096)

typedef struct BloomLayerPart
{
	BloomLayer layer;
	BloomBlock *blocks; /* NULL for all zeros */
	bool is_shared; /* the blocks are in shared memory, and assembling uses them up */
} BloomLayerPart;

/* A filter taken apart, to be changed and put together again. */
typedef struct BloomParts
{
	double fpp;
	uint64 count;
	bool has_null;
	BloomKind kind;
	int nlayers;
	BloomLayerPart *layers;
} BloomParts;

extern double bloom_check_fpp(NullableDatum argument, const char *capacity_hint);
extern double bloom_check_capacity(NullableDatum argument);
extern BloomLayer bloom_layer_for(double capacity, double rate);

extern BloomParts bloom_parts_empty(double fpp);
extern BloomParts bloom_parts_of(const BloomFilter *filter);
extern BloomFilter *bloom_parts_assemble(const BloomParts *parts,
										 MemoryContext context);
extern BloomFilter *bloom_filter_of_layer(BloomParts parts, BloomLayerPart layer);

extern BloomFilter *bloom_filter_empty(double fpp, double capacity);
extern BloomFilter *bloom_filter_copy(const BloomFilter *filter, MemoryContext context);

extern void bloom_filter_add(BloomFilter **filter, BloomKind kind, uint64 *hashes,
							 size_t nhashes, size_t nnulls);
extern void bloom_filter_probe(const BloomFilter *filter, bool new_hash,
							   const uint64 *hashes, size_t n, bool *found);

/* These three need only the filter's head. */
extern double bloom_filter_rate(const BloomFilter *filter);
extern double bloom_filter_capacity(const BloomFilter *filter);
extern int64 bloom_filter_cardinality(const BloomFilter *filter);

/* Asks the layers whose new_hash is the one given. */
static inline bool
bloom_filter_contains(const BloomFilter *filter, bool new_hash, uint64 hash)
{
	const BloomBlock *blocks = bloom_first_blocks(filter);

	/* Apart, so that no branch waits for the usual filter's answer. */
	if (likely(filter->nlayers == 1 && filter->layers[0].new_hash == new_hash))
		return bloom_kernel->contains(&filter->layers[0], blocks, hash);

	for (int i = 0; i < filter->nlayers; i++)
	{
		const BloomLayer *layer = &filter->layers[i];

		if (layer->new_hash == new_hash && bloom_kernel->contains(layer, blocks, hash))
			return true;
		blocks += layer->nblocks;
	}
	return false;
}

static inline bool
bloom_filter_has_null(const BloomFilter *filter)
{
	return (filter->flags & BLOOM_HAS_NULL) != 0;
}

/* Counts stop at the largest bigint. */
static inline uint64
bloom_count_sum(uint64 a, uint64 b)
{
	return Min(a + b, (uint64) PG_INT64_MAX);
}

#endif
