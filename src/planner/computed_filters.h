/*
 * computed_filters.h
 *	  Keeps plans from copying the filters of a subquery for each row.
 */
#ifndef BLOOM_COMPUTED_FILTERS_H
#define BLOOM_COMPUTED_FILTERS_H

#include "nodes/pathnodes.h"

extern void bloom_mind_computed_filters(PlannerInfo *root, RelOptInfo *rel);
extern void bloom_hold_inner_filters(PlannerInfo *root, RelOptInfo *join,
									 RelOptInfo *inner);

#endif
