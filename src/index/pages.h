/*
 * pages.h
 *	  The pages of an index, as the README describes them.
 */
#ifndef BLOOM_PAGES_H
#define BLOOM_PAGES_H

#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "core/layer.h"

#define BLOOM_INDEX_VERSION 1
#define BLOOM_META_BLOCK 0

typedef enum BloomPageKind
{
	BLOOM_META_PAGE = 1,
	BLOOM_PENDING_PAGE = 2,
	BLOOM_FILTER_PAGE = 3,
} BloomPageKind;

/* Follows the server's header.  The body follows it, and ends at pd_lower. */
typedef struct BloomPageHead
{
	uint32 checksum; /* of all from here on, up to pd_lower */
	uint8 version;
	uint8 kind;
	uint16 keys; /* on a filter page, how many have set a bit */
} BloomPageHead;

#define BLOOM_BODY_OFFSET (SizeOfPageHeaderData + sizeof(BloomPageHead))
#define BLOOM_BODY_BYTES (BLCKSZ - BLOOM_BODY_OFFSET)

/* A filter page has no body until it has a key, and then has this many blocks. */
#define BLOOM_PAGE_BLOCKS ((uint32) (BLOOM_BODY_BYTES / sizeof(BloomBlock)))

/* The body of a pending page. */
typedef struct BloomPending
{
	uint64 folded; /* the sum of the keys of its group's filter pages */
	uint64 hashes[FLEXIBLE_ARRAY_MEMBER];
} BloomPending;

#define BLOOM_MAX_PENDING ((int) (BLOOM_BODY_BYTES / sizeof(uint64)) - 1)

extern void bloom_index_page_init(Page page, BloomPageKind kind, Size body_bytes);
extern Buffer bloom_index_page_read(Relation index, BlockNumber block,
									BloomPageKind kind, int lock);
extern void bloom_index_page_seal(Page page, BlockNumber block);
extern void bloom_index_page_create(Relation index, ForkNumber fork, BlockNumber block,
									Page contents);

static inline BloomPageHead *
bloom_page_head(Page page)
{
	return (BloomPageHead *) ((char *) page + SizeOfPageHeaderData);
}

static inline void *
bloom_page_body(Page page)
{
	return (char *) page + BLOOM_BODY_OFFSET;
}

static inline Size
bloom_body_bytes(Page page)
{
	return ((PageHeader) page)->pd_lower - BLOOM_BODY_OFFSET;
}

static inline void
bloom_set_body_bytes(Page page, Size bytes)
{
	Assert(bytes <= BLOOM_BODY_BYTES);
	((PageHeader) page)->pd_lower = BLOOM_BODY_OFFSET + bytes;
}

static inline int
bloom_pending_count(Page page)
{
	return (int) (bloom_body_bytes(page) / sizeof(uint64)) - 1;
}

#endif
