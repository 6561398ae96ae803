/*
 * cache.h
 *	  The stored filters that a transaction probes.
 */
#ifndef BLOOM_CACHE_H
#define BLOOM_CACHE_H

#include "core/format.h"

/* The bound on the cache, in kilobytes. */
extern int bloom_cache_size;

extern const BloomFilter *bloom_cache_get(struct varlena *value, size_t nprobes,
										  bool *whole);

#endif
