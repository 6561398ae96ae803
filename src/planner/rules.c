/*
 * rules.c
 *	  Trying the rules on the path that the server has chosen.
 *
 * They come last, so the server's search costs no more than it did, and its plan is
 * there to fall back on.  The planner/README says how the parts fit together.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/pathnode.h"
#include "optimizer/planner.h"

#include "planner/harmless.h"
#include "planner/index_match.h"
#include "planner/path_tree.h"
#include "planner/planning.h"
#include "planner/prune_paths.h"
#include "planner/rules.h"
#include "planner/scan_paths.h"

static bool
is_cheap(const Path *path)
{
	return path->total_cost < BLOOM_MIN_COST && !bloom_always();
}

/* Applies every rule but the index rule's choice. */
Path *
bloom_apply_filter_rules(const BloomSite *site, Path *path)
{
	Path *changed;
	Path *matched;

	if (!bloom_planning->is_late && ((changed = bloom_rule_repeats(site, path)) ||
									 (changed = bloom_rule_firsts(site, path))))
		return changed;
	if ((changed = bloom_rule_match(site, path)) ||
		(changed = bloom_null_search(site, path)))
		return changed;

	matched = bloom_rule_match_in_place(site, path);
	changed = bloom_apply_rules_below(site, matched ? matched : path);
	if (matched || changed == path)
		return changed;

	/* A filter further down may have made one side small. */
	matched = bloom_rule_match_in_place(site, changed);
	return matched ? matched : changed;
}

static Path *
apply_rules(const BloomSite *site, Path *path)
{
	Path *changed;

	check_stack_depth();
	if (path->param_info)
		return path;
	if (!bloom_planning->has_index)
		return is_cheap(path) ? path : bloom_apply_filter_rules(site, path);

	/* An index spares even a small table its scan. */
	if ((changed = bloom_rule_index_in_place(site, path)))
		return changed;
	if (is_cheap(path))
		return bloom_apply_rules_below(site, path);
	changed = bloom_rule_index(site, path);
	return changed ? changed : bloom_apply_filter_rules(site, path);
}

/* Returns the path with the rules applied to its inputs. */
Path *
bloom_apply_rules_below(const BloomSite *site, Path *path)
{
	List *inputs = bloom_inputs(path);
	ListCell *cell;

	foreach(cell, inputs)
	{
		BloomSite below = bloom_site_of_input(site, path, foreach_current_index(cell));

		lfirst(cell) = apply_rules(&below, lfirst(cell));
	}
	return bloom_with_inputs(path, inputs);
}

static void
apply_to_best_path(PlannerInfo *root, RelOptInfo *final)
{
	BloomSite site;
	Path *best;
	Path *changed;

	if (bloom_planning->has_index)
		bloom_find_listed_rows(root);
	set_cheapest(final);
	best = get_cheapest_fractional_path(
		final, limit_needed(root->parse) ? 0 : root->tuple_fraction);
	site = bloom_site_of_query(root);
	changed = apply_rules(&site, best);
	if (changed != best)
	{
		final->pathlist = list_make1(changed);
		final->partial_pathlist = NIL;
	}
}

static void
apply_late(PlannerInfo *root, RelOptInfo *final)
{
	BloomPlanning late = {.has_index = true, .is_late = true};

	bloom_planning = &late;
	PG_TRY();
	{
		apply_to_best_path(root, final);
	}
	PG_FINALLY();
	{
		bloom_planning = NULL;
	}
	PG_END_TRY();
}

/* Gets the final relation of each query. */
void
bloom_apply_rules(PlannerInfo *root, RelOptInfo *final)
{
	bool has_index;

	/* A subquery in FROM has its turn when the query above it has chosen a path. */
	if (root->parent_root && root->parent_root->simple_rel_array)
		return;

	/* Short queries leave here.  The list starts with its cheapest path. */
	has_index = bloom_query_has_index(root);
	if (!has_index && (bloom_planning == NULL || is_cheap(linitial(final->pathlist))))
		return;
	if (bloom_changes_claimed_table(root))
		return;

	if (bloom_planning == NULL)
		apply_late(root, final);
	else
	{
		bloom_planning->has_index = has_index;
		apply_to_best_path(root, final);
	}
}
