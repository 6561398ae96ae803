/*
 * fit.c
 *	  The smallest filter for hashes that are all known.
 */
#include "postgres.h"

#include <math.h>

#include "fit.h"
#include "sizing.h"

/* Keys that fall badly get this much more room, a few times at most. */
#define RETRY_GROWTH 1.04
#define MAX_ATTEMPTS 8

static void
insert_chunk(void *arg, const uint64 *hashes, size_t n)
{
	BloomFilter *filter = arg;

	bloom_kernel->insert(&filter->layers[0], bloom_blocks(filter, 0), hashes, n);
}

static double
bytes_needed(double keys, double rate)
{
	return bloom_blocks_for_keys(keys, rate) * sizeof(BloomBlock);
}

/*
 * Gives the parts a layer with these hashes, and assembles them.
 *
 * If max_bytes is not 0, a filter that would be larger gets a higher fpp, and
 * where the highest is not enough the result is NULL.
 */
BloomFilter *
bloom_fit(BloomParts *parts, const BloomBag *hashes, double max_bytes)
{
	double distinct;
	double room;

	if (bloom_bag_length(hashes) == 0)
		return bloom_parts_assemble(parts, CurrentMemoryContext);

	room = distinct = bloom_bag_distinct(hashes);
	while (max_bytes > 0 && bytes_needed(distinct, parts->fpp) > max_bytes)
	{
		if (parts->fpp == BLOOM_MAX_FPP)
			return NULL;
		parts->fpp = fmin(2 * parts->fpp, BLOOM_MAX_FPP);
	}

	parts->nlayers = 1;
	parts->blocks[0] = NULL;
	for (int attempt = 1;; attempt++)
	{
		BloomFilter *filter;

		parts->layers[0] = bloom_layer_for(room, parts->fpp);
		parts->layers[0].capacity = (uint32) distinct;
		filter = bloom_parts_assemble(parts, CurrentMemoryContext);
		bloom_bag_read(hashes, insert_chunk, filter);
		bloom_kernel->measure(&filter->layers[0], bloom_blocks(filter, 0),
							  bloom_blocks(filter, 0));

		room = RETRY_GROWTH *
			   bloom_keys_for_blocks(filter->layers[0].nblocks + 1, parts->fpp);
		if (bloom_filter_rate(filter) <= parts->fpp || attempt == MAX_ATTEMPTS ||
			bytes_needed(room, parts->fpp) > BLOOM_MAX_LAYER_BYTES)
			return filter;
		pfree(filter);
	}
}
