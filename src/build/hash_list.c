/*
 * hash_list.c
 *	  A list of hashes that moves to disk when its context passes work_mem.
 *
 * The whole context counts, so all groups of an aggregate share one budget.
 * The order of the hashes is not kept.
 */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "build/spill_file.h"
#include "build/hash_list.h"

#define FIRST_BUFFER_HASHES 4

/* A buffer grows to this whatever the budget: smaller writes would crawl. */
#define MIN_CHUNK_HASHES 128

/* Past the budget it stays under this share of its spool: less than the result. */
#define SPILLED_PER_BUFFERED 16

struct BloomChunk
{
	BloomChunk *next;
	uint64 *hashes; /* NULL if on disk */
	BloomExtent extent;
	uint32 length;
};

static BloomChunk *
add_chunk(BloomSpool *spool, uint64 *hashes, uint32 length)
{
	BloomChunk *chunk = MemoryContextAlloc(spool->context, sizeof(BloomChunk));

	*chunk = (BloomChunk){.next = spool->chunks, .hashes = hashes, .length = length};
	spool->chunks = chunk;
	spool->in_chunks += length;
	return chunk;
}

static BloomExtent
write_hashes(BloomSpool *spool, uint64 *hashes, uint32 length)
{
	if (!spool->leased)
		bloom_spill_lease(spool->context);
	spool->leased = true;
	return bloom_spill_write(hashes, (int) (length * sizeof(uint64)));
}

static void
spill_buffer(BloomSpool *spool)
{
	BloomExtent extent = write_hashes(spool, spool->buffer, spool->used);

	add_chunk(spool, NULL, spool->used)->extent = extent;
	spool->used = 0;
}

/* Called when the buffer is full. */
void
bloom_spool_make_room(BloomSpool *spool)
{
	uint32 larger = Min(Max(2 * spool->size, FIRST_BUFFER_HASHES), BLOOM_CHUNK_HASHES);

	if (spool->size >= MIN_CHUNK_HASHES)
	{
		if (MemoryContextMemAllocated(spool->context, false) < (Size) work_mem * 1024)
		{
			add_chunk(spool, spool->buffer, spool->used);
			spool->buffer = NULL;
			spool->used = 0;
		}
		else
		{
			spill_buffer(spool);
			if (larger == spool->size ||
				larger > spool->in_chunks / SPILLED_PER_BUFFERED)
				return;
		}
	}

	spool->buffer = spool->buffer
						? repalloc(spool->buffer, larger * sizeof(uint64))
						: MemoryContextAlloc(spool->context, larger * sizeof(uint64));
	spool->size = larger;
}

/* Shows the reader every hash, a chunk at a time. */
void
bloom_spool_read(const BloomSpool *spool, BloomSpoolReader reader, void *arg)
{
	uint64 *from_disk = NULL;

	for (const BloomChunk *chunk = spool->chunks; chunk; chunk = chunk->next)
	{
		CHECK_FOR_INTERRUPTS();
		if (chunk->hashes == NULL)
		{
			if (from_disk == NULL)
				from_disk = palloc(BLOOM_CHUNK_HASHES * sizeof(uint64));
			bloom_spill_read(chunk->extent, from_disk,
							 (int) (chunk->length * sizeof(uint64)));
		}
		reader(arg, chunk->hashes ? chunk->hashes : from_disk, chunk->length);
	}
	reader(arg, spool->buffer, spool->used);
	if (from_disk)
		pfree(from_disk);
}

/* Frees the memory.  Space on disk goes with the context. */
void
bloom_spool_free(BloomSpool *spool)
{
	for (BloomChunk *chunk = spool->chunks, *next; chunk; chunk = next)
	{
		next = chunk->next;
		if (chunk->hashes)
			pfree(chunk->hashes);
		pfree(chunk);
	}
	if (spool->buffer)
		pfree(spool->buffer);
}

/* Moves every hash to disk. */
void
bloom_spool_flush(BloomSpool *spool)
{
	for (BloomChunk *chunk = spool->chunks; chunk; chunk = chunk->next)
	{
		CHECK_FOR_INTERRUPTS();
		if (chunk->hashes == NULL)
			continue;
		chunk->extent = write_hashes(spool, chunk->hashes, chunk->length);
		pfree(chunk->hashes);
		chunk->hashes = NULL;
	}
	if (spool->used > 0)
		spill_buffer(spool);
}

/* A chunk is sent as itself, then its hashes if it has them. */
static void
serialize_chunk(const BloomChunk *chunk, StringInfo out)
{
	appendBinaryStringInfo(out, (const char *) chunk, sizeof(BloomChunk));
	if (chunk->hashes)
		appendBinaryStringInfo(out, (const char *) chunk->hashes,
							   (int) (chunk->length * sizeof(uint64)));
}

/* Returns whether the result refers to this process's file. */
bool
bloom_spool_serialize(const BloomSpool *spool, StringInfo out)
{
	BloomChunk first = {
		.next = spool->chunks, .hashes = spool->buffer, .length = spool->used};

	for (const BloomChunk *chunk = &first; chunk; chunk = chunk->next)
		serialize_chunk(chunk, out);
	return spool->leased;
}

/* Appends a serialized spool.  What it has on disk stays where it is. */
void
bloom_spool_deserialize(BloomSpool *spool, StringInfo in)
{
	BloomChunk sent; /* its pointers only tell whether they were NULL */

	do
	{
		pq_copymsgbytes(in, (char *) &sent, sizeof(sent));
		if (sent.hashes)
		{
			const char *bytes =
				pq_getmsgbytes(in, (int) (sent.length * sizeof(uint64)));

			for (size_t i = 0; i < sent.length; i++)
			{
				uint64 hash;

				memcpy(&hash, bytes + i * sizeof(hash), sizeof(hash));
				bloom_spool_append(spool, hash);
			}
		}
		else if (sent.length > 0)
			add_chunk(spool, NULL, sent.length)->extent = sent.extent;
	} while (sent.next);
}
