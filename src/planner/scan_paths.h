/*
 * scan_paths.h
 *	  Where the planner uses BloomScan.
 */
#ifndef BLOOM_SCAN_PATHS_H
#define BLOOM_SCAN_PATHS_H

#include "nodes/pathnodes.h"

/* What a scan that probes a page at a time costs, as a share of a Seq Scan. */
#define BLOOM_SCAN_COST_SHARE 0.3

extern bool bloom_changes_claimed_table(PlannerInfo *root);
extern bool bloom_is_heap(PlannerInfo *root, RelOptInfo *rel);
extern bool bloom_is_large_heap(PlannerInfo *root, RelOptInfo *rel);
extern void bloom_offer_scan(PlannerInfo *root, RelOptInfo *rel);
extern void bloom_offer_inner_scan(PlannerInfo *root, RelOptInfo *join,
								   RelOptInfo *outer, RelOptInfo *inner, List *clauses);

#endif
