/*
 * hash_list.h
 *	  A list of hashes that moves to disk when its memory context passes work_mem.
 */
#ifndef BLOOM_HASH_LIST_H
#define BLOOM_HASH_LIST_H

#include "lib/stringinfo.h"

#include "build/spill_file.h"

/* The most hashes that a reader gets at once: 64 kB. */
#define BLOOM_CHUNK_HASHES 8192

typedef struct BloomChunk BloomChunk;

/* All zeros but for the spill is an empty list. */
typedef struct BloomHashList
{
	uint64 *buffer;
	uint32 used;
	uint32 size;
	BloomChunk *chunks;
	uint64 in_chunks;
	BloomSpill *spill;
} BloomHashList;

typedef void (*BloomHashReader)(void *arg, const uint64 *hashes, size_t n);

extern void bloom_list_make_room(BloomHashList *list);
extern void bloom_list_read(const BloomHashList *list, BloomHashReader reader,
							void *arg);
extern void bloom_list_free(BloomHashList *list);
extern bool bloom_list_is_own(const BloomHashList *list);
extern void bloom_list_flush(BloomHashList *list);
extern void bloom_list_serialize(const BloomHashList *list, bool name_own_file,
								 StringInfo out);
extern void bloom_report_invalid_state(void);
extern void bloom_list_deserialize(BloomHashList *list, File file, bool in_place,
								   StringInfo in);

static inline void
bloom_list_append(BloomHashList *list, uint64 hash)
{
	if (unlikely(list->used == list->size))
		bloom_list_make_room(list);
	list->buffer[list->used++] = hash;
}

static inline uint64
bloom_list_length(const BloomHashList *list)
{
	return list->in_chunks + list->used;
}

#endif
