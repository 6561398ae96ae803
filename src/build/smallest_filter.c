/*
 * smallest_filter.c
 *	  The smallest filter for hashes that are all known.
 */
#include "postgres.h"

#include <math.h>

#include "build/smallest_filter.h"
#include "core/sizing.h"

/* Keys that fall badly by chance get this much more room, a few times at most. */
#define RETRY_GROWTH 1.04
#define MAX_SMALL_RETRIES 8

/* Hashes that need this many times the usual room are not worth a filter. */
#define MAX_ROOM_PER_HASH 64

static void
insert_chunk(void *arg, const uint64 *hashes, size_t n)
{
	BloomFilter *filter = arg;

	bloom_kernel->insert(&filter->layers[0], bloom_first_blocks(filter), hashes, n);
}

static double
bytes_needed(double keys, double rate)
{
	return bloom_blocks_for_keys(keys, rate) * sizeof(BloomBlock);
}

void
bloom_report_skew(double rate, double fpp)
{
	ereport(
		ERROR, errcode(ERRCODE_DATA_EXCEPTION),
		errmsg("the keys' hashes are too unevenly spread for a bloom filter"),
		errdetail("The false-positive rate for such keys would be %.3g, and the fpp "
				  "is %g.",
				  rate, fpp),
		errhint("Put a constant into the key, as in (key, 1), to get other hashes."));
}

/*
 * Gives the parts a layer with these hashes, and assembles them.
 *
 * If max_bytes is not 0, a filter that would be larger gets a higher fpp, and
 * where no filter will do the result is NULL.
 */
BloomFilter *
bloom_fit(BloomParts parts, const BloomBag *hashes, double max_bytes)
{
	double length = (double) bloom_bag_length(hashes);
	double distinct;
	double room;

	if (length == 0)
		return bloom_parts_assemble(&parts, CurrentMemoryContext);

	room = distinct = bloom_bag_distinct(hashes);
	while (max_bytes > 0 && bytes_needed(distinct, parts.fpp) > max_bytes)
	{
		if (parts.fpp == BLOOM_MAX_FPP)
			return NULL;
		parts.fpp = fmin(2 * parts.fpp, BLOOM_MAX_FPP);
	}

	for (int attempt = 1;; attempt++)
	{
		BloomFilter *filter =
			bloom_filter_of_layer(parts, bloom_layer_for(room, parts.fpp), NULL);
		BloomLayer *layer = &filter->layers[0];
		BloomBlock *blocks = bloom_first_blocks(filter);
		bool by_chance;
		double rate;

		bloom_bag_read(hashes, insert_chunk, filter);
		bloom_kernel->measure(layer, blocks, blocks);
		layer->capacity = (uint32) distinct;
		rate = bloom_layer_crowded_rate(layer, blocks, 0);
		if (rate <= parts.fpp)
			return filter;

		/* Skewed hashes mislead the sample too, so the bits correct its count. */
		by_chance = attempt <= MAX_SMALL_RETRIES &&
					bloom_layer_crowded_rate(layer, blocks, 1) <= 2 * parts.fpp;
		if (by_chance)
			room = RETRY_GROWTH * bloom_keys_for_blocks(layer->nblocks + 1, parts.fpp);
		else
		{
			distinct = fmax(distinct, fmin(ceil(bloom_layer_keys(layer)), length));
			room = fmax(2 * room, distinct);
		}

		/* At the size limit, a rate just above fpp is the best there is. */
		if (by_chance && bytes_needed(room, parts.fpp) > BLOOM_MAX_LAYER_BYTES)
			return filter;
		pfree(filter);
		if (by_chance)
			continue;
		if (max_bytes > 0 && (bytes_needed(room, parts.fpp) > max_bytes ||
							  room > MAX_ROOM_PER_HASH * length))
			return NULL;
		if (room > MAX_ROOM_PER_HASH * length)
			bloom_report_skew(rate, parts.fpp);
	}
}
