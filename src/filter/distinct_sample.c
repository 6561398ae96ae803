/*
 * distinct_sample.c
 *	  An estimate of how many hashes are distinct.
 *
 * The sample is the set of hashes under a ceiling, which is halved whenever the
 * set is full.  It is exact for small inputs, costs one comparison a hash for
 * large ones, and does not depend on their order.
 */
#include "postgres.h"

#include <math.h>

#include "filter/distinct_sample.h"

/* A sample counts this many exactly.  Past it, the standard error is under 0.8%. */
#define SAMPLE_LIMIT 32768

/* Three standard errors: an estimate is meant to be on the high side. */
#define SAMPLE_MARGIN 1.024

/* Sets the sample up for at most that many hashes. */
void
bloom_sample_init(BloomSample *sample, uint64 total)
{
	bloom_hash_set_init(&sample->set, Min(total, SAMPLE_LIMIT));
	sample->ceiling = PG_UINT64_MAX;
}

void
bloom_sample_add(BloomSample *sample, const uint64 *hashes, size_t n)
{
	for (size_t i = 0; i < n; i++)
	{
		if (hashes[i] > sample->ceiling)
			continue;
		bloom_hash_set_insert(&sample->set, hashes[i]);
		while (sample->set.count > SAMPLE_LIMIT)
		{
			sample->ceiling >>= 1;
			bloom_hash_set_drop_above(&sample->set, sample->ceiling);
		}
	}
}

/* Frees the sample, and returns how many of the total hashes are distinct. */
double
bloom_sample_finish(BloomSample *sample, uint64 total)
{
	double distinct = (double) sample->set.count;

	pfree(sample->set.slots);
	if (sample->ceiling != PG_UINT64_MAX)
		distinct = ceil(distinct * SAMPLE_MARGIN * 0x1p64 / (double) sample->ceiling);
	return fmin(fmax(distinct, 1), (double) total);
}
