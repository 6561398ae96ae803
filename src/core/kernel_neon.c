/*
 * kernel_neon.c
 *	  The kernel for 64-bit Arm: a block is two registers.
 */
#include "core/kernel.h"

#ifdef __aarch64__

#include <arm_neon.h>

#define KERNEL_SYMBOL bloom_neon_kernel
#define KERNEL_NAME "neon"
#define KERNEL_TARGET
#include "core/kernel_loops.h"

#define HALF_WORDS (BLOOM_BLOCK_WORDS / 2)

static inline uint32x4_t
half_mask(uint32_t hash, int first_word)
{
	uint32x4_t salted = vmulq_n_u32(vld1q_u32(&salts[first_word]), hash);

	return vshlq_u32(vdupq_n_u32(1),
					 vreinterpretq_s32_u32(vshrq_n_u32(salted, SALT_SHIFT)));
}

static inline bool
block_has(const BloomBlock *block, uint32_t hash)
{
	uint32x4_t missing = vdupq_n_u32(0);

	for (int w = 0; w < BLOOM_BLOCK_WORDS; w += HALF_WORDS)
		missing = vorrq_u32(missing,
							vbicq_u32(half_mask(hash, w), vld1q_u32(&block->words[w])));
	return vmaxvq_u32(missing) == 0;
}

static inline void
block_set(BloomBlock *block, uint32_t hash)
{
	for (int w = 0; w < BLOOM_BLOCK_WORDS; w += HALF_WORDS)
		vst1q_u32(&block->words[w],
				  vorrq_u32(vld1q_u32(&block->words[w]), half_mask(hash, w)));
}

#endif
