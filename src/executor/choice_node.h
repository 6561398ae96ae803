/*
 * choice_node.h
 *	  BloomChoice: runs the plan that uses a filter, or the server's own.
 */
#ifndef BLOOM_CHOICE_NODE_H
#define BLOOM_CHOICE_NODE_H

#include "nodes/extensible.h"

#define BLOOM_CHOICE_NAME "BloomChoice"
#define BLOOM_INDEX_CHOICE_NAME "BloomIndexChoice"

extern const CustomScanMethods bloom_choice_methods;
extern const CustomScanMethods bloom_index_choice_methods;

/* The plan's custom_private has these integers.  Its custom_exprs have the Params. */
enum
{
	BLOOM_CHOICE_PARAM,
	BLOOM_CHOICE_SAMPLES, /* whether to try the filter on some pages first */
	BLOOM_CHOICE_UNDER_GATHER,
	BLOOM_CHOICE_JIT_FLAGS, /* that the plain plan would have had */

	/* Only a BloomIndexChoice has these. */
	BLOOM_CHOICE_ACCESSES,	/* as BLOOM_ACCESS_PARAM */
	BLOOM_CHOICE_SEARCH,	/* the parameter of a BloomSearch, or -1 */
	BLOOM_CHOICE_MAX_SHARE, /* as in index_search.h, in millionths */
	BLOOM_CHOICE_DELAYS_CLIENT,
};

extern void bloom_choice_note_haste(PlanState *node);

#endif
