/*
 * kernel_loops.h
 *	  The body of a kernel, included once for each instruction set.
 *
 * Before including it, define KERNEL_SYMBOL, KERNEL_NAME and KERNEL_TARGET (the
 * functions' attributes).  After it, define block_has() and block_set().
 */
#include "core/kernel.h"

/* Enough misses in flight to fill a core's queue to memory. */
#define PREFETCH_DISTANCE 32

/* Parquet's salts: word i gets bit (hash * salts[i]) >> SALT_SHIFT. */
static const uint32_t salts[BLOOM_BLOCK_WORDS] = {0x47b6137b, 0x44974d91, 0x8824ad5b,
												  0xa2b7289d, 0x705495c7, 0x2df1424b,
												  0x9efc4947, 0x5c6bfb31};
#define SALT_SHIFT 27

KERNEL_TARGET static inline bool block_has(const BloomBlock *block, uint32_t hash);
KERNEL_TARGET static inline void block_set(BloomBlock *block, uint32_t hash);

/* To be called with i = 0, 1, 2 ... before hashes[i] is used. */
KERNEL_TARGET static BLOOM_PREFETCHER void
prefetch_ahead(const BloomBlock *blocks, uint32_t nblocks, int blocks_per_key,
			   const uint64_t *hashes, size_t i, size_t n)
{
	for (size_t ahead = i == 0 ? 0 : i + PREFETCH_DISTANCE;
		 ahead <= i + PREFETCH_DISTANCE && ahead < n; ahead++)
	{
		for (int j = 0; j < blocks_per_key; j++)
			bloom_prefetch_block(blocks, nblocks, bloom_nth_hash(hashes[ahead], j));
	}
}

KERNEL_TARGET static inline bool
test_block(const void *blocks, size_t index, uint32_t hash)
{
	return block_has(&((const BloomBlock *) blocks)[index], hash);
}

KERNEL_TARGET static inline bool
layer_contains(const BloomLayer *layer, const BloomBlock *blocks, uint64_t hash)
{
	return bloom_layer_holds(layer, blocks, hash, test_block);
}

KERNEL_TARGET static void
layer_probe(const BloomLayer *layer, const BloomBlock *blocks, const uint64_t *hashes,
			size_t n, bool *found)
{
	const BloomLayer shape = *layer;

	for (size_t i = 0; i < n; i++)
	{
		/* Most absent keys stop at their first block. */
		prefetch_ahead(blocks, shape.nblocks, 1, hashes, i, n);
		found[i] |= layer_contains(&shape, blocks, hashes[i]);
	}
}

KERNEL_TARGET static void
layer_insert(const BloomLayer *layer, BloomBlock *blocks, const uint64_t *hashes,
			 size_t n)
{
	const BloomLayer shape = *layer;

	for (size_t i = 0; i < n; i++)
	{
		prefetch_ahead(blocks, shape.nblocks, shape.blocks_per_key, hashes, i, n);
		for (int j = 0; j < shape.blocks_per_key; j++)
		{
			uint64_t nth = bloom_nth_hash(hashes[i], j);

			block_set(&blocks[bloom_block_index(nth, shape.nblocks)], (uint32_t) nth);
		}
	}
}

typedef struct Tally
{
	uint64_t weight;
	uint32_t bits_set;
} Tally;

/* The share that the block a | b has in its layer's totals. */
KERNEL_TARGET static inline Tally
tally_block(const BloomBlock *a, const BloomBlock *b)
{
	Tally tally = {1, 0};

#pragma GCC unroll 8
	for (int w = 0; w < BLOOM_BLOCK_WORDS; w++)
	{
		uint32_t bits = (uint32_t) __builtin_popcount(a->words[w] | b->words[w]);

		tally.weight *= bits;
		tally.bits_set += bits;
	}
	return tally;
}

KERNEL_TARGET static size_t
layer_insert_within(BloomLayer *layer, BloomBlock *blocks, const uint64_t *hashes,
					size_t n, uint64_t max_weight)
{
	const BloomLayer shape = *layer;
	Tally total = {layer->weight, layer->bits_set};
	size_t i;

	assert(shape.blocks_per_key <= BLOOM_MAX_BLOCKS_PER_KEY);
	for (i = 0; i < n; i++)
	{
		BloomBlock *touched[BLOOM_MAX_BLOCKS_PER_KEY];
		BloomBlock saved[BLOOM_MAX_BLOCKS_PER_KEY];
		Tally gain = {0, 0};
		int j;

		prefetch_ahead(blocks, shape.nblocks, shape.blocks_per_key, hashes, i, n);
		for (j = 0; j < shape.blocks_per_key; j++)
		{
			uint64_t nth = bloom_nth_hash(hashes[i], j);
			BloomBlock *block = &blocks[bloom_block_index(nth, shape.nblocks)];
			Tally before = tally_block(block, block);
			Tally after;

			touched[j] = block;
			saved[j] = *block;
			block_set(block, (uint32_t) nth);
			after = tally_block(block, block);
			gain.weight += after.weight - before.weight;
			gain.bits_set += after.bits_set - before.bits_set;
		}

		if (total.weight + gain.weight > max_weight && gain.weight > 0)
		{
			/* Backwards, since a key may pick one block twice. */
			while (j-- > 0)
				*touched[j] = saved[j];
			break;
		}
		total.weight += gain.weight;
		total.bits_set += gain.bits_set;
	}
	layer->weight = total.weight;
	layer->bits_set = total.bits_set;
	return i;
}

KERNEL_TARGET static void
layer_measure(BloomLayer *layer, const BloomBlock *a, const BloomBlock *b)
{
	Tally total = {0, 0};

	for (size_t i = 0; i < layer->nblocks; i++)
	{
		Tally block = tally_block(&a[i], &b[i]);

		total.weight += block.weight;
		total.bits_set += block.bits_set;
	}
	layer->weight = total.weight;
	layer->bits_set = total.bits_set;
}

KERNEL_TARGET static void
layer_unite(BloomBlock *restrict into, const BloomBlock *restrict from, size_t nblocks)
{
	for (size_t i = 0; i < nblocks; i++)
	{
		for (int w = 0; w < BLOOM_BLOCK_WORDS; w++)
			into[i].words[w] |= from[i].words[w];
	}
}

const BloomKernel KERNEL_SYMBOL = {
	.name = KERNEL_NAME,
	.contains = layer_contains,
	.probe = layer_probe,
	.insert = layer_insert,
	.insert_within = layer_insert_within,
	.measure = layer_measure,
	.unite = layer_unite,
};
