/*
 * count_distinct.h
 *	  The firsts rule for count(DISTINCT x).
 */
#ifndef BLOOM_COUNT_DISTINCT_H
#define BLOOM_COUNT_DISTINCT_H

#include "planner/site.h"

extern Path *bloom_count_distinct(const BloomSite *site, AggPath *plain);

#endif
