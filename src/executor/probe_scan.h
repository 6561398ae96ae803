/*
 * probe_scan.h
 *	  BloomScan: a sequential scan that probes a filter a page at a time.
 */
#ifndef BLOOM_PROBE_SCAN_H
#define BLOOM_PROBE_SCAN_H

#include "nodes/extensible.h"

#define BLOOM_SCAN_NAME "BloomScan"

extern const CustomScanMethods bloom_scan_methods;

/* Whether the plan above a node is sure to ask for all its rows. */
typedef enum BloomDemand
{
	BLOOM_DEMAND_UNKNOWN,
	BLOOM_DEMAND_ALL_AFTER_FIRST, /* if it asks for a second row */
	BLOOM_DEMAND_ALL,
} BloomDemand;

extern void bloom_scan_set_demand(PlanState *node, BloomDemand demand);

#endif
