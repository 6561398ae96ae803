/*
 * smallest_filter.h
 *	  The smallest filter for hashes that are all known.
 */
#ifndef BLOOM_SMALLEST_FILTER_H
#define BLOOM_SMALLEST_FILTER_H

#include "build/hash_partitions.h"
#include "filter/filter.h"

extern BloomFilter *bloom_fit(BloomParts parts, const BloomBag *hashes,
							  double max_bytes);
extern void bloom_report_skew(double rate, double fpp);

#endif
