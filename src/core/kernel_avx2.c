/*
 * kernel_avx2.c
 *	  The kernel for x86-64 with AVX2: a block is one register.
 */
#include "core/kernel.h"

#ifdef __x86_64__

#include <immintrin.h>

#define KERNEL_SYMBOL bloom_avx2_kernel
#define KERNEL_NAME "avx2"
#define KERNEL_TARGET __attribute__((target("avx2,popcnt")))
#include "core/kernel_loops.h"

KERNEL_TARGET static inline __m256i
load(const uint32_t *words)
{
	return _mm256_loadu_si256((const void *) words);
}

KERNEL_TARGET static inline __m256i
block_mask(uint32_t hash)
{
	__m256i salted = _mm256_mullo_epi32(_mm256_set1_epi32((int) hash), load(salts));

	return _mm256_sllv_epi32(_mm256_set1_epi32(1),
							 _mm256_srli_epi32(salted, SALT_SHIFT));
}

KERNEL_TARGET static inline bool
block_has(const BloomBlock *block, uint32_t hash)
{
	return _mm256_testc_si256(load(block->words), block_mask(hash)) != 0;
}

KERNEL_TARGET static inline void
block_set(BloomBlock *block, uint32_t hash)
{
	_mm256_storeu_si256((void *) block->words,
						_mm256_or_si256(load(block->words), block_mask(hash)));
}

#endif
