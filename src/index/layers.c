/*
 * layers.c
 *	  The meta page, and the sizes of the layers that it lists.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "storage/lmgr.h"

#include "core/sizing.h"
#include "index/index_key.h"
#include "index/layers.h"
#include "index/page_update.h"

/* A layer that is built at fpp may fill up to this multiple, or by about 4% of keys. */
#define BUILT_LAYER_SLACK 1.2

/* Any other layer gets this share of the rate that is left under twice fpp. */
#define RATE_SHARE 0.25

/*
 * A lookup reads two pages of each layer, so layers grow fast: a new one takes twice
 * the keys so far.  The second takes just as many, since the first may have been
 * built for a table that hardly grows; and so does one that is to be very large.
 */
#define GROWTH 2
#define MAX_KEYS_FOR_GROWTH 64e6

#define MIN_FIRST_PAGES 4
#define MIN_LATER_PAGES 64
#define MAX_PAGES (1 << 22)

/*
 * Down to this rate, a second block for each key would double the WAL to save a third.
 */
#define LOWEST_ONE_BLOCK_RATE 5e-5

static Size
meta_bytes(const BloomMeta *meta)
{
	return offsetof(BloomMeta, layers) + meta->nlayers * sizeof(BloomIndexLayer);
}

void
bloom_meta_read(Relation index, BloomMeta *meta)
{
	Buffer buffer = bloom_index_page_read(index, BLOOM_META_BLOCK, BLOOM_META_PAGE,
										  BUFFER_LOCK_SHARE);
	Page page = BufferGetPage(buffer);

	memcpy(meta, bloom_page_body(page), Min(bloom_body_bytes(page), sizeof(BloomMeta)));
	Assert(meta->nlayers > 0 && meta_bytes(meta) == bloom_body_bytes(page));
	UnlockReleaseBuffer(buffer);
}

static void
put_meta(Page page, const BloomMeta *meta)
{
	bloom_set_body_bytes(page, meta_bytes(meta));
	memcpy(bloom_page_body(page), meta, meta_bytes(meta));
}

void
bloom_meta_create(Relation index, ForkNumber fork, const BloomMeta *meta)
{
	PGAlignedBlock page;

	bloom_index_page_init(page.data, BLOOM_META_PAGE, 0);
	put_meta(page.data, meta);
	bloom_index_page_create(index, fork, BLOOM_META_BLOCK, page.data);
}

/* The caller has the heavyweight lock on the meta page, and has read it since. */
static void
write_meta(Relation index, const BloomMeta *meta)
{
	Buffer buffer = bloom_index_page_read(index, BLOOM_META_BLOCK, BLOOM_META_PAGE,
										  BUFFER_LOCK_EXCLUSIVE);
	PGAlignedBlock page;

	bloom_index_page_copy(buffer, &page);
	put_meta(page.data, meta);
	bloom_index_page_update(index, buffer, &page);
	UnlockReleaseBuffer(buffer);
}

static double
keys_per_page(double rate, uint32 blocks_per_key)
{
	return BLOOM_PAGE_BLOCKS * bloom_keys_per_block(rate, (int) blocks_per_key);
}

/* A layer that has this rate with these keys, and is full at "slack" times the rate. */
static BloomIndexLayer
layer_for(double keys, double rate, double slack, uint32 min_pages)
{
	BloomIndexLayer layer = {.rate = slack * rate};
	double pages;

	layer.blocks_per_key =
		rate >= LOWEST_ONE_BLOCK_RATE ? 1 : bloom_blocks_per_key(rate);
	Assert(layer.blocks_per_key <= BLOOM_MAX_BLOCKS_PER_KEY);
	layer.keys_per_page = (uint32) keys_per_page(layer.rate, layer.blocks_per_key);
	pages = ceil(keys / keys_per_page(rate, layer.blocks_per_key));
	layer.pages = (uint32) fmin(fmax(pages, min_pages), MAX_PAGES);
	return layer;
}

static double
next_rate(const BloomMeta *meta)
{
	double left = 2 * meta->fpp;

	for (uint64 i = 0; i < meta->nlayers; i++)
		left -= meta->layers[i].rate;
	return RATE_SHARE * left;
}

/* The meta page of a new index, which has one layer for that many distinct keys. */
BloomMeta
bloom_meta_for(double fpp, uint64 fingerprint, double keys)
{
	BloomMeta meta = {fpp, fingerprint};
	BloomIndexLayer layer = layer_for(keys, next_rate(&meta), 1, MIN_FIRST_PAGES);

	/* A nearly empty table leaves most of the rate to the layers that are to come. */
	if (layer.pages > MIN_FIRST_PAGES)
		layer = layer_for(keys, fpp, BUILT_LAYER_SLACK, MIN_FIRST_PAGES);
	layer.first_block = BLOOM_META_BLOCK + 1;
	meta.layers[meta.nlayers++] = layer;
	return meta;
}

/* Writes a new group with these filter pages, or with empty ones for NULL. */
void
bloom_group_create(Relation index, ForkNumber fork, const BloomIndexLayer *layer,
				   uint32 group, PGAlignedBlock *pages)
{
	BlockNumber block = bloom_pending_block(layer, group);
	uint32 npages = bloom_group_pages(layer, group);
	PGAlignedBlock page;
	BloomPending *pending = bloom_page_body(page.data);

	bloom_index_page_init(page.data, BLOOM_PENDING_PAGE, sizeof(BloomPending));
	for (uint32 i = 0; pages && i < npages; i++)
		pending->folded += bloom_page_head(pages[i].data)->keys;
	bloom_index_page_create(index, fork, block, page.data);

	bloom_index_page_init(page.data, BLOOM_FILTER_PAGE, 0);
	for (uint32 i = 0; i < npages; i++)
		bloom_index_page_create(index, fork, ++block,
								pages ? pages[i].data : page.data);
}

/*
 * The layers' sizes would not do here.  Keys that crowd into one group could then make
 * the index grow without bounds.
 */
static double
count_keys(Relation index, const BloomMeta *meta)
{
	double keys = 0;

	for (const BloomIndexLayer *layer = meta->layers;
		 layer < meta->layers + meta->nlayers; layer++)
	{
		for (uint32 group = 0; group < bloom_layer_groups(layer); group++)
		{
			Buffer buffer =
				bloom_index_page_read(index, bloom_pending_block(layer, group),
									  BLOOM_PENDING_PAGE, BUFFER_LOCK_SHARE);
			Page page = BufferGetPage(buffer);

			keys += (double) ((BloomPending *) bloom_page_body(page))->folded +
					bloom_pending_count(page);
			UnlockReleaseBuffer(buffer);
			CHECK_FOR_INTERRUPTS();
		}
	}
	return keys;
}

static void
add_layer(Relation index, BloomMeta *meta, double incoming)
{
	const BloomIndexLayer *last = &meta->layers[meta->nlayers - 1];
	double keys = count_keys(index, meta);
	BloomIndexLayer layer;

	if (meta->nlayers > 1 && keys < MAX_KEYS_FOR_GROWTH)
		keys *= GROWTH;
	layer = layer_for(fmax(keys, 1.25 * incoming), next_rate(meta), 1, MIN_LATER_PAGES);
	layer.first_block = bloom_filter_block(last, last->pages - 1) + 1;
	for (uint32 group = 0; group < bloom_layer_groups(&layer); group++)
		bloom_group_create(index, MAIN_FORKNUM, &layer, group, NULL);

	meta->layers[meta->nlayers++] = layer;
	write_meta(index, meta);
}

/*
 * For a writer that has found the last of these layers too full for its incoming keys.
 * Adds a layer, unless another writer has done so, and updates the copy.
 */
void
bloom_index_grow(Relation index, BloomMeta *meta, double incoming)
{
	uint64 seen = meta->nlayers;

	Assert(seen < BLOOM_MAX_INDEX_LAYERS);
	LockPage(index, BLOOM_META_BLOCK, ExclusiveLock);
	bloom_meta_read(index, meta);
	if (meta->nlayers == seen)
		add_layer(index, meta, incoming);
	UnlockPage(index, BLOOM_META_BLOCK, ExclusiveLock);
}

/* Takes the index out of use until it is rebuilt, since it is about to miss a key. */
void
bloom_index_mark_stale(Relation index)
{
	BloomMeta meta;

	LockPage(index, BLOOM_META_BLOCK, ExclusiveLock);
	bloom_meta_read(index, &meta);
	meta.fingerprint = BLOOM_STALE;
	write_meta(index, &meta);
	UnlockPage(index, BLOOM_META_BLOCK, ExclusiveLock);
}
