/*
 * kernel_portable.c
 *	  The kernel for any processor, a word at a time.
 */
#define KERNEL_SYMBOL bloom_portable_kernel
#define KERNEL_NAME "portable"
#define KERNEL_TARGET
#include "core/kernel_loops.h"

static inline uint32_t
word_mask(uint32_t hash, int word)
{
	return UINT32_C(1) << ((hash * salts[word]) >> SALT_SHIFT);
}

static inline bool
block_has(const BloomBlock *block, uint32_t hash)
{
	uint32_t missing = 0;

	for (int w = 0; w < BLOOM_BLOCK_WORDS; w++)
		missing |= word_mask(hash, w) & ~block->words[w];
	return missing == 0;
}

static inline void
block_set(BloomBlock *block, uint32_t hash)
{
	for (int w = 0; w < BLOOM_BLOCK_WORDS; w++)
		block->words[w] |= word_mask(hash, w);
}
