/*
 * tap_node.h
 *	  BloomTap: builds a filter from the rows that pass through it.
 */
#ifndef BLOOM_TAP_NODE_H
#define BLOOM_TAP_NODE_H

#include "nodes/extensible.h"

#include "filter/filter.h"

#define BLOOM_TAP_NAME "BloomTap"

extern const CustomScanMethods bloom_tap_methods;

/*
 * The plan's custom_private has a list of these integers, and the key's comparison.
 * Its custom_exprs are the key's fields.
 */
enum
{
	BLOOM_TAP_PARAM,	/* through which other nodes find it */
	BLOOM_TAP_MAX_KEYS, /* with more, few rows would be dropped */
	BLOOM_TAP_DELAYS_CLIENT,
	BLOOM_TAP_SEARCH, /* as BLOOM_ACCESS_PARAM, or -1 */
};

extern const BloomFilter *bloom_tap_filter(EState *estate, int param);
extern void bloom_tap_note_haste(PlanState *node);

#endif
