/*
 * rule_firsts.c
 *	  The firsts rule: a row whose key is unique skips the sort or the hash table.
 *
 * One scan gives the server's own node the rows whose key may repeat.  Another scan
 * returns the rest as they are.
 */
#include "postgres.h"

#include "optimizer/pathnode.h"

#include "planner/count_distinct.h"
#include "planner/expressions.h"
#include "planner/lone_rows.h"
#include "planner/node_paths.h"
#include "planner/path_tree.h"
#include "planner/rereading.h"
#include "planner/rules.h"
#include "planner/statement_filters.h"

/* The rows that are grouped, from before they are sorted or workers group them. */
static Path *
ungrouped_rows(Path *grouping)
{
	Path *path = bloom_only_input(grouping);

	while ((bloom_passes_all_rows(path) && !IsA(path, ProjectionPath)) ||
		   (bloom_is_partial(path) &&
			(IsA(path, AggPath) || IsA(path, GroupPath) || IsA(path, UpperUniquePath))))
		path = bloom_only_input(path);
	return path;
}

static Path *
firsts_in_groups(const BloomSite *site, Path *path)
{
	BloomKeyed keyed = bloom_group_key(site, path);
	PathTarget *target = bloom_lone_row_target(path);
	BloomPruneRequest request;
	BloomKeyed input;
	BloomKeyed lone;
	Path *repeated;
	Path *unique;
	Path like = *path;

	if (target == NULL || !bloom_key_step(&keyed, bloom_only_input(path), 0, &input))
		return NULL;

	lone = input;
	lone.site.order_matters = false;
	lone.path = ungrouped_rows(path);
	lone.path = bloom_reread(site->root, lone.path, lone.path->pathtarget, 0);
	if (lone.path == NULL || !bloom_is_computable(target->exprs, lone.path) ||
		!bloom_add_repeats_filter(&input, true, &request))
		return NULL;
	repeated = bloom_with_inputs(path, list_make1(bloom_prune(&input, &request)));

	/* Most rows go this way, and passing them from workers would cost more. */
	request.keeps = BLOOM_KEEP_ABSENT;
	request.share = 1 - request.share;
	request.may_reread = false;
	unique = bloom_prune(&lone, &request);
	unique = &create_projection_path(site->root, unique->parent, unique, target)->path;

	like.pathkeys = NIL;
	like.parallel_safe &= site->under_gather;
	like.startup_cost = repeated->startup_cost;
	like.total_cost = repeated->total_cost + unique->total_cost;
	return bloom_choice_path(site, &request,
							 bloom_append_path(&like, list_make2(repeated, unique)),
							 path, false);
}

Path *
bloom_rule_firsts(const BloomSite *site, Path *path)
{
	if (bloom_is_partial(path))
		return NULL;
	if (IsA(path, AggPath) && ((AggPath *) path)->aggstrategy == AGG_PLAIN)
		return bloom_count_distinct(site, (AggPath *) path);
	if (bloom_owes_order(site, path) ||
		!(IsA(path, AggPath) || IsA(path, GroupPath) || IsA(path, UpperUniquePath) ||
		  IsA(path, WindowAggPath)))
		return NULL;
	return firsts_in_groups(site, path);
}
