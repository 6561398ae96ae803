/*
 * alloc.c
 *	  Allocation of arrays that are large and read at random.
 */
#include "postgres.h"

#include <sys/mman.h>

#include "miscadmin.h"

#include "core/layer.h"
#include "filter/alloc.h"

#define HUGE_PAGE_SIZE ((size_t) 2 * 1024 * 1024)

/* Like MemoryContextAlloc(), but asks for huge pages: fewer faults and TLB misses. */
void *
bloom_alloc(MemoryContext context, size_t size)
{
	char *memory = MemoryContextAllocHuge(context, size);

#ifdef MADV_HUGEPAGE
	char *start = (char *) TYPEALIGN(HUGE_PAGE_SIZE, memory);
	char *end = (char *) TYPEALIGN_DOWN(HUGE_PAGE_SIZE, memory + size);

	if (start < end)
		(void) madvise(start, end - start, MADV_HUGEPAGE);
#endif
	return memory;
}

/*
 * The same, placed so that blocks starting at the offset never cross a cache
 * line.  The result is freed with its context, not by pfree().
 */
void *
bloom_alloc_aligned(MemoryContext context, size_t size, size_t offset)
{
	char *memory = bloom_alloc(context, size + sizeof(BloomBlock));

	return (char *) TYPEALIGN(sizeof(BloomBlock), memory + offset) - offset;
}

/*
 * Copies memory, or zeroes it if the source is NULL.  Touching fresh pages can take
 * seconds, so this checks for interrupts.
 */
void *
bloom_fill(void *memory, const void *from, size_t size)
{
	for (size_t done = 0; done < size; done += BLOOM_STRIDE)
	{
		size_t step = Min(size - done, BLOOM_STRIDE);

		CHECK_FOR_INTERRUPTS();
		if (from)
			memcpy((char *) memory + done, (const char *) from + done, step);
		else
			memset((char *) memory + done, 0, step);
	}
	return memory;
}
