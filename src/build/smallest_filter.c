/*
 * smallest_filter.c
 *	  The smallest layer that keeps the rate for hashes that are all known.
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

/* If max_bytes is not 0, a layer that would be larger gets a higher fpp. */
BloomFit
bloom_fit_begin(double distinct, uint64 keys, double fpp, double max_bytes)
{
	BloomFit fit = {.fpp = fpp,
					.max_bytes = max_bytes,
					.keys = (double) keys,
					.distinct = distinct,
					.room = distinct};

	Assert(distinct >= 1 && distinct <= fit.keys);
	while (max_bytes > 0 && bytes_needed(distinct, fit.fpp) > max_bytes)
	{
		if (fit.fpp == BLOOM_MAX_FPP)
			return fit;
		fit.fpp = fmin(2 * fit.fpp, BLOOM_MAX_FPP);
	}
	fit.status = BLOOM_FIT_TRY;
	fit.layer = bloom_layer_for(fit.room, fit.fpp);
	return fit;
}

/* For a layer that is far above its rate.  Returns false if none will do. */
static bool
make_room_for_skew(BloomFit *fit, double rate)
{
	/* Skewed hashes mislead the sample too, so the bits correct its count. */
	fit->distinct =
		fmax(fit->distinct, fmin(ceil(bloom_layer_keys(&fit->layer)), fit->keys));
	fit->room = fmax(2 * fit->room, fit->distinct);

	if (fit->max_bytes == 0 && fit->room > MAX_ROOM_PER_HASH * fit->keys)
		bloom_report_skew(rate, fit->fpp);
	return fit->max_bytes == 0 || (fit->room <= MAX_ROOM_PER_HASH * fit->keys &&
								   bytes_needed(fit->room, fit->fpp) <= fit->max_bytes);
}

/* Measures the layer, and accepts it or chooses a larger one. */
void
bloom_fit_judge(BloomFit *fit, const BloomBlock *blocks)
{
	BloomLayer *layer = &fit->layer;
	double rate;

	Assert(fit->status == BLOOM_FIT_TRY);
	bloom_kernel->measure(layer, blocks, blocks);
	layer->capacity = (uint32) fit->distinct;
	rate = bloom_layer_crowded_rate(layer, blocks, 0);

	if (rate <= fit->fpp)
		fit->status = BLOOM_FIT_FOUND;
	else if (++fit->tries <= MAX_SMALL_RETRIES &&
			 bloom_layer_crowded_rate(layer, blocks, 1) <= 2 * fit->fpp)
	{
		fit->room = RETRY_GROWTH * bloom_keys_for_blocks(layer->nblocks + 1, fit->fpp);

		/* At the size limit, a rate just above fpp is the best there is. */
		if (bytes_needed(fit->room, fit->fpp) > BLOOM_MAX_LAYER_BYTES)
			fit->status = BLOOM_FIT_FOUND;
	}
	else if (!make_room_for_skew(fit, rate))
		fit->status = BLOOM_FIT_IMPOSSIBLE;

	if (fit->status == BLOOM_FIT_TRY)
		*layer = bloom_layer_for(fit->room, fit->fpp);
}
