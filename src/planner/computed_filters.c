/*
 * computed_filters.c
 *	  Keeps plans from copying the filters of a subquery for each row.
 *
 * The planner takes a filter for a value of 32 bytes.  That is true of a stored one,
 * which travels as a TOAST pointer.  One that a subquery, a CTE or a function has
 * computed can have many megabytes.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "utils/memutils.h"

#include "executor/hold_node.h"
#include "executor/probe_clause.h"
#include "functions/io.h"
#include "planner/computed_filters.h"
#include "planner/custom_path.h"

static bool
is_computed_filter(PlannerInfo *root, const Node *node)
{
	const Var *column = (const Var *) node;

	return IsA(node, Var) && bloom_is_filter_type(column->vartype) &&
		   column->varno > 0 &&
		   root->simple_rte_array[column->varno]->rtekind != RTE_RELATION;
}

static bool
has_computed_filter(PlannerInfo *root, List *expressions)
{
	ListCell *cell;

	foreach(cell, expressions)
	{
		if (is_computed_filter(root, lfirst(cell)))
			return true;
	}
	return false;
}

/*
 * Tells the planner that the relation's filters do not fit in work_mem, so that it
 * avoids plans that sort them or write them to disk.
 */
static void
widen_filters(PlannerInfo *root, RelOptInfo *rel)
{
	int width =
		(int) Min(1.5 * work_mem * 1024 / rel->rows, (double) MaxAllocSize / 64);
	ListCell *cell;

	foreach(cell, rel->reltarget->exprs)
	{
		Var *column = lfirst(cell);
		int32 *known;

		if (!is_computed_filter(root, lfirst(cell)) ||
			column->varno != (int) rel->relid)
			continue;
		known = &rel->attr_widths[column->varattno - rel->min_attr];
		rel->reltarget->width += Max(width - *known, 0);
		*known = Max(width, *known);
	}
}

/*
 * Keeps the filters out of the keys of a Memoize node, which would hash a whole filter
 * for each row.  It would also keep a pointer to one that BloomHold has freed.
 */
static void
forbid_memoize(PlannerInfo *root, RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, rel->joininfo)
	{
		RestrictInfo *condition = lfirst(cell);

		if (is_opclause(condition->clause) &&
			has_computed_filter(root, ((OpExpr *) condition->clause)->args))
			condition->left_hasheqoperator = condition->right_hasheqoperator =
				InvalidOid;
	}
}

static Plan *
create_hold_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist,
				 List *clauses, List *inputs)
{
	return &bloom_plan_above(inputs, tlist, &bloom_hold_methods)->scan.plan;
}

/* The same for hold_cte(), with the scan's conditions moved up. */
static Plan *
create_cte_hold_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist,
					 List *clauses, List *inputs)
{
	Plan *scan = linitial(inputs);
	CustomScan *plan;

	/* A Result tests the conditions that use no column.  This node gets its own. */
	if (IsA(scan, Result))
	{
		outerPlan(scan)->targetlist = scan->targetlist;
		scan = outerPlan(scan);
	}
	Assert(IsA(scan, CteScan));

	plan = bloom_plan_above(list_make1(scan), tlist, &bloom_hold_methods);
	plan->scan.plan.qual = scan->qual;
	plan->custom_private = path->custom_private;
	scan->qual = NIL;
	return &plan->scan.plan;
}

static const CustomPathMethods path_methods = {
	.CustomName = BLOOM_HOLD_NAME,
	.PlanCustomPath = create_hold_plan,
};

static const CustomPathMethods cte_path_methods = {
	.CustomName = BLOOM_HOLD_NAME,
	.PlanCustomPath = create_cte_hold_plan,
};

static bool
has_other_use(Node *node, Var *filter)
{
	BloomKeyForm form;
	List *arguments = node ? bloom_probe_arguments(node, &form) : NIL;

	if (node == NULL)
		return false;
	if (IsA(node, Var))
		return ((Var *) node)->varno == filter->varno &&
			   (((Var *) node)->varattno == filter->varattno ||
				((Var *) node)->varattno == 0);
	if (arguments != NIL && IsA(linitial(arguments), Var))
		node = (Node *) list_copy_tail(arguments, 1);
	return expression_tree_walker(node, has_other_use, filter);
}

/* Whether the query is sure to do nothing with a filter but probe it. */
static bool
is_only_probed(PlannerInfo *root, RelOptInfo *rel, Var *filter)
{
	return rel->reloptkind == RELOPT_BASEREL &&
		   root->parse->commandType == CMD_SELECT && root->rowMarks == NIL &&
		   !root->hasLateralRTEs && root->placeholder_list == NIL &&
		   !query_tree_walker(root->parse, has_other_use, filter,
							  QTW_IGNORE_RANGE_TABLE | QTW_IGNORE_CTE_SUBQUERIES);
}

/*
 * Puts a BloomHold above the scan of a CTE.  No worker ever reads a CTE, so rows can
 * carry a pointer in place of a filter.  The scan's conditions move above the held
 * rows, since a subquery may test them again with other parameters.  Returns whether
 * any filter is passed as a pointer.
 */
static bool
hold_cte(PlannerInfo *root, RelOptInfo *rel)
{
	Path *scan = linitial(rel->pathlist);
	List *conditions = extract_actual_clauses(rel->baserestrictinfo, false);
	List *columns = pull_var_clause((Node *) conditions, PVC_INCLUDE_PLACEHOLDERS);
	List *by_pointer = NIL;
	CustomPath *hold;
	ListCell *cell;

	if (scan->pathtype != T_CteScan || scan->param_info)
		return false;
	Assert(!rel->consider_parallel);

	foreach(cell, rel->reltarget->exprs)
	{
		if (is_computed_filter(root, lfirst(cell)) &&
			bms_membership(root->all_baserels) == BMS_MULTIPLE &&
			is_only_probed(root, rel, lfirst(cell)))
			by_pointer = lappend_int(by_pointer, foreach_current_index(cell) + 1);
	}
	if (by_pointer == NIL &&
		(root->parent_root == NULL || !has_computed_filter(root, columns)))
		return false;

	hold = bloom_path_above(scan, &cte_path_methods);
	hold->custom_private = by_pointer;
	scan->pathtarget = copy_pathtarget(scan->pathtarget);
	add_new_columns_to_pathtarget(scan->pathtarget, columns);
	linitial(rel->pathlist) = hold;
	return by_pointer != NIL;
}

/* For a relation that is not a table. */
void
bloom_mind_computed_filters(PlannerInfo *root, RelOptInfo *rel)
{
	forbid_memoize(root, rel);
	if (rel->rtekind != RTE_CTE || !hold_cte(root, rel))
		widen_filters(root, rel);
}

/* These return the same rows each time, so holding them changes only the speed. */
static bool
rereads_stored_rows(const Path *path)
{
	return path->param_info == NULL &&
		   (path->pathtype == T_Material ||
			((path->pathtype == T_CteScan || path->pathtype == T_FunctionScan) &&
			 !contain_volatile_functions((Node *) path->parent->baserestrictinfo)));
}

static void
hold_in_loops(List *paths, RelOptInfo *inner)
{
	ListCell *cell;

	foreach(cell, paths)
	{
		JoinPath *loop = lfirst(cell);

		if (IsA(loop, NestPath) && loop->innerjoinpath->parent == inner &&
			rereads_stored_rows(loop->innerjoinpath))
			loop->innerjoinpath =
				&bloom_path_above(loop->innerjoinpath, &path_methods)->path;
	}
}

void
bloom_hold_inner_filters(PlannerInfo *root, RelOptInfo *join, RelOptInfo *inner)
{
	if (!has_computed_filter(root, inner->reltarget->exprs))
		return;
	hold_in_loops(join->pathlist, inner);
	hold_in_loops(join->partial_pathlist, inner);
}
