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
 * The plan's custom_private has a list of these integers for each filter.  Its
 * custom_exprs have the fields of all keys, and then the options of all filters.
 */
enum
{
	BLOOM_BUILD_NFIELDS,
	BLOOM_BUILD_FORM,
	BLOOM_BUILD_NOPTIONS,
	BLOOM_BUILD_FOR_REPEATS,
};

extern void bloom_build_results(PlanState *node, TupleTableSlot *filters);

#endif
