/*
 * spill_file.c
 *	  Where hashes are kept: a memory context, and past work_mem a temporary file.
 *
 * All lists of hashes in one context share one file.  Whoever resets the context
 * closes the file first; after an error, the server closes it, as it does a sort's.
 *
 * A file in a SharedFileSet can be handed over to the other processes of a query.
 * It then lasts as long as the set.  Hashes go in chunks that are larger than a
 * BufFile's buffer, so they are written to the file directly.
 */
#include "postgres.h"

#include <fcntl.h>

#include "commands/tablespace.h"
#include "miscadmin.h"
#include "utils/wait_event.h"

#include "build/spill_file.h"

typedef struct AdoptedFile
{
	BloomFileName name;
	File file;
} AdoptedFile;

static char *
name_in_set(BloomFileName name)
{
	return psprintf("bloom.%d.%u", name.pid, name.number);
}

/* With a NULL set, the file is private to this process. */
void
bloom_spill_init(BloomSpill *spill, MemoryContext context, SharedFileSet *set)
{
	*spill = (BloomSpill){
		.context = context, .budget = (Size) work_mem * 1024, .is_shared = set != NULL};

	/* A copy, since the set's shared memory may go before the file is closed. */
	if (set)
		spill->name.set = set->fs;
}

/* Gives back the space on disk.  The spill can be used again. */
void
bloom_spill_close(BloomSpill *spill)
{
	ListCell *cell;

	foreach(cell, spill->adopted)
		FileClose(((AdoptedFile *) lfirst(cell))->file);
	list_free_deep(spill->adopted);
	spill->adopted = NIL;

	if (spill->file == 0)
		return;
	FileClose(spill->file);
	spill->file = 0;
	if (spill->is_shared && !spill->handed_over)
		(void) FileSetDelete(&spill->name.set, name_in_set(spill->name), false);
}

static void
create_file(BloomSpill *spill)
{
	static uint32 files_created;

	spill->size = 0;
	spill->handed_over = false;
	if (spill->is_shared)
	{
		spill->name.pid = MyProcPid;
		spill->name.number = ++files_created;
		spill->file = FileSetCreate(&spill->name.set, name_in_set(spill->name));
	}
	else
	{
		PrepareTempTablespaces();
		spill->file = OpenTemporaryFile(false);
	}
	Assert(spill->file > 0);
}

/* Appends to the file, and returns the offset. */
int64
bloom_spill_write(BloomSpill *spill, void *bytes, int length)
{
	if (spill->file == 0)
		create_file(spill);
	if (FileWrite(spill->file, bytes, length, spill->size, WAIT_EVENT_BUFFILE_WRITE) !=
		length)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not write to temporary file \"%s\": %m",
					   FilePathName(spill->file)));
	spill->size += length;
	return spill->size - length;
}

void
bloom_spill_read(File file, int64 offset, void *bytes, int length)
{
	/* A short read sets no errno. */
	errno = EIO;
	if (FileRead(file, bytes, length, offset, WAIT_EVENT_BUFFILE_READ) != length)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not read from temporary file \"%s\": %m",
					   FilePathName(file)));
}

/* Leaves the file to its set, and returns its name. */
BloomFileName
bloom_spill_hand_over(BloomSpill *spill)
{
	Assert(spill->is_shared && spill->file > 0);
	spill->handed_over = true;
	return spill->name;
}

/* Opens a file that was handed over, until the spill is closed. */
File
bloom_spill_adopt(BloomSpill *spill, BloomFileName name)
{
	MemoryContext caller;
	AdoptedFile *theirs;
	ListCell *cell;
	File file;

	foreach(cell, spill->adopted)
	{
		theirs = lfirst(cell);
		if (theirs->name.pid == name.pid && theirs->name.number == name.number)
			return theirs->file;
	}

	file = FileSetOpen(&name.set, name_in_set(name), O_RDONLY);
	if (file <= 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not open temporary file \"%s\": %m", name_in_set(name)));

	caller = MemoryContextSwitchTo(spill->context);
	theirs = palloc(sizeof(AdoptedFile));
	*theirs = (AdoptedFile){name, file};
	spill->adopted = lappend(spill->adopted, theirs);
	MemoryContextSwitchTo(caller);
	return file;
}
