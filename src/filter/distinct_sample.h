/*
 * distinct_sample.h
 *	  An estimate of how many hashes are distinct.
 */
#ifndef BLOOM_DISTINCT_SAMPLE_H
#define BLOOM_DISTINCT_SAMPLE_H

#include "filter/hash_set.h"

typedef struct BloomSample
{
	BloomHashSet set;
	uint64 ceiling; /* the set holds only the hashes up to this */
} BloomSample;

extern void bloom_sample_init(BloomSample *sample, uint64 total);
extern void bloom_sample_add(BloomSample *sample, const uint64 *hashes, size_t n);
extern double bloom_sample_finish(BloomSample *sample, uint64 total);

#endif
