/*
 * filter_node.h
 *	  BloomFilter: the InitPlan that gives a statement its filter.
 */
#ifndef BLOOM_FILTER_NODE_H
#define BLOOM_FILTER_NODE_H

#include "nodes/extensible.h"

#define BLOOM_FILTER_NAME "BloomFilter"

extern const CustomScanMethods bloom_filter_methods;

/* The plan's custom_private has these integers. */
enum
{
	BLOOM_FILTER_MIN_KEYS, /* for fewer, the plain plan's index lookups are faster */
	BLOOM_FILTER_MINDS_REPEATS,
	BLOOM_FILTER_DELAYS_CLIENT, /* the plain plan would send it rows sooner */
};

extern void bloom_filter_note_haste(PlanState *node);

#endif
