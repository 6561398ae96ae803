/*
 * rereading.c
 *	  A second way to read the rows of a path.
 *
 * This works where the rows come straight from tables, and all that is evaluated for
 * them is repeatable.  The new path has no order, and scans its tables sequentially
 * unless an index leaves few of their rows.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/tlist.h"

#include "executor/probe_clause.h"
#include "planner/expressions.h"
#include "planner/harmless.h"
#include "planner/path_tree.h"
#include "planner/planning.h"
#include "planner/rereading.h"

/* An index scan stays if it costs less than this share of a sequential scan. */
#define MAX_INDEX_COST_SHARE 0.5

static Path *
reread_table(PlannerInfo *root, Path *scan, PathTarget *target, int workers)
{
	Path *seq_scan = create_seqscan_path(root, scan->parent, NULL, workers);

	/* An index may also keep a condition away from rows that it would fail on. */
	if (scan->pathtype == T_SeqScan ||
		(enable_seqscan &&
		 scan->total_cost >= MAX_INDEX_COST_SHARE * seq_scan->total_cost &&
		 bloom_is_harmless((Node *) bloom_conditions_at(scan))))
	{
		seq_scan->pathtarget = target;
		return seq_scan;
	}
	if (bloom_is_partial(scan) != (workers > 0))
		return NULL;
	return &create_projection_path(root, scan->parent, scan, target)->path;
}

static Path *
reread_append(PlannerInfo *root, Path *append, PathTarget *target, int workers)
{
	List *branches = NIL;
	Path *path;
	ListCell *cell;

	foreach(cell, bloom_inputs(append))
	{
		Path *branch = lfirst(cell);
		PathTarget *own = copy_pathtarget(target);

		own->exprs = bloom_translate(target->exprs, append->pathtarget->exprs,
									 branch->pathtarget->exprs);
		Assert(list_length(own->exprs) == list_length(target->exprs));
		branch = bloom_reread(root, branch, own, workers);
		if (branch == NULL)
			return NULL;
		branches = lappend(branches, branch);
	}
	if (branches == NIL)
		return NULL;

	path = &create_append_path(root, append->parent, workers > 0 ? NIL : branches,
							   workers > 0 ? branches : NIL, NIL, NULL, workers,
							   workers > 0 && enable_parallel_append, -1)
				->path;
	path->pathtarget = target;
	path->pathkeys = NIL;
	return path;
}

static Path *
reread_subquery(SubqueryScanPath *scan, PathTarget *target, int workers)
{
	PlannerInfo *root = scan->path.parent->subroot;
	SubqueryScanPath *copy = makeNode(SubqueryScanPath);

	*copy = *scan;
	copy->subpath =
		bloom_reread(root, scan->subpath, scan->subpath->pathtarget, workers);
	if (copy->subpath == NULL || root->init_plans != NIL ||
		root->parse->sortClause != NIL)
		return NULL;

	copy->path.pathtarget = target;
	copy->path.pathkeys = NIL;
	copy->path.parallel_workers = workers;
	copy->path.parallel_safe = copy->subpath->parallel_safe;
	copy->path.rows *= copy->subpath->rows / scan->subpath->rows;
	copy->path.startup_cost = copy->subpath->startup_cost;
	copy->path.total_cost = copy->subpath->total_cost;
	return &copy->path;
}

/*
 * A path that computes the target for the same rows, or NULL.  It is a partial one
 * unless "workers" is 0.
 */
Path *
bloom_reread(PlannerInfo *root, Path *path, PathTarget *target, int workers)
{
	check_stack_depth();
	if (path->param_info || !bloom_node_is_repeatable(path) ||
		!bloom_is_repeatable((Node *) target->exprs) ||
		!bloom_is_computable(target->exprs, path))
		return NULL;
	if (bloom_passes_all_rows(path))
		return bloom_reread(root, bloom_only_input(path), target, workers);

	if (workers > 0 && !(path->parent->consider_parallel &&
						 is_parallel_safe(root, (Node *) target->exprs)))
		return NULL;
	if (bloom_is_table_scan(path))
		return reread_table(root, path, target, workers);
	if (bloom_is_stored_rows(path) && workers == 0)
		return &create_projection_path(root, path->parent, path, target)->path;
	if (bloom_is_append(path))
		return reread_append(root, path, target, workers);
	if (IsA(path, SubqueryScanPath))
		return reread_subquery((SubqueryScanPath *) path, target, workers);
	return NULL;
}

/* Adds up the pages of the path's tables, and returns the largest of them. */
static RelOptInfo *
largest_table(Path *path, double *pages)
{
	RelOptInfo *largest = NULL;
	ListCell *cell;

	if (bloom_is_table_scan(path) || bloom_is_stored_rows(path))
	{
		*pages += path->parent->pages;
		return path->parent;
	}
	foreach(cell, bloom_inputs(path))
	{
		RelOptInfo *table = largest_table(lfirst(cell), pages);

		if (largest == NULL || table->pages > largest->pages)
			largest = table;
	}
	Assert(largest != NULL);
	return largest;
}

/*
 * A Gather runs the subqueries that its input uses, even if no row would come to them.
 */
static bool
uses_subquery(Path *path)
{
	ListCell *cell;

	foreach(cell, bloom_inputs(path))
	{
		if (uses_subquery(lfirst(cell)))
			return true;
	}
	return pull_paramids((Expr *) bloom_expressions_at(path)) != NULL;
}

/* How many workers to plan for a result of bloom_reread(), by the server's settings. */
int
bloom_workers_for(PlannerInfo *root, Path *serial)
{
	double pages = 0;
	RelOptInfo *table = largest_table(serial, &pages);

	/*
	 * Our scans are so fast that workers need more rows than usual to earn their start.
	 */
	if (!root->glob->parallelModeOK || serial->total_cost < 30 * parallel_setup_cost)
		return 0;
	if (uses_subquery(serial) && !bloom_planning->is_without_not_in)
		return 0;
	return compute_parallel_worker(table, pages, -1, max_parallel_workers_per_gather);
}

Path *
bloom_gather(PlannerInfo *root, Path *partial)
{
	double rows = bloom_total_rows(partial);

	return &create_gather_path(root, partial->parent, partial, partial->pathtarget,
							   NULL, &rows)
				->path;
}
