/*
 * prune_paths.h
 *	  Putting the nodes that drop rows by a filter as far down as they can go.
 */
#ifndef BLOOM_PRUNE_PATHS_H
#define BLOOM_PRUNE_PATHS_H

#include "executor/pruning.h"
#include "planner/key_trace.h"

/* The use of bloom_filter indexes by the scans of one search; see index_search.h. */
typedef struct BloomIndexUse
{
	int param;
	List *equalities; /* of a join's key */

	/* Under a choice, an index scan may give way too. */
	bool replaces_any_scan;

	/* Of the tables that were found to have an index. */
	int tables;
	double rows;
	double pages;
	bool lacks_btree;
} BloomIndexUse;

typedef struct BloomPruneRequest
{
	/* The filter.  It comes from a BloomTap if there is no host. */
	Param *param;
	PlannerInfo *host;
	bool nulls_are_equal;

	BloomKeep keeps;
	double share; /* of the rows, that are expected to stay */

	bool is_surely_read; /* as in BloomSource */

	/* The filter may be asked for only once the path is known to have a row. */
	bool needs_a_row_first;
	bool may_reread;
	bool rows_are_costly; /* so that dropping them one at a time pays too */

	BloomIndexUse *index_use; /* or NULL */

	int scans; /* how many pruning scans have been put in */
} BloomPruneRequest;

extern BloomIndexUse *bloom_begin_index_use(const BloomSite *site, List *equalities,
											bool replaces_any_scan);
extern List *bloom_plan_access(const BloomSite *site, Path **scan, List *fields,
							   List *equalities, List *named, BloomIndexUse *use);
extern void bloom_use_init_plan(PlannerInfo *root, PlannerInfo *host,
								const Param *result);
extern Path *bloom_prune(const BloomKeyed *keyed, BloomPruneRequest *request);
extern Path *bloom_null_search(const BloomSite *site, Path *path);

#endif
