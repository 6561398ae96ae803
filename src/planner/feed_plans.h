/*
 * feed_plans.h
 *	  Turning the sequential scans below a BloomBuild into BloomFeeds.
 */
#ifndef BLOOM_FEED_PLANS_H
#define BLOOM_FEED_PLANS_H

#include "nodes/pathnodes.h"
#include "nodes/plannodes.h"

typedef bool (*BloomTableTest)(PlannerInfo *root, RelOptInfo *rel);

extern Plan *bloom_with_feeds(PlannerInfo *root, Plan *plan, List *fields,
							  BloomTableTest is_wanted);

#endif
