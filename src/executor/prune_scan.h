/*
 * prune_scan.h
 *	  BloomPrune: a sequential scan that drops rows by a statement's filter.
 */
#ifndef BLOOM_PRUNE_SCAN_H
#define BLOOM_PRUNE_SCAN_H

#include "nodes/extensible.h"

#include "filter/filter.h"

#define BLOOM_PRUNE_NAME "BloomPrune"

extern const CustomScanMethods bloom_prune_methods;

/* Its custom_private is as pruning.h says, and may have an access's settings here. */
#define BLOOM_PRUNE_ACCESS 2

extern bool bloom_prune_will_scan(PlanState *plan, int param);
extern double bloom_prune_sample(PlanState *plan, int param);

#endif
