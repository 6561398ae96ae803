/*
 * alloc.h
 *	  Allocation of arrays that are large and read at random.
 */
#ifndef BLOOM_ALLOC_H
#define BLOOM_ALLOC_H

/* Up to here a table stays in a core's own cache and needs no prefetching. */
#define BLOOM_CACHED_BYTES ((size_t) 256 * 1024)

extern void *bloom_alloc(MemoryContext context, size_t size);
extern void *bloom_alloc_aligned(MemoryContext context, size_t size, size_t offset);

#endif
