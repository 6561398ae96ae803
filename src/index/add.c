/*
 * add.c
 *	  Writing hashes to an index.
 *
 * A hash goes to the pending page of its group, in the last layer.  When that page is
 * full, its hashes are folded into the group's filter pages.  The lock on the pending
 * page keeps other writers out of the whole group.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "index/add.h"
#include "index/filter_page.h"
#include "index/index_key.h"
#include "index/page_update.h"
#include "index/probe.h"

/* Returns how many keys the page has afterwards. */
static int
fold_into_page(Relation index, const BloomIndexLayer *layer, uint32 number,
			   const uint64 *hashes, int n)
{
	Buffer buffer = bloom_index_page_read(index, bloom_filter_block(layer, number),
										  BLOOM_FILTER_PAGE, BUFFER_LOCK_EXCLUSIVE);
	PGAlignedBlock page;

	bloom_index_page_copy(buffer, &page);
	if (bloom_filter_page_add(layer, page.data, hashes, n))
		bloom_index_page_update(index, buffer, &page);
	UnlockReleaseBuffer(buffer);
	return bloom_page_head(page.data)->keys;
}

/* Sets the bits of the pending hashes and the group's.  Returns the group's keys. */
static uint64
fold(Relation index, BloomGroup group, const uint64 *pending, int npending)
{
	uint64 *both = palloc((npending + group.count) * sizeof(uint64));
	uint32 first = group.number * BLOOM_GROUP_PAGES;
	uint32 last = first + bloom_group_pages(group.layer, group.number) - 1;
	BloomSortedHashes all;
	uint64 keys = 0;
	int at = 0;

	memcpy(both, pending, npending * sizeof(uint64));
	memcpy(both + npending, group.hashes, group.count * sizeof(uint64));
	all = bloom_sort_hashes(both, npending + group.count);

	/* Counting anew makes up for a fold that was cut short. */
	for (uint32 page = first; page <= last; page++)
	{
		int end = bloom_first_on_page(group.layer, page + 1, all.hashes, at, all.count);

		keys += fold_into_page(index, group.layer, page, all.hashes + at, end - at);
		at = end;
	}
	Assert(at == all.count);
	bloom_sorted_free(&all);
	pfree(both);
	return keys;
}

/* Updates come with keys that are there already, and must not make the index grow. */
static BloomGroup
without_known(Relation index, BloomGroup group)
{
	bool *found = palloc0(group.count);
	uint64 *unknown = palloc(group.count * sizeof(uint64));
	int count = 0;

	bloom_group_probe(index, group, found);
	for (int i = 0; i < group.count; i++)
	{
		unknown[count] = group.hashes[i];
		count += !found[i];
	}
	return (BloomGroup){group.layer, group.number, unknown, count};
}

static void
append_or_fold(Relation index, Buffer buffer, BloomGroup group)
{
	PGAlignedBlock page;
	BloomPending *pending = bloom_page_body(page.data);
	int count = bloom_pending_count(BufferGetPage(buffer));

	bloom_index_page_copy(buffer, &page);
	if (count + group.count <= BLOOM_MAX_PENDING)
	{
		memcpy(pending->hashes + count, group.hashes, group.count * sizeof(uint64));
		count += group.count;
	}
	else
	{
		pending->folded = fold(index, group, pending->hashes, count);
		count = 0;
	}
	bloom_set_body_bytes(page.data, sizeof(BloomPending) + count * sizeof(uint64));
	bloom_index_page_update(index, buffer, &page);
}

/* Returns false, having added none, if the hashes would break the layer's rate. */
static bool
add_to_group(Relation index, BloomGroup group, bool may_overfill)
{
	Buffer buffer =
		bloom_index_page_read(index, bloom_pending_block(group.layer, group.number),
							  BLOOM_PENDING_PAGE, BUFFER_LOCK_EXCLUSIVE);
	Page page = BufferGetPage(buffer);
	int64 room = (int64) bloom_group_pages(group.layer, group.number) *
					 group.layer->keys_per_page -
				 (int64) ((BloomPending *) bloom_page_body(page))->folded -
				 bloom_pending_count(page);
	bool fits;

	if (group.count > room)
		group = without_known(index, group);
	fits = group.count <= Max(room, 0) || may_overfill;
	if (fits && group.count > 0)
		append_or_fold(index, buffer, group);
	UnlockReleaseBuffer(buffer);
	return fits;
}

/*
 * If this fails, some of the hashes may be in.  Leaves garbage in the current context.
 */
void
bloom_index_add(Relation index, uint64 fingerprint, const uint64 *hashes, int n)
{
	BloomSortedHashes sorted = bloom_sort_hashes(hashes, n);
	BloomMeta meta;

	bloom_meta_read(index, &meta);
	if (meta.fingerprint == BLOOM_STALE)
		return;
	if (meta.fingerprint != fingerprint)
	{
		bloom_index_mark_stale(index);
		bloom_report_stale(index, WARNING);
		return;
	}

	for (int at = 0; at < sorted.count;)
	{
		BloomGroup group = bloom_first_group(&meta.layers[meta.nlayers - 1],
											 sorted.hashes + at, sorted.count - at);

		CHECK_FOR_INTERRUPTS();
		if (add_to_group(index, group, meta.nlayers == BLOOM_MAX_INDEX_LAYERS))
			at += group.count;
		else
			bloom_index_grow(index, &meta, sorted.count);
	}
}
