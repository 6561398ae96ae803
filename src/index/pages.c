/*
 * pages.c
 *	  Reading and creating the pages of an index.
 *
 * Any bit that is lost could make a key seem absent, and many servers run without data
 * checksums.  So each page has a checksum of its own, which every reading checks.
 */
#include "postgres.h"

#include "access/xloginsert.h"
#include "miscadmin.h"

#include "index/pages.h"

StaticAssertDecl(BLOOM_BODY_OFFSET == sizeof(BloomBlock), "blocks must be aligned");

/* The block's number is part of it, so a page in the wrong place does not pass. */
static uint32
checksum_of(Page page, BlockNumber block)
{
	const char *start = (const char *) &bloom_page_head(page)->version;
	const char *end = (const char *) page + ((PageHeader) page)->pd_lower;

	return (uint32) XXH3_64bits(start, end - start) ^ block;
}

/* The body is all zeros. */
void
bloom_index_page_init(Page page, BloomPageKind kind, Size body_bytes)
{
	PageInit(page, BLCKSZ, 0);
	*bloom_page_head(page) =
		(BloomPageHead){.version = BLOOM_INDEX_VERSION, .kind = kind};
	bloom_set_body_bytes(page, body_bytes);
}

/* To be called after the last change to a page. */
void
bloom_index_page_seal(Page page, BlockNumber block)
{
	bloom_page_head(page)->checksum = checksum_of(page, block);
}

static void
check_page(Relation index, Page page, BlockNumber block, BloomPageKind kind)
{
	const BloomPageHead *head = bloom_page_head(page);
	LocationIndex end = ((PageHeader) page)->pd_lower;

	if (head->version > BLOOM_INDEX_VERSION && kind == BLOOM_META_PAGE)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("index \"%s\" has unknown format version %d",
					   RelationGetRelationName(index), head->version),
				errdetail("This library reads version %d.", BLOOM_INDEX_VERSION),
				errhint("Install the release that built the index, or REINDEX it."));

	if (head->version != BLOOM_INDEX_VERSION || head->kind != kind ||
		end < BLOOM_BODY_OFFSET || end > BLCKSZ ||
		((PageHeader) page)->pd_upper != BLCKSZ ||
		head->checksum != checksum_of(page, block))
		ereport(ERROR, errcode(ERRCODE_INDEX_CORRUPTED),
				errmsg("index \"%s\" has a damaged page at block %u",
					   RelationGetRelationName(index), block),
				errhint("Please REINDEX it."));
}

/* Returns a checked page, with a lock in that mode. */
Buffer
bloom_index_page_read(Relation index, BlockNumber block, BloomPageKind kind, int lock)
{
	Buffer buffer = ReadBuffer(index, block);

	LockBuffer(buffer, lock);
	check_page(index, BufferGetPage(buffer), block, kind);
	return buffer;
}

/*
 * Writes a page that nobody else can reach yet.  It is the next past the fork's end,
 * or one that a failed attempt to grow has left.
 */
void
bloom_index_page_create(Relation index, ForkNumber fork, BlockNumber block,
						Page contents)
{
	bool exists = block < RelationGetNumberOfBlocksInFork(index, fork);
	Buffer buffer;

	CHECK_FOR_INTERRUPTS();
	buffer = ReadBufferExtended(index, fork, exists ? block : P_NEW, RBM_ZERO_AND_LOCK,
								NULL);
	if (BufferGetBlockNumber(buffer) != block)
		ereport(ERROR, errcode(ERRCODE_INDEX_CORRUPTED),
				errmsg("index \"%s\" has lost its last pages",
					   RelationGetRelationName(index)),
				errhint("Please REINDEX it."));
	bloom_index_page_seal(contents, block);

	START_CRIT_SECTION();
	memcpy(BufferGetPage(buffer), contents, BLCKSZ);
	MarkBufferDirty(buffer);
	if (RelationNeedsWAL(index) || fork == INIT_FORKNUM)
		log_newpage_buffer(buffer, true);
	END_CRIT_SECTION();
	UnlockReleaseBuffer(buffer);
}
