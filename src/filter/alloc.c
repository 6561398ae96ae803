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
#define LARGEST_PAGE_SIZE ((size_t) 64 * 1024) /* that is not a huge one */
#define MOVE_STEP (4 * BLOOM_STRIDE)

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

/*
 * Copies from shared memory that no one will read again.  A large array is given
 * back to the system on the way, so that it never exists twice.
 */
void
bloom_move_from_shared(void *memory, void *from, size_t size)
{
	for (size_t done = 0; done < size; done += MOVE_STEP)
	{
		char *source = (char *) from + done;

		bloom_fill((char *) memory + done, source, Min(size - done, MOVE_STEP));
#ifdef MADV_REMOVE
		if (size - done >= MOVE_STEP)
		{
			char *start = (char *) TYPEALIGN(LARGEST_PAGE_SIZE, source);
			char *end = (char *) TYPEALIGN_DOWN(LARGEST_PAGE_SIZE, source + MOVE_STEP);

			(void) madvise(start, end - start, MADV_REMOVE);
		}
#endif
	}
}
