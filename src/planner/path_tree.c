/*
 * path_tree.c
 *	  Looking into a finished path, and changing a copy of it.
 *
 * Paths share their inputs, so none is changed in place.  A path of a kind that is not
 * listed here seems to have no inputs, and the rules leave it alone.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"

#include "compat.h"
#include "planner/node_paths.h"
#include "planner/path_tree.h"

/* Where a kind of path has its inputs. */
typedef struct Layout
{
	NodeTag tag;
	Size size;
	Size inputs[2]; /* offsets, or 0 */
	Size list;
} Layout;

#define ONE_INPUT(type) \
	{ \
		T_##type, sizeof(type), \
		{ \
			offsetof(type, subpath) \
		} \
	}
#define JOIN_INPUTS offsetof(JoinPath, outerjoinpath), offsetof(JoinPath, innerjoinpath)

static const Layout layouts[] = {
	ONE_INPUT(AggPath),
	ONE_INPUT(GatherMergePath),
	ONE_INPUT(GatherPath),
	ONE_INPUT(GroupingSetsPath),
	ONE_INPUT(GroupPath),
	ONE_INPUT(LimitPath),
	ONE_INPUT(LockRowsPath),
	ONE_INPUT(MaterialPath),
	ONE_INPUT(MemoizePath),
	ONE_INPUT(ModifyTablePath),
	ONE_INPUT(ProjectionPath),
	ONE_INPUT(ProjectSetPath),
	ONE_INPUT(SortPath),
	ONE_INPUT(SubqueryScanPath),
	ONE_INPUT(UniquePath),
	ONE_INPUT(UpperUniquePath),
	ONE_INPUT(WindowAggPath),
	{T_IncrementalSortPath, sizeof(IncrementalSortPath), {offsetof(SortPath, subpath)}},
	{T_HashPath, sizeof(HashPath), {JOIN_INPUTS}},
	{T_MergePath, sizeof(MergePath), {JOIN_INPUTS}},
	{T_NestPath, sizeof(NestPath), {JOIN_INPUTS}},
	{T_SetOpPath, sizeof(SetOpPath), {BLOOM_SETOP_INPUTS}},
	{T_AppendPath, sizeof(AppendPath), {0}, offsetof(AppendPath, subpaths)},
	{T_MergeAppendPath,
	 sizeof(MergeAppendPath),
	 {0},
	 offsetof(MergeAppendPath, subpaths)},
	{T_CustomPath, sizeof(BloomNodePath), {0}, offsetof(CustomPath, custom_paths)},
};

#define FIELD(type, path, offset) (*(type *) ((char *) (path) + (offset)))

static const Layout *
layout_of(const Path *path)
{
	if (IsA(path, CustomPath) && !bloom_is_node_on_one_input(path))
		return NULL;
	for (size_t i = 0; i < lengthof(layouts); i++)
	{
		if (layouts[i].tag == nodeTag(path))
			return &layouts[i];
	}
	return NULL;
}

/* A new list, with the outer input first. */
List *
bloom_inputs(Path *path)
{
	const Layout *layout = layout_of(path);
	List *inputs = NIL;

	if (layout && layout->list)
		return list_copy(FIELD(List *, path, layout->list));
	for (int i = 0; layout && i < 2 && layout->inputs[i]; i++)
		inputs = lappend(inputs, FIELD(Path *, path, layout->inputs[i]));
	return inputs;
}

static void
set_inputs(Path *path, List *inputs)
{
	const Layout *layout = layout_of(path);

	if (layout && layout->list)
		FIELD(List *, path, layout->list) = inputs;
	for (int i = 0; layout && i < 2 && layout->inputs[i]; i++)
		FIELD(Path *, path, layout->inputs[i]) = list_nth(inputs, i);
}

/* Makes the estimates follow the rows that the new inputs leave. */
static void
adjust_estimates(Path *path, List *old_inputs, List *new_inputs)
{
	double old_rows = 0;
	double new_rows = 0;
	Cost own_cost = path->total_cost;
	Cost input_cost = 0;
	double share;
	ListCell *before;
	ListCell *after;

	forboth(before, old_inputs, after, new_inputs)
	{
		old_rows += ((Path *) lfirst(before))->rows;
		new_rows += ((Path *) lfirst(after))->rows;
		own_cost -= ((Path *) lfirst(before))->total_cost;
		input_cost += ((Path *) lfirst(after))->total_cost;
		path->parallel_safe &= ((Path *) lfirst(after))->parallel_safe;
	}
	share = Min(new_rows / Max(old_rows, 1), 1);
	path->total_cost = Min(path->total_cost, input_cost + share * Max(own_cost, 0));
	path->startup_cost = Min(path->startup_cost, path->total_cost);

	if (!bloom_is_join(path) && !IsA(path, SetOpPath) && path->rows > 0)
		path->rows = clamp_row_est(share * path->rows);
	if (IsA(path, AggPath))
		((AggPath *) path)->numGroups =
			clamp_row_est(share * ((AggPath *) path)->numGroups);
	if (IsA(path, HashPath))
		((HashPath *) path)->inner_rows_total *=
			((Path *) lsecond(new_inputs))->rows /
			Max(((Path *) lsecond(old_inputs))->rows, 1);
}

static bool
are_same_paths(const List *a, const List *b)
{
	const ListCell *x;
	const ListCell *y;

	Assert(list_length(a) == list_length(b));
	forboth(x, a, y, b)
	{
		if (lfirst(x) != lfirst(y))
			return false;
	}
	return true;
}

/*
 * A hash join asks for an outer row first, if that is expected sooner than the hash
 * table. This decides which side is never read if the other is empty, and so must stay
 * as it was.
 */
static void
keep_first_side(JoinPath *join, List *old_inputs)
{
	Cost outer_startup = join->outerjoinpath->startup_cost;
	Path *inner = join->innerjoinpath;
	bool was_outer = ((Path *) linitial(old_inputs))->startup_cost <
					 ((Path *) lsecond(old_inputs))->total_cost;
	ProjectionPath *recosted;

	if (was_outer == (outer_startup < inner->total_cost))
		return;
	recosted = makeNode(ProjectionPath);
	recosted->path = *inner;
	NodeSetTag(recosted, T_ProjectionPath);
	recosted->path.pathtype = T_Result;
	recosted->path.parallel_aware = false;
	recosted->path.total_cost = was_outer ? outer_startup + 1 : outer_startup / 2;
	recosted->path.startup_cost = Min(inner->startup_cost, recosted->path.total_cost);
	recosted->subpath = IsA(inner, ProjectionPath) ? bloom_only_input(inner) : inner;
	join->innerjoinpath = &recosted->path;
}

/* Whether the path's order is just that of its first input. */
static bool
inherits_order(const Path *path)
{
	return !IsA(path, SortPath) && !IsA(path, MergePath) && !IsA(path, UniquePath) &&
		   !bloom_is_append(path);
}

/* A copy of the path with these inputs, or the path itself if they are its own. */
Path *
bloom_with_inputs(Path *path, List *inputs)
{
	const Layout *layout = layout_of(path);
	List *old_inputs = bloom_inputs(path);
	Path *copy;

	if (layout == NULL || are_same_paths(old_inputs, inputs))
		return path;

	copy = memcpy(palloc(layout->size), path, layout->size);
	set_inputs(copy, inputs);
	adjust_estimates(copy, old_inputs, inputs);
	if (IsA(copy, HashPath))
		keep_first_side((JoinPath *) copy, old_inputs);
	if (inherits_order(copy) && ((Path *) linitial(old_inputs))->pathkeys != NIL &&
		((Path *) linitial(inputs))->pathkeys == NIL)
		copy->pathkeys = NIL;

	/* The server cannot make a plan of one projection on another. */
	if (IsA(copy, ProjectionPath) && IsA(linitial(inputs), ProjectionPath))
		((ProjectionPath *) copy)->subpath = bloom_only_input(linitial(inputs));
	return copy;
}

static Size
size_of(const Path *path)
{
	if (layout_of(path))
		return layout_of(path)->size;
	return IsA(path, Path)			   ? sizeof(Path)
		   : IsA(path, IndexPath)	   ? sizeof(IndexPath)
		   : IsA(path, BitmapHeapPath) ? sizeof(BitmapHeapPath)
									   : 0;
}

/* A path that does in one process what all would do with a partial one, or NULL. */
Path *
bloom_serial_copy(Path *path)
{
	List *inputs = bloom_inputs(path);
	Path *copy;
	ListCell *cell;

	check_stack_depth();
	if (!bloom_is_partial(path))
		return path;
	if (size_of(path) == 0)
		return NULL;
	foreach(cell, inputs)
	{
		if ((lfirst(cell) = bloom_serial_copy(lfirst(cell))) == NULL)
			return NULL;
	}

	copy = memcpy(palloc(size_of(path)), path, size_of(path));
	set_inputs(copy, inputs);
	copy->rows = bloom_total_rows(path);
	copy->parallel_aware = false;
	copy->parallel_workers = 0;
	return copy;
}

/* The clauses of RestrictInfos, in a new list. */
List *
bloom_bare_clauses(List *restrictions)
{
	return list_concat(extract_actual_clauses(restrictions, false),
					   extract_actual_clauses(restrictions, true));
}

/* The conditions that the path's own node tests, in a new list. */
List *
bloom_conditions_at(const Path *path)
{
	if (bloom_is_table_scan(path) || bloom_is_stored_rows(path) ||
		IsA(path, SubqueryScanPath))
		return bloom_bare_clauses(path->parent->baserestrictinfo);
	if (bloom_is_join(path))
		return bloom_bare_clauses(((const JoinPath *) path)->joinrestrictinfo);
	if (IsA(path, AggPath))
		return list_copy(((const AggPath *) path)->qual);
	if (IsA(path, GroupPath))
		return list_copy(((const GroupPath *) path)->qual);
	if (IsA(path, WindowAggPath))
		return list_concat_copy(((const WindowAggPath *) path)->qual,
								BLOOM_RUN_CONDITION((const WindowAggPath *) path));
	return NIL;
}

/* All that the path's own node evaluates for its rows. */
List *
bloom_expressions_at(const Path *path)
{
	List *expressions = list_concat(bloom_conditions_at(path), path->pathtarget->exprs);

	if (path->param_info)
		expressions =
			list_concat(expressions, bloom_bare_clauses(path->param_info->ppi_clauses));
	if (IsA(path, WindowAggPath))
	{
		WindowClause *window = ((const WindowAggPath *) path)->winclause;

		expressions =
			lappend(lappend(expressions, window->startOffset), window->endOffset);
	}
	if (IsA(path, UniquePath))
		expressions = list_concat(expressions, ((const UniquePath *) path)->uniq_exprs);
	return expressions;
}

/* Whether the join hashes or sorts all of that input before it returns a row. */
bool
bloom_join_reads_first(const JoinPath *join, bool is_outer)
{
	const MergePath *merge = (const MergePath *) join;

	if (!IsA(join, MergePath))
		return IsA(join, HashPath) && !is_outer;
	return is_outer
			   ? merge->outersortkeys != NIL && BLOOM_OUTER_PRESORTED_KEYS(merge) == 0
			   : merge->innersortkeys != NIL;
}

/*
 * Lets the path's subqueries be part of several plans, by clearing their lists of
 * partitions.  The server would renumber such a list once for each plan, and then uses
 * it only to name columns in EXPLAIN.
 */
void
bloom_share_subqueries(Path *path)
{
	ListCell *cell;

	check_stack_depth();
	if (IsA(path, SubqueryScanPath))
	{
		Assert(path->parent->subroot->init_plans == NIL);
		path->parent->subroot->append_rel_list = NIL;
	}
	foreach(cell, bloom_inputs(path))
		bloom_share_subqueries(lfirst(cell));
}
