/*
 * combine.h
 *	  Union and intersection.
 */
#ifndef BLOOM_COMBINE_H
#define BLOOM_COMBINE_H

#include "format.h"

extern void bloom_filter_unite(BloomFilter **filter, const BloomFilter *other);
extern BloomFilter *bloom_filter_intersect(const BloomFilter *a, const BloomFilter *b);

#endif
