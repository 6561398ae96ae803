/*
 * layer.h
 *	  A layer: an array of Parquet's split blocks, and where a hash falls in it.
 */
#ifndef BLOOM_LAYER_H
#define BLOOM_LAYER_H

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>

#include "core/hash.h"

#define BLOOM_BLOCK_WORDS 8
#define BLOOM_BLOCK_BITS 256
#define BLOOM_MAX_BLOCKS_PER_KEY 16

typedef struct BloomBlock
{
	uint32_t words[BLOOM_BLOCK_WORDS];
} BloomBlock;

/* The stored description of a layer.  Its blocks are kept apart from it. */
typedef struct BloomLayer
{
	/*
	 * The sum, over all blocks, of the product of their words' bit counts.  A
	 * block passes that many of the 2^40 possible probes, so the weight gives
	 * the exact false-positive rate, whatever order the keys came in.
	 */
	uint64_t weight;
	uint32_t bits_set;
	uint32_t capacity;
	uint32_t nblocks;
	uint8_t blocks_per_key;

	/*
	 * 1 if the filter's kind has release 1.0's hash of jsonb, but this layer came
	 * by a union from a filter with the new one.  Otherwise 0.
	 */
	uint8_t new_hash;

	/*
	 * The share of new keys, in 65536ths, that older layers mistook for known
	 * ones and kept from this layer.  Only the cardinality depends on it.
	 */
	uint16_t screened;
} BloomLayer;

/* The hash that picks a key's nth block and the bits in it. */
static inline uint64_t
bloom_nth_hash(uint64_t hash, int n)
{
	return n == 0 ? hash : bloom_hash_word(hash, (uint64_t) n);
}

static inline size_t
bloom_block_index(uint64_t hash, uint32_t nblocks)
{
	return (size_t) (((hash >> 32) * nblocks) >> 32);
}

/* Whether the block with this index, wherever it is kept, has the bits of a hash. */
typedef bool (*BloomBlockTest)(const void *blocks, size_t index, uint32_t hash);

static inline __attribute__((always_inline)) bool
bloom_layer_holds(const BloomLayer *layer, const void *blocks, uint64_t hash,
				  BloomBlockTest test)
{
	bool found = test(blocks, bloom_block_index(hash, layer->nblocks), (uint32_t) hash);

	/* With one block a key, nothing branches on the answer. */
	for (int n = 1; n < layer->blocks_per_key && found; n++)
	{
		uint64_t nth = bloom_nth_hash(hash, n);

		found = test(blocks, bloom_block_index(nth, layer->nblocks), (uint32_t) nth);
	}
	return found;
}

/* GCC drops the call of a function that only prefetches, unless it is inlined. */
#define BLOOM_PREFETCHER inline __attribute__((always_inline))

/* Asks for both ends: in a tuple, a block may lie across two cache lines. */
static BLOOM_PREFETCHER void
bloom_prefetch_block(const BloomBlock *blocks, uint32_t nblocks, uint64_t hash)
{
	const BloomBlock *block = &blocks[bloom_block_index(hash, nblocks)];

	__builtin_prefetch(&block->words[0]);
	__builtin_prefetch(&block->words[BLOOM_BLOCK_WORDS - 1]);
}

static inline size_t
bloom_layer_bytes(const BloomLayer *layer)
{
	return layer->nblocks * sizeof(BloomBlock);
}

static inline bool
bloom_same_shape(const BloomLayer *a, const BloomLayer *b)
{
	return a->nblocks == b->nblocks && a->blocks_per_key == b->blocks_per_key &&
		   a->new_hash == b->new_hash;
}

#endif
