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

#include "planner/path_tree.h"
#include "planner/planning.h"
#include "planner/prune_paths.h"
#include "planner/rules.h"

static Path *
apply_rules(const BloomSite *site, Path *path)
{
	Path *changed;
	Path *matched;

	check_stack_depth();
	if (path->param_info || (path->total_cost < BLOOM_MIN_COST && !bloom_always()))
		return path;

	if ((changed = bloom_rule_repeats(site, path)) ||
		(changed = bloom_rule_firsts(site, path)) ||
		(changed = bloom_rule_match(site, path)) ||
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

/* Gets the final relation of each query. */
void
bloom_apply_rules(PlannerInfo *root, RelOptInfo *final)
{
	BloomSite site;
	Path *best;
	Path *changed;

	/* A subquery in FROM has its turn when the query above it has chosen a path. */
	if (root->parent_root && root->parent_root->simple_rel_array)
		return;

	/* Short queries leave here.  The list starts with its cheapest path. */
	if (((Path *) linitial(final->pathlist))->total_cost < BLOOM_MIN_COST &&
		!bloom_always())
		return;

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
