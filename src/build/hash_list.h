/*
 * hash_list.h
 *	  A list of hashes that moves to disk when its context passes work_mem.
 */
#ifndef BLOOM_HASH_LIST_H
#define BLOOM_HASH_LIST_H

#include "lib/stringinfo.h"

/* The most hashes that a reader gets at once: 64 kB. */
#define BLOOM_CHUNK_HASHES 8192

typedef struct BloomChunk BloomChunk;

/* All zeros but for the context is an empty spool. */
typedef struct BloomSpool
{
	uint64 *buffer;
	uint32 used;
	uint32 size;
	BloomChunk *chunks;
	uint64 in_chunks;
	MemoryContext context;
	bool leased;
} BloomSpool;

typedef void (*BloomSpoolReader)(void *arg, const uint64 *hashes, size_t n);

extern void bloom_spool_make_room(BloomSpool *spool);
extern void bloom_spool_read(const BloomSpool *spool, BloomSpoolReader reader,
							 void *arg);
extern void bloom_spool_free(BloomSpool *spool);
extern void bloom_spool_flush(BloomSpool *spool);
extern bool bloom_spool_serialize(const BloomSpool *spool, StringInfo out);
extern void bloom_spool_deserialize(BloomSpool *spool, StringInfo in);

static inline void
bloom_spool_append(BloomSpool *spool, uint64 hash)
{
	if (unlikely(spool->used == spool->size))
		bloom_spool_make_room(spool);
	spool->buffer[spool->used++] = hash;
}

static inline uint64
bloom_spool_length(const BloomSpool *spool)
{
	return spool->in_chunks + spool->used;
}

#endif
