/*
 * layers.h
 *	  The layers of an index, and where a hash falls in them.
 */
#ifndef BLOOM_LAYERS_H
#define BLOOM_LAYERS_H

#include "index/pages.h"
#include "index/sorted_hashes.h"

/* A group is a pending page, and then this many filter pages or the layer's last. */
#define BLOOM_GROUP_PAGES 32

#define BLOOM_MAX_INDEX_LAYERS 40

typedef struct BloomIndexLayer
{
	double rate; /* when it is full */
	BlockNumber first_block;
	uint32 pages; /* not counting pending pages */
	uint32 keys_per_page;
	uint32 blocks_per_key;
} BloomIndexLayer;

/* The body of the meta page, which ends after the last layer. */
typedef struct BloomMeta
{
	double fpp;
	uint64 fingerprint; /* see BloomIndexKey */
	uint64 nlayers;
	BloomIndexLayer layers[BLOOM_MAX_INDEX_LAYERS];
} BloomMeta;

/* One group of a layer, and those of some sorted hashes that fall into it. */
typedef struct BloomGroup
{
	const BloomIndexLayer *layer;
	uint32 number;
	const uint64 *hashes;
	int count;
} BloomGroup;

extern void bloom_meta_read(Relation index, BloomMeta *meta);
extern BloomMeta bloom_meta_for(double fpp, uint64 fingerprint, double keys);
extern void bloom_meta_create(Relation index, ForkNumber fork, const BloomMeta *meta);
extern void bloom_group_create(Relation index, ForkNumber fork,
							   const BloomIndexLayer *layer, uint32 group,
							   PGAlignedBlock *pages);
extern void bloom_index_grow(Relation index, BloomMeta *meta, double incoming);
extern void bloom_index_mark_stale(Relation index);

static inline uint32
bloom_layer_groups(const BloomIndexLayer *layer)
{
	return (layer->pages + BLOOM_GROUP_PAGES - 1) / BLOOM_GROUP_PAGES;
}

static inline uint32
bloom_group_pages(const BloomIndexLayer *layer, uint32 group)
{
	return Min(layer->pages - group * BLOOM_GROUP_PAGES, BLOOM_GROUP_PAGES);
}

static inline BlockNumber
bloom_pending_block(const BloomIndexLayer *layer, uint32 group)
{
	return layer->first_block + group * (BLOOM_GROUP_PAGES + 1);
}

static inline BlockNumber
bloom_filter_block(const BloomIndexLayer *layer, uint32 page)
{
	return layer->first_block + page + page / BLOOM_GROUP_PAGES + 1;
}

static inline uint32
bloom_page_of(const BloomIndexLayer *layer, uint64 hash)
{
	return (uint32) bloom_block_index(hash, layer->pages);
}

/* The first of the sorted hashes, from "low" on, that falls on this page or later. */
static inline int
bloom_first_on_page(const BloomIndexLayer *layer, uint32 page, const uint64 *hashes,
					int low, int high)
{
	uint64 top = (((uint64) page << 32) + layer->pages - 1) / layer->pages;

	return page >= layer->pages ? high
								: bloom_first_at_least(hashes, low, high, top << 32);
}

/* The group of the first of some sorted hashes. */
static inline BloomGroup
bloom_first_group(const BloomIndexLayer *layer, const uint64 *hashes, int n)
{
	uint32 number = bloom_page_of(layer, hashes[0]) / BLOOM_GROUP_PAGES;

	return (BloomGroup){
		layer, number, hashes,
		bloom_first_on_page(layer, (number + 1) * BLOOM_GROUP_PAGES, hashes, 0, n)};
}

#endif
