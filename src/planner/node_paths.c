/*
 * node_paths.c
 *	  Paths for the nodes that use a statement's filter.
 *
 * Such a node either scans a table, or passes on rows of its inputs as they are.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"

#include "planner/node_paths.h"
#include "planner/planning.h"

static Plan *
create_node_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *custom, List *tlist,
				 List *clauses, List *inputs)
{
	BloomNodePath *path = (BloomNodePath *) custom;
	CustomScan *plan = makeNode(CustomScan);

	plan->scan.plan.targetlist = tlist;
	plan->flags = custom->flags;
	plan->custom_private = custom->custom_private;
	plan->custom_exprs = path->expressions;
	plan->methods = path->methods;
	if (inputs == NIL)
	{
		plan->scan.scanrelid = rel->relid;
		plan->scan.plan.qual = extract_actual_clauses(clauses, false);
		return &plan->scan.plan;
	}

	outerPlan(plan) = linitial(inputs);
	if (list_length(inputs) > 1)
		innerPlan(plan) = lsecond(inputs);
	plan->custom_scan_tlist = copyObject(tlist);
	bloom_finish_later(plan);
	return &plan->scan.plan;
}

static const CustomPathMethods path_methods = {
	.CustomName = "BloomNode",
	.PlanCustomPath = create_node_plan,
};

static CustomPath *
node_path(const Path *like, const CustomScanMethods *methods, List *settings,
		  List *expressions)
{
	BloomNodePath *path = palloc0(sizeof(BloomNodePath));

	Assert(like->param_info == NULL);
	path->custom.path = *like;
	NodeSetTag(path, T_CustomPath);
	path->custom.path.pathtype = T_CustomScan;
	path->custom.custom_private = settings;
	path->custom.methods = &path_methods;
	path->methods = methods;
	path->expressions = expressions;
	return &path->custom;
}

/* A path with the Seq Scan's table, columns and estimates. */
Path *
bloom_scan_node_path(const Path *seq_scan, const CustomScanMethods *methods,
					 List *settings, List *expressions)
{
	CustomPath *path = node_path(seq_scan, methods, settings, expressions);

	Assert(seq_scan->pathtype == T_SeqScan);
	path->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	return &path->path;
}

/* An Append with the columns and estimates of another path. */
Path *
bloom_append_path(const Path *like, List *inputs)
{
	AppendPath *append = makeNode(AppendPath);

	append->path = *like;
	NodeSetTag(append, T_AppendPath);
	append->path.pathtype = T_Append;
	append->subpaths = inputs;
	append->first_partial_path = like->parallel_aware ? 0 : list_length(inputs);
	append->limit_tuples = -1;
	return &append->path;
}

/* The target with NULL for each column that stands for a row of any partition. */
static PathTarget *
without_row_identities(PathTarget *target)
{
	PathTarget *copy = target;

	for (int i = 0; i < list_length(target->exprs); i++)
	{
		Var *column = list_nth(target->exprs, i);

		if (!IsA(column, Var) || column->varno != ROWID_VAR)
			continue;
		if (copy == target)
			copy = copy_pathtarget(target);
		lfirst(list_nth_cell(copy->exprs, i)) =
			makeNullConst(column->vartype, column->vartypmod, column->varcollid);
	}
	return copy;
}

/* A path with the columns and estimates of another.  The inputs have such columns. */
Path *
bloom_passing_node_path(const Path *like, List *inputs,
						const CustomScanMethods *methods, List *settings,
						List *expressions)
{
	CustomPath *path = node_path(like, methods, settings, expressions);

	path->custom_paths = inputs;

	/* The server would test the relation's one-time conditions here once more. */
	if (extract_actual_clauses(like->parent->baserestrictinfo, true) != NIL)
	{
		path->path.parent = makeNode(RelOptInfo);
		*path->path.parent = *like->parent;
		path->path.parent->baserestrictinfo = NIL;
	}

	path->path.pathtarget = without_row_identities(like->pathtarget);
	if (path->path.pathtarget == like->pathtarget)
		return &path->path;

	/* A custom scan may not name them.  The server later removes this Append. */
	return bloom_append_path(like, list_make1(path));
}

bool
bloom_is_node_on_one_input(const Path *path)
{
	const CustomPath *custom = (const CustomPath *) path;

	return IsA(path, CustomPath) && custom->methods == &path_methods &&
		   list_length(custom->custom_paths) == 1;
}

void
bloom_finish_later(CustomScan *plan)
{
	if (bloom_planning)
		bloom_planning->passing_plans = lappend(bloom_planning->passing_plans, plan);
}

/*
 * Points the columns of finished plans at their outer inputs.  EXPLAIN can describe
 * some expressions, such as window functions, only at the node that computes them.
 */
void
bloom_finish_node_plans(List *plans)
{
	ListCell *plan;
	ListCell *cell;

	foreach(plan, plans)
	{
		foreach(cell, lfirst_node(CustomScan, plan)->custom_scan_tlist)
		{
			TargetEntry *entry = lfirst(cell);

			entry->expr = (Expr *) makeVarFromTargetEntry(OUTER_VAR, entry);
		}
	}
}
