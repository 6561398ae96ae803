/*
 * page_update.c
 *	  Changing a page of an index.
 *
 * The WAL gets a generic record, which the server can replay without us.  We do not let
 * GenericXLogFinish() write it, since that compares the old page with the new a byte at
 * a time.  That alone took longer than a btree takes for an insert.
 *
 * Such a record is a series of fragments: an offset, a length, and that many bytes (see
 * generic_xlog.c).  The tests replay them under wal_consistency_checking.
 */
#include "postgres.h"

#include "access/rmgr.h"
#include "access/xloginsert.h"
#include "miscadmin.h"

#include "index/page_update.h"

#define WORD_BYTES ((int) sizeof(uint64))

/* Unchanged bytes are skipped so many at a time. */
#define STRIDE_BYTES 64

typedef struct Delta
{
	int length;

	/* A fragment's header is shorter than the word that parts it from the next. */
	char bytes[BLCKSZ + 2 * sizeof(OffsetNumber)];
} Delta;

/* Makes a copy to work on.  As on the page, all past the body is zeros. */
void
bloom_index_page_copy(Buffer buffer, PGAlignedBlock *copy)
{
	Size used = ((PageHeader) BufferGetPage(buffer))->pd_lower;

	memcpy(copy->data, BufferGetPage(buffer), used);
	memset(copy->data + used, 0, BLCKSZ - used);
}

static void
add_fragment(Delta *delta, const char *old, const char *new, int start, int end)
{
	OffsetNumber header[2];

	while (old[start] == new[start])
		start++;
	while (old[end - 1] == new[end - 1])
		end--;
	header[0] = start;
	header[1] = end - start;
	memcpy(delta->bytes + delta->length, header, sizeof(header));
	memcpy(delta->bytes + delta->length + sizeof(header), new + start, end - start);
	delta->length += (int) sizeof(header) + end - start;
}

static void
list_changes(Delta *delta, const char *old, const char *new, int used)
{
	delta->length = 0;
	for (int at = 0; at < used; at += WORD_BYTES)
	{
		int start;

		while (at + STRIDE_BYTES < used &&
			   memcmp(old + at, new + at, STRIDE_BYTES) == 0)
			at += STRIDE_BYTES;
		for (start = at; at < used && memcmp(old + at, new + at, WORD_BYTES) != 0;)
			at += WORD_BYTES;
		if (at > start)
			add_fragment(delta, old, new, start, at);
	}
}

/* Replaces the page, which is locked exclusively, with a changed copy of it. */
void
bloom_index_page_update(Relation index, Buffer buffer, PGAlignedBlock *copy)
{
	Page page = BufferGetPage(buffer);
	int old_used = ((PageHeader) page)->pd_lower;
	int used = ((PageHeader) copy->data)->pd_lower;
	Delta delta;

	Assert(used % WORD_BYTES == 0);
	bloom_index_page_seal(copy->data, BufferGetBlockNumber(buffer));
	if (RelationNeedsWAL(index))
		list_changes(&delta, page, copy->data, used);

	/*
	 * Replay too leaves zeros past the body, which the next list of changes counts on.
	 */
	START_CRIT_SECTION();
	memcpy(page, copy->data, used);
	if (used < old_used)
		memset((char *) page + used, 0, old_used - used);
	MarkBufferDirty(buffer);
	if (RelationNeedsWAL(index))
	{
		XLogRecPtr position;

		XLogBeginInsert();
		XLogRegisterBuffer(0, buffer, REGBUF_STANDARD);
		XLogRegisterBufData(0, delta.bytes, delta.length);
		position = XLogInsert(RM_GENERIC_ID, 0);
		PageSetLSN(page, position);
	}
	END_CRIT_SECTION();
}
