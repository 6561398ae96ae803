/*
 * intersect.h
 *	  The intersection of two filters.
 */
#ifndef BLOOM_INTERSECT_H
#define BLOOM_INTERSECT_H

#include "filter/filter.h"

extern BloomFilter *bloom_filter_intersect(const BloomFilter *a, const BloomFilter *b);

#endif
