/*
 * build_node.h
 *	  BloomBuild: builds filters from all rows of its input, and returns no rows.
 */
#ifndef BLOOM_BUILD_NODE_H
#define BLOOM_BUILD_NODE_H

#include "nodes/extensible.h"

#define BLOOM_BUILD_NAME "BloomBuild"

extern const CustomScanMethods bloom_build_methods;

/*
 * The plan's custom_private has two lists for each filter: one of these integers, and
 * its comparison.  Its custom_exprs have the fields of all keys, and then the options
 * of all filters.
 */
enum
{
	BLOOM_BUILD_NFIELDS,
	BLOOM_BUILD_FORM,
	BLOOM_BUILD_NOPTIONS,
	BLOOM_BUILD_FOR_REPEATS,

	/*
	 * Unless this is 0, the build stops where the filter would be of no use, and the
	 * filter is NULL.  One for repeats stops if most keys repeat, any other at so many
	 * keys.
	 */
	BLOOM_BUILD_STOP_AT,
};

extern uint64 bloom_build_results(PlanState *input, TupleTableSlot *filters,
								  bool *stopped);

#endif
