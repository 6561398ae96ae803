/*
 * build_paths.h
 *	  Where the planner builds filters with our own nodes.
 */
#ifndef BLOOM_BUILD_PATHS_H
#define BLOOM_BUILD_PATHS_H

#include "nodes/pathnodes.h"

extern void bloom_offer_build(PlannerInfo *root, RelOptInfo *input, RelOptInfo *grouped,
							  List *having);

#endif
