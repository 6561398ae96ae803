/*
 * fit.h
 *	  The smallest filter for hashes that are all known.
 */
#ifndef BLOOM_FIT_H
#define BLOOM_FIT_H

#include "bag.h"
#include "filter.h"

extern BloomFilter *bloom_fit(BloomParts parts, const BloomBag *hashes,
							  double max_bytes);
extern void bloom_report_skew(double rate, double fpp);

#endif
