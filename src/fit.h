/*
 * fit.h
 *	  The smallest filter for hashes that are all known.
 */
#ifndef BLOOM_FIT_H
#define BLOOM_FIT_H

#include "filter.h"
#include "spool.h"

extern BloomFilter *bloom_fit(BloomParts *parts, const BloomSpool *hashes,
							  double max_bytes);

#endif
