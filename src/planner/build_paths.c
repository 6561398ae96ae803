/*
 * build_paths.c
 *	  Where the planner builds filters with our own nodes.
 *
 * For a query that has only our aggregates and no GROUP BY, this offers
 *
 * 	BloomAggregate -> [Gather ->] BloomBuild -> the input
 *
 * and turns the input's sequential scans into BloomFeeds.
 */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/prep.h"
#include "optimizer/tlist.h"

#include "executor/aggregate_node.h"
#include "executor/build_node.h"
#include "executor/probe_clause.h"
#include "functions/build_agg.h"
#include "planner/build_paths.h"
#include "planner/custom_path.h"
#include "planner/feed_plans.h"
#include "planner/scan_paths.h"

/* An input that costs less has too few rows to repay setting our nodes up. */
#define MIN_INPUT_COST 50

/* Our work on a row, as a share of an Agg node's. */
#define ROW_COST_SHARE 0.5

/* A BloomFeed saves this share of what a Seq Scan is charged for a row. */
#define FEED_SAVES 0.8

/* What the server charges for a row that passes an Append, in cpu_tuple_costs. */
#define APPEND_ROW_COST 0.5

static Plan *
create_build_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist,
				  List *clauses, List *inputs)
{
	CustomScan *plan = bloom_plan_above(inputs, tlist, &bloom_build_methods);
	List *all_fields = NIL;
	List *all_options = NIL;
	ListCell *cell;

	foreach(cell, path->custom_private)
	{
		Aggref *call = lfirst_node(Aggref, cell);
		BloomAggregate aggregate;
		List *key;
		List *options;

		(void) bloom_identify_aggregate(call->aggfnoid, &aggregate);
		bloom_call_arguments(call, aggregate.form, &key, &options);
		bloom_key_unpack_row(&key, &aggregate.form);

		all_fields = list_concat(all_fields, key);
		all_options = list_concat(all_options, options);
		plan->custom_private =
			lappend(plan->custom_private,
					list_make5_int(list_length(key), aggregate.form,
								   list_length(options), aggregate.for_repeats, 0));
		plan->custom_private = lappend(plan->custom_private, NIL);
	}

	plan->custom_exprs = list_concat_copy(all_fields, all_options);
	outerPlan(plan) =
		bloom_with_feeds(root, outerPlan(plan), all_fields, bloom_is_large_heap);
	return &plan->scan.plan;
}

static Plan *
create_aggregate_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist,
					  List *clauses, List *inputs)
{
	CustomScan *plan = bloom_plan_above(inputs, tlist, &bloom_aggregate_methods);

	plan->custom_scan_tlist = add_to_flat_tlist(NIL, linitial(path->custom_private));
	plan->scan.plan.qual = lsecond(path->custom_private);
	plan->flags = path->flags;
	return &plan->scan.plan;
}

static const CustomPathMethods build_methods = {
	.CustomName = BLOOM_BUILD_NAME,
	.PlanCustomPath = create_build_plan,
};

static const CustomPathMethods aggregate_methods = {
	.CustomName = BLOOM_AGGREGATE_NAME,
	.PlanCustomPath = create_aggregate_plan,
};

/* BloomBuild works the options out once, so they must be the same for all rows. */
static bool
can_build(const Aggref *call)
{
	BloomAggregate aggregate;
	List *key;
	List *options;

	if (!bloom_identify_aggregate(call->aggfnoid, &aggregate) || call->aggfilter ||
		call->aggorder || call->aggdistinct || call->aggvariadic ||
		!bloom_is_repeatable((Node *) call->args))
		return false;
	bloom_call_arguments(call, aggregate.form, &key, &options);
	return !contain_var_clause((Node *) options);
}

/* How much of the input's cost is for handing on rows, which BloomFeeds do not. */
static Cost
feed_savings(PlannerInfo *root, Path *input)
{
	Cost savings = 0;
	ListCell *cell;

	if (input->pathtype == T_SeqScan && bloom_is_large_heap(root, input->parent))
		return FEED_SAVES * cpu_tuple_cost * input->rows;
	if (!IsA(input, AppendPath))
		return 0;

	foreach(cell, ((AppendPath *) input)->subpaths)
		savings += feed_savings(root, lfirst(cell));
	if (list_length(((AppendPath *) input)->subpaths) > 1)
		savings += APPEND_ROW_COST * cpu_tuple_cost * input->rows;
	return savings;
}

static void
add_build_path(PlannerInfo *root, RelOptInfo *grouped, List *calls, List *having,
			   Path *input, bool is_partial)
{
	CustomPath *build = bloom_path_above(input, &build_methods);
	Path *below = &build->path;
	AggClauseCosts costs = {0};
	CustomPath *aggregate;
	QualCost having_cost;

	get_agg_clause_costs(root, AGGSPLIT_SIMPLE, &costs);
	cost_qual_eval(&having_cost, having, root);

	build->custom_private = calls;
	below->parent = grouped;
	below->pathtarget = create_empty_pathtarget();
	below->pathkeys = NIL;
	below->rows = 0;
	below->parallel_aware = is_partial;
	below->parallel_safe = grouped->consider_parallel && input->parallel_safe;
	below->total_cost += costs.transCost.startup +
						 ROW_COST_SHARE * costs.transCost.per_tuple * input->rows;

	below->total_cost -= Min(feed_savings(root, input), FEED_SAVES * input->total_cost);

	/* Sharing a filter costs about as much again as starting the workers. */
	if (is_partial)
		below->total_cost += parallel_setup_cost;
	below->startup_cost = below->total_cost;
	if (is_partial)
		below = &create_gather_path(root, grouped, below, below->pathtarget, NULL,
									&below->rows)
					 ->path;

	aggregate = bloom_path_above(below, &aggregate_methods);
	aggregate->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	aggregate->custom_private = list_make2(calls, having);
	aggregate->path.pathtarget = grouped->reltarget;
	aggregate->path.rows = 1;
	aggregate->path.total_cost += having_cost.startup + having_cost.per_tuple +
								  grouped->reltarget->cost.startup +
								  grouped->reltarget->cost.per_tuple;
	aggregate->path.startup_cost = aggregate->path.total_cost;
	add_path(grouped, &aggregate->path);
}

void
bloom_offer_build(PlannerInfo *root, RelOptInfo *input, RelOptInfo *grouped,
				  List *having)
{
	List *calls;
	ListCell *cell;

	/* A foreign server may build the filter itself. */
	if (root->parse->groupClause || root->parse->groupingSets ||
		IS_OTHER_REL(grouped) || grouped->fdwroutine ||
		input->cheapest_total_path->total_cost < MIN_INPUT_COST)
		return;

	calls = bloom_aggregate_calls(grouped, having);
	foreach(cell, calls)
	{
		if (!can_build(lfirst(cell)))
			return;
	}
	if (calls == NIL)
		return;

	/* The first path wins a tie, and the second may gather rows where it need not. */
	if (grouped->consider_parallel && input->partial_pathlist)
		add_build_path(root, grouped, calls, having, linitial(input->partial_pathlist),
					   true);
	add_build_path(root, grouped, calls, having, input->cheapest_total_path, false);
}
