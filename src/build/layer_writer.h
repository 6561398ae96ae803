/*
 * layer_writer.h
 *	  Setting the bits of a layer whose size is known, in one process or several.
 */
#ifndef BLOOM_LAYER_WRITER_H
#define BLOOM_LAYER_WRITER_H

#include "core/layer.h"

/* By the time this many more hashes have come, a prefetched block has arrived. */
#define BLOOM_PENDING_HASHES 64

typedef struct BloomSharedLayer BloomSharedLayer;
typedef struct BloomStripeBuffer BloomStripeBuffer;

typedef struct BloomLayerWriter
{
	BloomLayer layer;
	BloomBlock *blocks;

	uint64 *pending; /* for a large layer of our own */
	int npending;

	BloomSharedLayer *shared;
	BloomStripeBuffer *stripes; /* for a shared layer */
} BloomLayerWriter;

extern BloomLayerWriter *bloom_writer_create(BloomLayer layer, MemoryContext context);
extern size_t bloom_shared_layer_size(BloomLayer layer);
extern void bloom_shared_layer_init(BloomSharedLayer *shared, BloomLayer layer);
extern BloomBlock *bloom_shared_layer_blocks(BloomSharedLayer *shared);
extern BloomLayerWriter *bloom_writer_attach(BloomSharedLayer *shared,
											 MemoryContext context);

extern void bloom_writer_add_many(void *writer, const uint64 *hashes, size_t n);
extern void bloom_writer_add_neighbors(void *writer, const uint64 *hashes, size_t n);
extern void bloom_writer_flush(BloomLayerWriter *writer);
extern void bloom_writer_add_now(BloomLayerWriter *writer, uint64 hash);

static inline void
bloom_writer_add(BloomLayerWriter *writer, uint64 hash)
{
	if (writer->pending == NULL)
		bloom_writer_add_now(writer, hash);
	else
	{
		__builtin_prefetch(
			&writer->blocks[bloom_block_index(hash, writer->layer.nblocks)], 1);
		writer->pending[writer->npending++] = hash;
		if (writer->npending == BLOOM_PENDING_HASHES)
			bloom_writer_flush(writer);
	}
}

#endif
