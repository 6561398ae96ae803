/*
 * kernel.h
 *	  Setting and testing bits, once for each instruction set.
 *
 * All kernels give the same bits.  They are plain C, without server headers.
 */
#ifndef BLOOM_KERNEL_H
#define BLOOM_KERNEL_H

#include "core/layer.h"

typedef struct BloomKernel
{
	const char *name;

	bool (*contains)(const BloomLayer *layer, const BloomBlock *blocks, uint64_t hash);

	/* Sets found[i] where the layer holds hashes[i], and clears none. */
	void (*probe)(const BloomLayer *layer, const BloomBlock *blocks,
				  const uint64_t *hashes, size_t n, bool *found);

	/* The fast way to build: measure() must follow before the layer is used. */
	void (*insert)(const BloomLayer *layer, BloomBlock *blocks, const uint64_t *hashes,
				   size_t n);

	/*
	 * Inserts hashes in order, keeping the layer measured, and stops before
	 * the first that would take its weight past max_weight.  Returns how many
	 * went in.
	 */
	size_t (*insert_within)(BloomLayer *layer, BloomBlock *blocks,
							const uint64_t *hashes, size_t n, uint64_t max_weight);

	/* Sets the weight and bits_set that a | b has.  Both may be one array. */
	void (*measure)(BloomLayer *layer, const BloomBlock *a, const BloomBlock *b);

	void (*unite)(BloomBlock *into, const BloomBlock *from, size_t nblocks);
} BloomKernel;

extern const BloomKernel bloom_portable_kernel;
#if defined(__x86_64__)
extern const BloomKernel bloom_avx2_kernel;
#elif defined(__aarch64__)
extern const BloomKernel bloom_neon_kernel;
#endif

/* The kernel in use. */
extern const BloomKernel *bloom_kernel;

extern const BloomKernel *bloom_fastest_kernel(void);

#endif
