/*
 * hash_list.c
 *	  A list of hashes that moves to disk when its memory context passes work_mem.
 *
 * The whole context counts, so all groups of an aggregate share one budget.  The
 * order of the hashes is not kept.
 */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "build/hash_list.h"

#define FIRST_BUFFER_HASHES 4

/* A buffer grows to this whatever the budget: smaller writes would crawl. */
#define MIN_CHUNK_HASHES 128

/*
 * Past work_mem, a buffer may still grow as long as the list has this many hashes
 * for each one in the buffer.  It then takes less memory than the filter will.
 */
#define SPILLED_PER_BUFFERED 16

struct BloomChunk
{
	BloomChunk *next;
	uint64 *hashes; /* NULL if on disk */
	int64 offset;
	File file; /* 0 for memory of our own, and IN_PLACE for someone else's */
	uint32 length;
};

#define IN_PLACE (-1)

/* A chunk in a serialized list.  One of length 0 ends the list. */
typedef struct SentChunk
{
	uint64 length;
	int64 offset; /* in the sender's file, or HASHES_FOLLOW */
} SentChunk;

#define HASHES_FOLLOW (-1)

static BloomChunk *
add_chunk(BloomHashList *list, uint64 *hashes, uint32 length)
{
	BloomChunk *chunk = MemoryContextAlloc(list->spill->context, sizeof(BloomChunk));

	Assert(length > 0 && length <= BLOOM_CHUNK_HASHES);
	*chunk = (BloomChunk){.next = list->chunks, .hashes = hashes, .length = length};
	list->chunks = chunk;
	list->in_chunks += length;
	return chunk;
}

static void
move_to_disk(BloomHashList *list, BloomChunk *chunk)
{
	chunk->offset = bloom_spill_write(list->spill, chunk->hashes,
									  (int) (chunk->length * sizeof(uint64)));
	chunk->file = list->spill->file;
	chunk->hashes = NULL;
}

static void
spill_buffer(BloomHashList *list)
{
	move_to_disk(list, add_chunk(list, list->buffer, list->used));
	list->used = 0;
}

/* Called when the buffer is full. */
void
bloom_list_make_room(BloomHashList *list)
{
	MemoryContext context = list->spill->context;
	uint32 larger = Min(Max(2 * list->size, FIRST_BUFFER_HASHES), BLOOM_CHUNK_HASHES);

	Assert(list->used == list->size);
	if (list->size >= MIN_CHUNK_HASHES)
	{
		if (MemoryContextMemAllocated(context, false) < list->spill->budget)
		{
			add_chunk(list, list->buffer, list->used);
			list->buffer = NULL;
			list->used = 0;
		}
		else
		{
			spill_buffer(list);
			if (larger == list->size || larger > list->in_chunks / SPILLED_PER_BUFFERED)
				return;
		}
	}

	list->buffer = list->buffer ? repalloc(list->buffer, larger * sizeof(uint64))
								: MemoryContextAlloc(context, larger * sizeof(uint64));
	list->size = larger;
}

/* Shows the reader every hash, a chunk at a time. */
void
bloom_list_read(const BloomHashList *list, BloomHashReader reader, void *arg)
{
	uint64 *from_disk = NULL;

	for (const BloomChunk *chunk = list->chunks; chunk; chunk = chunk->next)
	{
		CHECK_FOR_INTERRUPTS();
		if (chunk->hashes == NULL)
		{
			if (from_disk == NULL)
				from_disk = palloc(BLOOM_CHUNK_HASHES * sizeof(uint64));
			bloom_spill_read(chunk->file, chunk->offset, from_disk,
							 (int) (chunk->length * sizeof(uint64)));
		}
		reader(arg, chunk->hashes ? chunk->hashes : from_disk, chunk->length);
	}
	if (list->used > 0)
		reader(arg, list->buffer, list->used);
	if (from_disk)
		pfree(from_disk);
}

/* Empties the list and frees its memory.  Space on disk goes with the spill. */
void
bloom_list_free(BloomHashList *list)
{
	for (BloomChunk *chunk = list->chunks, *next; chunk; chunk = next)
	{
		next = chunk->next;
		if (chunk->file == 0)
			pfree(chunk->hashes);
		pfree(chunk);
	}
	if (list->buffer)
		pfree(list->buffer);
	*list = (BloomHashList){.spill = list->spill};
}

/* Whether the list has no hashes in the memory or the file of another process. */
bool
bloom_list_is_own(const BloomHashList *list)
{
	for (const BloomChunk *chunk = list->chunks; chunk; chunk = chunk->next)
	{
		if (chunk->file != 0 && chunk->file != list->spill->file)
			return false;
	}
	return true;
}

/* Moves every hash to disk. */
void
bloom_list_flush(BloomHashList *list)
{
	for (BloomChunk *chunk = list->chunks; chunk; chunk = chunk->next)
	{
		uint64 *hashes = chunk->hashes;

		CHECK_FOR_INTERRUPTS();
		if (chunk->file != 0)
			continue;
		move_to_disk(list, chunk);
		pfree(hashes);
	}
	if (list->used > 0)
		spill_buffer(list);
}

static void
send_chunk(StringInfo out, uint64 length, int64 offset)
{
	SentChunk sent = {length, offset};

	appendBinaryStringInfo(out, (const char *) &sent, sizeof(sent));
}

static void
send_hashes(void *out, const uint64 *hashes, size_t n)
{
	send_chunk(out, n, HASHES_FOLLOW);
	appendBinaryStringInfo(out, (const char *) hashes, (int) (n * sizeof(uint64)));
}

/* Sends the hashes, or only their places in the file if the list was flushed. */
void
bloom_list_serialize(const BloomHashList *list, bool name_own_file, StringInfo out)
{
	if (!name_own_file)
		bloom_list_read(list, send_hashes, out);
	else
	{
		Assert(list->used == 0);
		for (const BloomChunk *chunk = list->chunks; chunk; chunk = chunk->next)
		{
			Assert(chunk->file == list->spill->file);
			send_chunk(out, chunk->length, chunk->offset);
		}
	}
	send_chunk(out, 0, HASHES_FOLLOW);
}

/* Under Citus, a state comes from another server, or from whoever says so. */
void
bloom_report_invalid_state(void)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
			errmsg("invalid state of a bloom aggregate"));
}

static void
receive_hashes(BloomHashList *list, uint32 length, bool in_place, StringInfo in)
{
	const char *bytes = pq_getmsgbytes(in, (int) (length * sizeof(uint64)));

	if (in_place)
	{
		Assert((uintptr_t) bytes % sizeof(uint64) == 0);
		add_chunk(list, (uint64 *) bytes, length)->file = IN_PLACE;
		return;
	}
	for (size_t i = 0; i < length; i++)
	{
		uint64 hash;

		memcpy(&hash, bytes + i * sizeof(hash), sizeof(hash));
		bloom_list_append(list, hash);
	}
}

/*
 * Appends a serialized list.  Hashes in the sender's file stay there.  With
 * in_place so do those in the message, which must then outlast the list.
 */
void
bloom_list_deserialize(BloomHashList *list, File file, bool in_place, StringInfo in)
{
	for (;;)
	{
		SentChunk sent;

		CHECK_FOR_INTERRUPTS();
		pq_copymsgbytes(in, (char *) &sent, sizeof(sent));
		if (sent.length == 0)
			return;
		if (sent.length > BLOOM_CHUNK_HASHES ||
			(sent.offset != HASHES_FOLLOW && file == 0))
			bloom_report_invalid_state();

		if (sent.offset == HASHES_FOLLOW)
			receive_hashes(list, (uint32) sent.length, in_place, in);
		else
		{
			BloomChunk *chunk = add_chunk(list, NULL, (uint32) sent.length);

			chunk->file = file;
			chunk->offset = sent.offset;
		}
	}
}
