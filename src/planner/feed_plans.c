/*
 * feed_plans.c
 *	  Turning the sequential scans below a BloomBuild into BloomFeeds.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/tlist.h"

#include "executor/feed_scan.h"
#include "executor/probe_clause.h"
#include "planner/expressions.h"
#include "planner/feed_plans.h"

/*
 * Returns the plan with BloomFeeds for the Seq Scans of the wanted tables.  They check
 * all rows of a page before they hash any, so volatile functions would run in another
 * order.  The fields are those of all keys, computed from the plan's columns.
 */
Plan *
bloom_with_feeds(PlannerInfo *root, Plan *plan, List *fields, BloomTableTest is_wanted)
{
	CustomScan *feed;
	ListCell *cell;

	check_stack_depth();
	if (IsA(plan, Append))
	{
		List *columns = get_tlist_exprs(plan->targetlist, true);

		foreach(cell, ((Append *) plan)->appendplans)
		{
			Plan *branch = lfirst(cell);
			List *own_fields = bloom_translate(
				fields, columns, get_tlist_exprs(branch->targetlist, true));

			if (own_fields != NIL)
				lfirst(cell) = bloom_with_feeds(root, branch, own_fields, is_wanted);
		}
	}
	if (!IsA(plan, SeqScan) ||
		!is_wanted(root, find_base_rel(root, (int) ((Scan *) plan)->scanrelid)) ||
		!bloom_is_repeatable((Node *) plan->targetlist) ||
		contain_volatile_functions((Node *) plan->qual))
		return plan;

	feed = makeNode(CustomScan);
	feed->scan = *(Scan *) plan;
	NodeSetTag(feed, T_CustomScan);
	feed->custom_exprs = copyObject(fields);
	feed->custom_relids = bms_make_singleton((int) feed->scan.scanrelid);
	feed->methods = &bloom_feed_methods;
	return &feed->scan.plan;
}
