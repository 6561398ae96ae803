/*
 * probe.c
 *	  Asking an index about keys.
 *
 * A reader locks one page at a time.  It reads a group's pending page before its filter
 * pages, since a fold moves hashes the same way.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "pgstat.h"

#include "index/filter_page.h"
#include "index/index_key.h"
#include "index/insert.h"
#include "index/probe.h"

/*
 * Asks the group's filter pages.  Sets found[i] for group.hashes[i], and clears none.
 */
void
bloom_group_probe(Relation index, BloomGroup group, bool *found)
{
	for (int at = 0, end; at < group.count; at = end)
	{
		uint32 page = bloom_page_of(group.layer, group.hashes[at]);
		Buffer buffer =
			bloom_index_page_read(index, bloom_filter_block(group.layer, page),
								  BLOOM_FILTER_PAGE, BUFFER_LOCK_SHARE);

		end = bloom_first_on_page(group.layer, page + 1, group.hashes, at, group.count);
		bloom_filter_page_probe(group.layer, BufferGetPage(buffer), group.hashes + at,
								end - at, found + at);
		UnlockReleaseBuffer(buffer);
	}
}

static void
probe_pending(Relation index, BlockNumber block, const BloomSortedHashes *keys,
			  bool *found)
{
	Buffer buffer =
		bloom_index_page_read(index, block, BLOOM_PENDING_PAGE, BUFFER_LOCK_SHARE);
	const BloomPending *pending = bloom_page_body(BufferGetPage(buffer));
	int count = bloom_pending_count(BufferGetPage(buffer));

	for (int i = 0; i < count; i++)
	{
		int at = bloom_sorted_find(keys, pending->hashes[i]);

		if (at >= 0)
			found[at] = true;
	}
	UnlockReleaseBuffer(buffer);
}

/*
 * Sets found[i] if the index may hold keys->hashes[i], and clears it otherwise.  Unless
 * all are wanted, it may stop once one is set.  Returns false, with no answers, if the
 * index hashes in another way.
 *
 * The answers are good for any snapshot that was taken before the call.
 */
bool
bloom_index_probe(Relation index, uint64 fingerprint, const BloomSortedHashes *keys,
				  bool wants_all, bool *found)
{
	BloomMeta meta;

	bloom_flush_inserts();
	bloom_meta_read(index, &meta);
	if (meta.fingerprint != fingerprint || fingerprint == BLOOM_STALE)
		return false;

	pgstat_count_index_scan(index);
	memset(found, 0, keys->count);
	for (int n = (int) meta.nlayers - 1; n >= 0; n--)
	{
		BloomGroup group;

		for (int at = 0; at < keys->count; at += group.count)
		{
			CHECK_FOR_INTERRUPTS();
			group =
				bloom_first_group(&meta.layers[n], keys->hashes + at, keys->count - at);
			probe_pending(index, bloom_pending_block(group.layer, group.number), keys,
						  found);
			bloom_group_probe(index, group, found + at);
			if (!wants_all && memchr(found + at, true, group.count))
				return true;
		}
	}
	return true;
}

/* The pending hashes that the group's filter pages do not have yet. */
static int
count_pending(Relation index, const BloomIndexLayer *layer, uint32 group)
{
	Buffer buffer = bloom_index_page_read(index, bloom_pending_block(layer, group),
										  BLOOM_PENDING_PAGE, BUFFER_LOCK_SHARE);
	Page page = BufferGetPage(buffer);
	bool found[BLOOM_MAX_PENDING] = {0};
	int count = 0;

	if (bloom_pending_count(page) > 0)
	{
		BloomSortedHashes pending =
			bloom_sort_hashes(((BloomPending *) bloom_page_body(page))->hashes,
							  bloom_pending_count(page));

		bloom_group_probe(
			index, bloom_first_group(layer, pending.hashes, pending.count), found);
		for (int i = 0; i < pending.count; i++)
			count += !found[i];
		bloom_sorted_free(&pending);
	}
	UnlockReleaseBuffer(buffer);
	return count;
}

/* Reads, and so checks, every page. */
BloomIndexFigures
bloom_index_measure(Relation index)
{
	BloomIndexFigures figures = {0};
	BloomIndexKey key;
	BloomMeta meta;

	bloom_flush_inserts();
	bloom_meta_read(index, &meta);
	bloom_index_key_init(&key, bloom_index_hashers(index));
	if (key.fingerprint != meta.fingerprint)
		bloom_report_stale(index, ERROR);

	figures.target_fpp = meta.fpp;
	figures.layers = (int) meta.nlayers;
	for (const BloomIndexLayer *layer = meta.layers; layer < meta.layers + meta.nlayers;
		 layer++)
	{
		double rate = 0;

		for (uint32 page = 0; page < layer->pages; page++)
		{
			Buffer buffer =
				bloom_index_page_read(index, bloom_filter_block(layer, page),
									  BLOOM_FILTER_PAGE, BUFFER_LOCK_SHARE);

			figures.keys += bloom_page_head(BufferGetPage(buffer))->keys;
			rate += bloom_filter_page_rate(layer, BufferGetPage(buffer)) / layer->pages;
			UnlockReleaseBuffer(buffer);
			CHECK_FOR_INTERRUPTS();
		}
		for (uint32 group = 0; group < bloom_layer_groups(layer); group++)
			figures.keys += count_pending(index, layer, group);
		figures.fpp += rate * (1 - figures.fpp);
	}
	return figures;
}
