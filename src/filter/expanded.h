/*
 * expanded.h
 *	  A filter that its holder may change in place.
 */
#ifndef BLOOM_EXPANDED_H
#define BLOOM_EXPANDED_H

#include "utils/expandeddatum.h"

#include "core/format.h"

typedef struct BloomExpanded
{
	ExpandedObjectHeader header;
	BloomFilter *filter;
} BloomExpanded;

extern BloomExpanded *bloom_expand(NullableDatum argument);

#endif
