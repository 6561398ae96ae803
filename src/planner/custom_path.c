/*
 * custom_path.c
 *	  What the paths that we put above others have in common.
 */
#include "postgres.h"

#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"

#include "functions/build_agg.h"
#include "planner/custom_path.h"

/* A path with the input's rows, order and cost. */
CustomPath *
bloom_path_above(Path *input, const CustomPathMethods *methods)
{
	CustomPath *custom = makeNode(CustomPath);

	custom->path = *input;
	NodeSetTag(custom, T_CustomPath);
	custom->path.pathtype = T_CustomScan;
	custom->path.parallel_aware = false;
	custom->custom_paths = list_make1(input);
	custom->methods = methods;
	return custom;
}

/* A plan whose scan tuple is a row of its one input. */
CustomScan *
bloom_plan_above(List *inputs, List *tlist, const CustomScanMethods *methods)
{
	CustomScan *plan = makeNode(CustomScan);

	Assert(list_length(inputs) == 1);
	plan->scan.plan.targetlist = tlist;
	outerPlan(plan) = linitial(inputs);
	plan->custom_scan_tlist = copyObject(((Plan *) linitial(inputs))->targetlist);
	plan->methods = methods;
	return plan;
}

/* The Aggrefs that a grouping step computes, each once. */
List *
bloom_aggregate_calls(RelOptInfo *grouped, List *having)
{
	List *parts = pull_var_clause(
		(Node *) list_make2(grouped->reltarget->exprs, having),
		PVC_INCLUDE_AGGREGATES | PVC_RECURSE_WINDOWFUNCS | PVC_INCLUDE_PLACEHOLDERS);
	List *calls = NIL;
	ListCell *cell;

	foreach(cell, parts)
	{
		if (IsA(lfirst(cell), Aggref))
			calls = list_append_unique(calls, lfirst(cell));
	}
	return calls;
}

/* The expressions in a call of one of our aggregates. */
void
bloom_call_arguments(const Aggref *call, BloomKeyForm form, List **key, List **options)
{
	bloom_split_arguments(get_tlist_exprs(call->args, false), form, key, options);
}
