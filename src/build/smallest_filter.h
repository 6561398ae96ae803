/*
 * smallest_filter.h
 *	  The smallest layer that keeps the rate for hashes that are all known.
 */
#ifndef BLOOM_SMALLEST_FILTER_H
#define BLOOM_SMALLEST_FILTER_H

#include "filter/filter.h"

typedef enum BloomFitStatus
{
	BLOOM_FIT_IMPOSSIBLE, /* within max_bytes */
	BLOOM_FIT_TRY,		  /* set the layer's bits, and call bloom_fit_judge() */
	BLOOM_FIT_FOUND,
} BloomFitStatus;

/* A search for that layer.  Its first try is nearly always its last. */
typedef struct BloomFit
{
	BloomFitStatus status;
	BloomLayer layer;
	double fpp;

	double max_bytes;
	double keys;
	double distinct;
	double room; /* the keys that the layer is sized for */
	int tries;
} BloomFit;

extern BloomFit bloom_fit_begin(double distinct, uint64 keys, double fpp,
								double max_bytes);
extern void bloom_fit_judge(BloomFit *fit, const BloomBlock *blocks);
extern void bloom_report_skew(double rate, double fpp);

#endif
