/*
 * index_build.c
 *	  Building an index.
 *
 * The hashes are collected first, so that the one layer can be sized for them.  They
 * come back in partitions that follow the order of the pages.  So only the pages of one
 * partition are in memory at a time, and each page is written once.
 */
#include "postgres.h"

#include "commands/progress.h"
#include "miscadmin.h"
#include "pgstat.h"

#include "index/access_method.h"
#include "index/filter_page.h"
#include "index/index_build.h"
#include "index/table_keys.h"

enum
{
	PHASE_SCAN = PROGRESS_CREATEIDX_SUBPHASE_INITIALIZE + 1,
	PHASE_WRITE,
};

/* The filter pages that are being filled.  The first of them starts a group. */
typedef struct Window
{
	const BloomIndexLayer *layer;
	PGAlignedBlock *pages;
	uint32 first;
	uint32 count;
	int64 hashes_done;
} Window;

char *
bloom_index_phase_name(int64 phase)
{
	switch (phase)
	{
		case PROGRESS_CREATEIDX_SUBPHASE_INITIALIZE:
			return "initializing";
		case PHASE_SCAN:
			return "scanning table";
		case PHASE_WRITE:
			return "writing filter";
		default:
			return NULL;
	}
}

static void
fill_window(void *arg, const uint64 *hashes, size_t n)
{
	Window *window = arg;
	BloomSortedHashes sorted = bloom_sort_hashes(hashes, (int) n);

	for (int at = 0, end; at < sorted.count; at = end)
	{
		uint32 page = bloom_page_of(window->layer, sorted.hashes[at]);

		Assert(page - window->first < window->count);
		end = bloom_first_on_page(window->layer, page + 1, sorted.hashes, at,
								  sorted.count);
		(void) bloom_filter_page_add(window->layer,
									 window->pages[page - window->first].data,
									 sorted.hashes + at, end - at);
	}
	bloom_sorted_free(&sorted);
	window->hashes_done += (int64) n;
	pgstat_progress_update_param(PROGRESS_CREATEIDX_TUPLES_DONE, window->hashes_done);
}

/*
 * Writes the groups that lie wholly before this page, and drops them from the window.
 */
static void
write_groups_before(Relation index, Window *window, uint32 page)
{
	uint32 done = 0;

	while (done < window->count)
	{
		uint32 group = (window->first + done) / BLOOM_GROUP_PAGES;
		uint32 pages = bloom_group_pages(window->layer, group);

		if (window->first + done + pages > page)
			break;
		bloom_group_create(index, MAIN_FORKNUM, window->layer, group,
						   window->pages + done);
		done += pages;
	}
	window->first += done;
	window->count -= done;
	if (done > 0)
		memmove(window->pages, window->pages + done, (Size) window->count * BLCKSZ);
}

static void
write_layer(Relation index, const BloomIndexLayer *layer, const BloomPartitions *hashes)
{
	int npartitions = bloom_partitions_count(hashes);
	Size room = layer->pages / npartitions + BLOOM_GROUP_PAGES + 2;
	Window window = {layer, palloc(room * BLCKSZ)};

	for (int i = 0; i < npartitions; i++)
	{
		/* The page on which the next partition starts. */
		uint32 next = (uint32) ((uint64) (i + 1) * layer->pages / npartitions);

		while (window.first + window.count < Min(next + 1, layer->pages))
			bloom_index_page_init(window.pages[window.count++].data, BLOOM_FILTER_PAGE,
								  0);
		Assert(window.count <= room);
		bloom_list_read(bloom_partition(hashes, i), fill_window, &window);
		write_groups_before(index, &window, next);
	}
	Assert(window.count == 0 && window.first == layer->pages);
	pfree(window.pages);
}

static double
count_distinct(const BloomPartitions *hashes)
{
	uint64 total = bloom_partitions_length(hashes);
	BloomSample sample;

	bloom_sample_init(&sample, total);
	bloom_partitions_sample(hashes, &sample);
	return bloom_sample_finish(&sample, total);
}

IndexBuildResult *
bloom_index_build(Relation table, Relation index, IndexInfo *info)
{
	IndexBuildResult *result = palloc(sizeof(IndexBuildResult));
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "bloom index build", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	BloomSpill spill;
	BloomPartitions hashes = {.whole.spill = &spill};
	BloomIndexKey key;
	BloomMeta meta;

	/* The other half is for the buffers of the file, and for the pages. */
	bloom_spill_init(&spill, context, NULL);
	spill.budget = (Size) maintenance_work_mem * 1024 / 2;

	pgstat_progress_update_param(PROGRESS_CREATEIDX_SUBPHASE, PHASE_SCAN);
	bloom_index_key_init(&key, bloom_index_hashers(index));
	result->heap_tuples = bloom_hash_table_keys(table, index, info, &key, &hashes);
	result->index_tuples = (double) bloom_partitions_length(&hashes);

	pgstat_progress_update_param(PROGRESS_CREATEIDX_SUBPHASE, PHASE_WRITE);
	pgstat_progress_update_param(PROGRESS_CREATEIDX_TUPLES_TOTAL,
								 (int64) result->index_tuples);
	meta = bloom_meta_for(bloom_index_fpp(index), key.fingerprint,
						  count_distinct(&hashes));
	bloom_meta_create(index, MAIN_FORKNUM, &meta);
	write_layer(index, &meta.layers[0], &hashes);

	bloom_spill_close(&spill);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	return result;
}

/* What an unlogged table's index starts from after a crash. */
void
bloom_index_build_empty(Relation index)
{
	BloomIndexKey key;
	BloomMeta meta;

	bloom_index_key_init(&key, bloom_index_hashers(index));
	meta = bloom_meta_for(bloom_index_fpp(index), key.fingerprint, 0);
	Assert(bloom_layer_groups(&meta.layers[0]) == 1);
	bloom_meta_create(index, INIT_FORKNUM, &meta);
	bloom_group_create(index, INIT_FORKNUM, &meta.layers[0], 0, NULL);
}
