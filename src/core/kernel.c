/*
 * kernel.c
 *	  The choice of a kernel for this processor.
 */
#include "core/kernel.h"

const BloomKernel *bloom_kernel = &bloom_portable_kernel;

const BloomKernel *
bloom_fastest_kernel(void)
{
#if defined(__x86_64__)
	if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("popcnt"))
		return &bloom_avx2_kernel;
	return &bloom_portable_kernel;
#elif defined(__aarch64__)
	return &bloom_neon_kernel;
#else
	return &bloom_portable_kernel;
#endif
}
