/*
 * site.c
 *	  What the plan around a path expects of it.
 */
#include "postgres.h"

#include "compat.h"
#include "planner/expressions.h"
#include "planner/harmless.h"
#include "planner/path_tree.h"
#include "planner/site.h"

/* The share of its rows that the server expects to read of an IN or ALL subquery. */
#define IN_SUBQUERY_FRACTION 0.5

static bool
is_cte(const PlannerInfo *root)
{
	const PlannerInfo *parent = root->parent_root;

	return list_length(parent->cte_plan_ids) < list_length(parent->parse->cteList);
}

/* For the outermost query, a CTE, or a subquery in an expression. */
BloomSite
bloom_site_of_query(PlannerInfo *root)
{
	bool is_read_by_query = root->parent_root && root->parse->commandType == CMD_SELECT;
	BloomSite site = {
		.root = root,
		.host = root,
		.need = is_read_by_query ? BLOOM_NEED_LIKELY_ALL : BLOOM_NEED_ALL,
		.streams = true,
		.runs_once = root->parent_root == NULL || is_cte(root),
		.order_matters = root->parse->sortClause != NIL,
	};

	if (root->tuple_fraction > 0 &&
		(root->parent_root == NULL || root->tuple_fraction != IN_SUBQUERY_FRACTION))
		site.need = BLOOM_NEED_FIRST_ROWS;
	for (PlannerInfo *above = root->parent_root; above; above = above->parent_root)
	{
		if (above->plan_params != NIL || above->hasRecursion)
			site.runs_once = false;
		if (is_read_by_query && above->parse->limitCount && is_cte(root) &&
			above->parse->sortClause == NIL)
			site.need = BLOOM_NEED_FIRST_ROWS;
	}
	return site;
}

/* For an input that is read to its end before the first row comes out. */
static void
read_first(BloomSite *site)
{
	site->need = BLOOM_NEED_ALL;
	site->streams = site->order_matters = false;
}

static void
may_stop_early(BloomSite *site)
{
	site->need = Min(site->need, BLOOM_NEED_LIKELY_ALL);
}

static void
enter_join(BloomSite *site, const JoinPath *join, bool is_outer)
{
	site->order_matters = is_outer && bloom_owes_order(site, &join->path);
	if (bloom_join_reads_first(join, is_outer))
		read_first(site);
	else if (IsA(join, MergePath))
	{
		site->order_matters = true;
		may_stop_early(site);

		/* Even with no order to keep, it goes back to marks in its inner input. */
		if (!is_outer && ((const MergePath *) join)->path_mergeclauses == NIL)
			site->need = BLOOM_NEED_FIRST_ROWS;
	}
	else if (!is_outer)
	{
		site->runs_once = false;
		site->need = BLOOM_NEED_FIRST_ROWS;
	}
	else if (IsA(join, HashPath) && join->jointype != JOIN_LEFT &&
			 join->jointype != JOIN_ANTI && join->jointype != JOIN_FULL)
		may_stop_early(site);
}

static void
enter_subquery(BloomSite *site, const SubqueryScanPath *scan, List *conditions)
{
	PlannerInfo *root = scan->path.parent->subroot;
	ListCell *cell;

	site->root = root;
	if (!site->host_is_fixed)
		site->host = root;
	else if (root->init_plans != NIL)
		site->host = NULL;
	site->order_matters =
		bloom_owes_order(site, &scan->path) || root->parse->sortClause != NIL;

	if (!bloom_node_is_repeatable(&scan->path))
		return;
	foreach(cell, list_concat(bloom_conditions_at(&scan->path), conditions))
		site->conditions =
			list_concat(site->conditions,
						bloom_translate_to_subquery(list_make1(lfirst(cell)), scan));
}

static bool
is_hashed(const Path *path)
{
	return (IsA(path, AggPath) &&
			((const AggPath *) path)->aggstrategy == AGG_HASHED) ||
		   (IsA(path, SetOpPath) &&
			((const SetOpPath *) path)->strategy == SETOP_HASHED);
}

/* The site of the path's input with that number. */
BloomSite
bloom_site_of_input(const BloomSite *site, Path *path, int input)
{
	BloomSite below = *site;

	below.conditions = NIL;
	if (site->conditions && bloom_passes_all_rows(path) &&
		bloom_node_is_repeatable(path))
		below.conditions = site->conditions;

	switch (nodeTag(path))
	{
		case T_HashPath:
		case T_MergePath:
		case T_NestPath:
			enter_join(&below, (JoinPath *) path, input == 0);
			break;
		case T_SubqueryScanPath:
			enter_subquery(&below, (SubqueryScanPath *) path, site->conditions);
			break;

		case T_GatherMergePath:
		case T_GatherPath:
			below.under_gather = below.host_is_fixed = true;
			below.order_matters = IsA(path, GatherMergePath);
			break;

		case T_SortPath:
			read_first(&below);
			break;
		case T_UniquePath:
			if (((UniquePath *) path)->umethod != UNIQUE_PATH_NOOP)
				read_first(&below);
			break;
		case T_ModifyTablePath:
			if (((ModifyTablePath *) path)->returningLists == NIL)
				read_first(&below);
			break;
		case T_LimitPath:
			if (((LimitPath *) path)->limitCount)
				below.need = BLOOM_NEED_FIRST_ROWS;
			break;

		case T_AggPath:
			if (((AggPath *) path)->aggstrategy != AGG_SORTED)
				read_first(&below);
			below.order_matters = !is_hashed(path);
			break;
		case T_SetOpPath:
			if (is_hashed(path))
				read_first(&below);
			else
				may_stop_early(&below);
			below.order_matters = !is_hashed(path);
			break;
		case T_WindowAggPath:
			if (((WindowAggPath *) path)->winclause->partitionClause == NIL &&
				BLOOM_RUN_CONDITION((WindowAggPath *) path))
				below.need = BLOOM_NEED_FIRST_ROWS;
			below.order_matters = true;
			break;

		case T_AppendPath:
		case T_MergeAppendPath:
			below.order_matters = path->pathkeys != NIL;
			break;
		case T_GroupingSetsPath:
		case T_GroupPath:
		case T_IncrementalSortPath:
		case T_UpperUniquePath:
			below.order_matters = true;
			break;
		default:
			break;
	}
	return below;
}
