/*
 * spill_file.h
 *	  Temporary files for hashes, which a worker can hand over to its leader.
 */
#ifndef BLOOM_SPILL_FILE_H
#define BLOOM_SPILL_FILE_H

/* Where some bytes went.  It means the same in all processes of a query. */
typedef struct BloomExtent
{
	uint64 file;
	int64 offset;
} BloomExtent;

extern void bloom_spill_init(void);

extern void bloom_spill_lease(MemoryContext context);
extern BloomExtent bloom_spill_write(void *bytes, int length);
extern void bloom_spill_read(BloomExtent extent, void *bytes, int length);
extern void bloom_spill_hand_over(MemoryContext query_context);

#endif
