/*
 * spill_file.h
 *	  Where hashes are kept: a memory context, and past work_mem a temporary file.
 */
#ifndef BLOOM_SPILL_FILE_H
#define BLOOM_SPILL_FILE_H

#include "nodes/pg_list.h"
#include "storage/sharedfileset.h"

/* What another process needs to open a file.  With number 0, there is no file. */
typedef struct BloomFileName
{
	FileSet set;
	int32 pid;
	uint32 number;
} BloomFileName;

/* The files belong to the resource owner that is current when they are opened. */
typedef struct BloomSpill
{
	MemoryContext context;
	Size budget;	/* for the context; work_mem unless the owner changes it */
	bool is_shared; /* the file is in name.set, and so can be handed over */
	BloomFileName name;
	File file; /* 0 until the first write */
	int64 size;
	bool handed_over;
	List *adopted; /* the files of others that we have opened */
} BloomSpill;

extern void bloom_spill_init(BloomSpill *spill, MemoryContext context,
							 SharedFileSet *set);
extern void bloom_spill_close(BloomSpill *spill);
extern int64 bloom_spill_write(BloomSpill *spill, void *bytes, int length);
extern void bloom_spill_read(File file, int64 offset, void *bytes, int length);
extern BloomFileName bloom_spill_hand_over(BloomSpill *spill);
extern File bloom_spill_adopt(BloomSpill *spill, BloomFileName name);

#endif
