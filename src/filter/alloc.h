/*
 * alloc.h
 *	  Allocation of arrays that are large and read at random.
 */
#ifndef BLOOM_ALLOC_H
#define BLOOM_ALLOC_H

/* Up to here a table stays in a core's own cache and needs no prefetching. */
#define BLOOM_CACHED_BYTES ((size_t) 256 * 1024)

/* Bytes between two checks for a cancel. */
#define BLOOM_STRIDE ((size_t) 1024 * 1024)

extern void *bloom_alloc(MemoryContext context, size_t size);
extern void *bloom_alloc_aligned(MemoryContext context, size_t size, size_t offset);
extern void *bloom_fill(void *memory, const void *from, size_t size);
extern void bloom_move_from_shared(void *memory, void *from, size_t size);

#endif
