/*
 * rule_index.c
 *	  The index rule: bloom_filter indexes say which tables need not be read.
 *
 * The keys come from the small side of a join, or are named in a scan's conditions. The
 * rule makes a serial plan for the case that few of them are found, and a
 * BloomIndexChoice between that and the plan of the other rules.  The choice stands
 * above any Gather, so that no worker starts in vain.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/pathnode.h"

#include "planner/harmless.h"
#include "planner/named_keys.h"
#include "planner/node_paths.h"
#include "planner/path_tree.h"
#include "planner/planning.h"
#include "planner/rules.h"

/*
 * Even with little to gain, the index plan may cost this share of scanning its tables.
 */
#define MIN_SHARE 0.01

/* Whether the path's own node can be in two plans, of which one runs. */
static bool
may_be_doubled(Path *path)
{
	return bloom_node_is_repeatable(path) &&
		   (bloom_passes_all_rows(path) || bloom_is_append(path) ||
			bloom_is_join(path) || IsA(path, AggPath) || IsA(path, GroupPath) ||
			IsA(path, UpperUniquePath));
}

/*
 * Gives BloomIndexScans to a table or to its partitions.  One search serves them all,
 * so they must have the same values.
 */
static Path *
with_named_keys(const BloomSite *site, Path *path, BloomIndexUse *use, List **values)
{
	List *inputs = bloom_inputs(path);
	ListCell *cell;

	check_stack_depth();
	if (bloom_is_table_scan(path) && path->param_info == NULL)
	{
		BloomIndexUse after = *use;
		BloomNodePath *scan =
			(BloomNodePath *) bloom_scan_for_named_keys(site, path, &after);
		List *own = scan ? list_make2(linitial(scan->expressions),
									  linitial(scan->custom.custom_private))
						 : NIL;

		if (scan == NULL || (*values != NIL && !equal(*values, own)))
			return path;
		*values = own;
		*use = after;
		return &scan->custom.path;
	}

	foreach(cell, bloom_is_append(path) ? inputs : NIL)
	{
		BloomSite below = bloom_site_of_input(site, path, foreach_current_index(cell));

		lfirst(cell) = with_named_keys(&below, lfirst(cell), use, values);
	}
	return bloom_with_inputs(path, inputs);
}

/*
 * Whether no part of the path has a subquery, or anything else that only one plan can.
 */
static bool
is_plain_reading(Path *path)
{
	ListCell *cell;

	check_stack_depth();
	foreach(cell, bloom_inputs(path))
	{
		if (!is_plain_reading(lfirst(cell)))
			return false;
	}
	return bloom_is_table_scan(path) ? bloom_node_is_repeatable(path)
									 : may_be_doubled(path);
}

static BloomIndexPlan *
plan_here(const BloomSite *site, Path *path, bool is_below_join)
{
	BloomIndexPlan *plan;
	List *values = NIL;

	if (bloom_is_join(path))
		return bloom_match_with_index(site, path);
	if (!(bloom_is_table_scan(path) || bloom_is_append(path)) ||
		!is_plain_reading(path))
		return NULL;

	plan = palloc0(sizeof(BloomIndexPlan));
	plan->use = bloom_begin_index_use(site, NIL, true);
	plan->path = with_named_keys(site, path, plan->use, &values);
	if (plan->use->tables == 0)
		return NULL;

	/*
	 * The choice computes the values first, though the scans might never have started.
	 */
	if ((is_below_join || site->root->hasPseudoConstantQuals) &&
		!bloom_is_harmless(linitial(values)))
		return NULL;
	return plan;
}

/* Tries the path, and then what is below it. */
static BloomIndexPlan *
plan_anywhere(const BloomSite *site, Path *path, bool is_below_join)
{
	BloomIndexPlan *plan =
		path->param_info ? NULL : plan_here(site, path, is_below_join);
	List *inputs = bloom_inputs(path);
	ListCell *cell;

	check_stack_depth();
	if (plan || path->param_info || !may_be_doubled(path) || bloom_is_append(path))
		return plan;

	foreach(cell, inputs)
	{
		int i = foreach_current_index(cell);
		BloomSite below = bloom_site_of_input(site, path, i);

		if (bloom_is_join(path) && !bloom_path_is_harmless(list_nth(inputs, !i)))
			continue;
		if ((plan = plan_anywhere(&below, lfirst(cell),
								  is_below_join || bloom_is_join(path))) != NULL)
		{
			lfirst(cell) = plan->path;
			plan->path = bloom_with_inputs(path, inputs);
			return plan;
		}
	}
	return NULL;
}

static BloomIndexPlan *
plan_without_workers(const BloomSite *site, Path *gather)
{
	Path *serial = bloom_serial_copy(bloom_only_input(gather));
	BloomSite inside = *site;
	BloomIndexPlan *plan;

	inside.host_is_fixed = true;
	inside.order_matters = IsA(gather, GatherMergePath);
	plan = serial && bloom_node_is_repeatable(gather)
			   ? plan_anywhere(&inside, serial, false)
			   : NULL;
	if (plan && !equal(plan->path->pathtarget->exprs, gather->pathtarget->exprs))
		plan->path = &create_projection_path(site->root, gather->parent, plan->path,
											 gather->pathtarget)
						  ->path;
	return plan;
}

/* The rows that the path reads if no access spares it a scan. */
static double
rows_read(Path *path)
{
	double rows = 0;
	ListCell *cell;

	foreach(cell, bloom_inputs(path))
		rows += rows_read(lfirst(cell));
	if (rows > 0)
		return rows;
	return (path->pathtype == T_SeqScan || IsA(path, CustomPath)) &&
				   path->parent->rtekind == RTE_RELATION
			   ? path->parent->tuples
			   : path->rows;
}

/* The share of its indexed tables that the plan can scan and still beat the other. */
static double
affordable_share(const BloomSite *site, const BloomIndexPlan *plan, const Path *plain)
{
	double all_rows = rows_read(plan->path);
	int processes =
		site->root->glob->parallelModeOK ? 1 + max_parallel_workers_per_gather : 1;
	double share = 1 - (all_rows - all_rows / processes) / Max(plan->use->rows, 1);

	/* The server's plan may read little of them, by an index on another column. */
	return Min(Max(share, MIN_SHARE),
			   (plain->total_cost + 1) / Max(plan->use->pages, 1));
}

static bool
has_only_seq_scans(Path *path)
{
	ListCell *cell;

	foreach(cell, bloom_is_append(path) ? bloom_inputs(path) : NIL)
	{
		if (!has_only_seq_scans(lfirst(cell)))
			return false;
	}
	return bloom_is_append(path) || path->pathtype == T_SeqScan;
}

Path *
bloom_rule_index(const BloomSite *site, Path *path)
{
	BloomSite inside = *site;
	BloomIndexPlan *plan;

	/*
	 * A cursor can go back in a scan, and update its current row, but not in a choice.
	 */
	if (site->under_gather ||
		(!bloom_is_join(path) && (site->has_searched || bloom_planning->is_cursor)))
		return NULL;

	/* Seq Scans need no choice, and the first rows of an index scan come at once. */
	if (bloom_is_gather(path))
		plan = plan_without_workers(site, path);
	else if (has_only_seq_scans(path) || site->need == BLOOM_NEED_FIRST_ROWS)
		return NULL;
	else
		plan = plan_here(site, path, false);
	if (plan == NULL)
		return NULL;

	bloom_share_subqueries(path);
	inside.host_is_fixed = true;
	inside.has_searched |= plan->keys.reading == NULL;
	return bloom_index_choice_path(site, plan, bloom_apply_filter_rules(&inside, path),
								   affordable_share(site, plan, path));
}

Path *
bloom_rule_index_in_place(const BloomSite *site, Path *path)
{
	return path->pathtype == T_SeqScan
			   ? bloom_scan_for_named_keys(site, path,
										   bloom_begin_index_use(site, NIL, false))
			   : NULL;
}
