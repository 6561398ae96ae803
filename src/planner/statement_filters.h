/*
 * statement_filters.h
 *	  The parts of a plan that build a statement's filter, or choose by it.
 */
#ifndef BLOOM_STATEMENT_FILTERS_H
#define BLOOM_STATEMENT_FILTERS_H

#include "planner/prune_paths.h"

/* When a filter gives up.  See filter_node.h and build_node.h. */
typedef struct BloomFilterLimits
{
	double min_keys;
	double max_keys;
	bool delays_client;
} BloomFilterLimits;

/* A plan whose scans have accesses. */
typedef struct BloomIndexPlan
{
	Path *path;
	BloomIndexUse *use;

	/*
	 * For a join: its small side's keys, and their filter for tables that are scanned.
	 */
	BloomSource keys;
	BloomPruneRequest filter;
	bool delays_client;
} BloomIndexPlan;

extern bool bloom_may_add_filter(const BloomSite *site);
extern BloomPruneRequest bloom_request_filter(const BloomSite *site, BloomKeep keeps,
											  double share);
extern void bloom_add_init_plan(PlannerInfo *host, PlannerInfo *root, Path *path,
								Param *result);
extern void bloom_add_filter(const BloomPruneRequest *request,
							 const BloomSource *source, BloomFilterLimits limits);
extern bool bloom_add_repeats_filter(const BloomKeyed *keyed, bool nulls_are_equal,
									 BloomPruneRequest *request);
extern Param *bloom_count_of_keys(const BloomPruneRequest *request);
extern Path *bloom_add_tap(const BloomPruneRequest *request, const BloomKeyed *keyed,
						   BloomFilterLimits limits);
extern Path *bloom_choice_path(const BloomSite *site, const BloomPruneRequest *request,
							   Path *filtered, Path *plain, bool samples);
extern Path *bloom_index_choice_path(const BloomSite *site, const BloomIndexPlan *plan,
									 Path *other, double max_share);

/* With fewer rows to prune, a filter would not repay planning and starting it. */
#define BLOOM_MIN_ROWS 50000

#endif
