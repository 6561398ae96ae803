/*
 * files_paths.c
 *	  Where the planner uses BloomFiles.
 *
 * It goes into every path that combines partial states which may hold many hashes.
 * It costs nothing, so the choice between the paths stays the same.
 */
#include "postgres.h"

#include "executor/files_node.h"
#include "functions/build_agg.h"
#include "planner/custom_path.h"
#include "planner/files_paths.h"

static Plan *
create_files_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist,
				  List *clauses, List *inputs)
{
	return &bloom_plan_above(inputs, tlist, &bloom_files_methods)->scan.plan;
}

static const CustomPathMethods path_methods = {
	.CustomName = BLOOM_FILES_NAME,
	.PlanCustomPath = create_files_plan,
};

/* Whether the call is one of ours, and is not known to have a fixed size. */
static bool
keeps_hashes(const Aggref *call)
{
	BloomAggregate aggregate;
	List *key;
	List *options;

	if (!bloom_identify_aggregate(call->aggfnoid, &aggregate))
		return false;
	bloom_call_arguments(call, aggregate.form, &key, &options);
	return aggregate.for_repeats || list_length(options) < 2 ||
		   !IsA(lsecond(options), Const) || lsecond_node(Const, options)->constisnull;
}

/* Paths can share their inputs, so this one may have the node already. */
static void
add_files_node(Path **input, bool below_gather)
{
	CustomPath *files;

	if (IsA(*input, CustomPath) && ((CustomPath *) *input)->methods == &path_methods)
		return;
	files = bloom_path_above(*input, &path_methods);
	files->path.parallel_aware = below_gather;
	*input = &files->path;
}

static void
add_below(AggPath *final)
{
	Path *input = final->subpath;

	while (IsA(input, SortPath) || IsA(input, IncrementalSortPath))
		input = ((SortPath *) input)->subpath;

	if (IsA(input, GatherPath))
		add_files_node(&((GatherPath *) input)->subpath, true);
	else if (IsA(input, GatherMergePath))
		add_files_node(&((GatherMergePath *) input)->subpath, true);
	else
		add_files_node(&final->subpath, false);
}

void
bloom_add_files_nodes(RelOptInfo *grouped, List *having)
{
	List *finals = NIL;
	List *calls;
	ListCell *cell;
	bool needed = false;

	foreach(cell, grouped->pathlist)
	{
		if (IsA(lfirst(cell), AggPath) &&
			DO_AGGSPLIT_COMBINE(((AggPath *) lfirst(cell))->aggsplit))
			finals = lappend(finals, lfirst(cell));
	}
	if (finals == NIL)
		return;

	calls = bloom_aggregate_calls(grouped, having);
	foreach(cell, calls)
		needed = needed || keeps_hashes(lfirst(cell));
	if (!needed)
		return;
	foreach(cell, finals)
		add_below(lfirst(cell));
}
