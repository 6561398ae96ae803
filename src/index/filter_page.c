/*
 * filter_page.c
 *	  The bits on one page of a layer.
 *
 * Each page is a small filter of its own, so all bits of a key are on one page.
 */
#include "postgres.h"

#include "core/kernel.h"
#include "core/sizing.h"
#include "index/filter_page.h"

#define RUN_HASHES 256

static BloomLayer
shape_of(const BloomIndexLayer *layer)
{
	return (BloomLayer){.nblocks = BLOOM_PAGE_BLOCKS,
						.blocks_per_key = (uint8) layer->blocks_per_key};
}

/* The upper half of a hash has picked the page.  What is left of it picks the block. */
static int
localize_run(const BloomIndexLayer *layer, const uint64 *hashes, int n, uint64 *local)
{
	uint64 pages = layer->pages;

	n = Min(n, RUN_HASHES);
	for (int i = 0; i < n; i++)
		local[i] = ((hashes[i] >> 32) * pages) << 32 | (uint32) hashes[i];
	return n;
}

/* Sets found[i] where the page holds hashes[i], and clears none. */
void
bloom_filter_page_probe(const BloomIndexLayer *layer, Page page, const uint64 *hashes,
						int n, bool *found)
{
	BloomLayer shape = shape_of(layer);
	uint64 local[RUN_HASHES];

	for (int at = 0; at < n && bloom_body_bytes(page) > 0; at += RUN_HASHES)
		bloom_kernel->probe(&shape, bloom_page_body(page), local,
							localize_run(layer, hashes + at, n - at, local),
							found + at);
}

/*
 * Takes distinct hashes, and a page with zeros past its body.  Returns whether it has a
 * new bit.
 */
bool
bloom_filter_page_add(const BloomIndexLayer *layer, Page page, const uint64 *hashes,
					  int n)
{
	BloomPageHead *head = bloom_page_head(page);
	BloomBlock *blocks = bloom_page_body(page);
	BloomLayer shape = shape_of(layer);
	int added = 0;

	if (n > 0)
		bloom_set_body_bytes(page, bloom_layer_bytes(&shape));
	for (int at = 0; at < n; at += RUN_HASHES)
	{
		uint64 local[RUN_HASHES];
		bool found[RUN_HASHES] = {0};
		int run = localize_run(layer, hashes + at, n - at, local);

		bloom_kernel->probe(&shape, blocks, local, run, found);
		bloom_kernel->insert(&shape, blocks, local, run);
		for (int i = 0; i < run; i++)
			added += !found[i];
	}
	head->keys = Min(head->keys + added, PG_UINT16_MAX);
	return added > 0;
}

/* The chance that an absent key passes, if it falls on this page. */
double
bloom_filter_page_rate(const BloomIndexLayer *layer, Page page)
{
	BloomLayer shape = shape_of(layer);

	if (bloom_body_bytes(page) > 0)
		bloom_kernel->measure(&shape, bloom_page_body(page), bloom_page_body(page));
	return bloom_layer_rate(&shape);
}
