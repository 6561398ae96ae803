/*
 * rule_firsts.c
 *	  The firsts rule: a row whose key is unique skips the sort or the hash table.
 *
 * One scan gives the server's own node the rows whose key may repeat.  Another scan
 * returns the rest as they are.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/paramassign.h"
#include "optimizer/pathnode.h"
#include "optimizer/tlist.h"
#include "utils/fmgroids.h"

#include "compat.h"
#include "planner/expressions.h"
#include "planner/harmless.h"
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

static Expr *
difference(Expr *a, Expr *b)
{
	return (Expr *) makeFuncExpr(F_INT8MI, INT8OID, list_make2(a, b), InvalidOid,
								 InvalidOid, COERCE_EXPLICIT_CALL);
}

static Aggref *
without_distinct(Aggref *call)
{
	Aggref *copy = copyObject(call);

	copy->aggdistinct = NIL;
	return copy;
}

/* A filtered version of an aggregation, as its calls are rewritten one by one. */
typedef struct Counting
{
	const AggPath *plain;
	BloomKeyed input;
	List *calls;
	List *surpluses; /* a Param for each */
	BloomPruneRequest first_request;
} Counting;

/* Adds an InitPlan for count(x) - count(DISTINCT x), over the rows whose x may repeat.
 */
static Param *
add_surplus(Counting *counting, Aggref *call)
{
	BloomKeyed input = counting->input;
	PlannerInfo *root = input.site.root;
	Node *argument = (Node *) linitial_node(TargetEntry, call->args)->expr;
	Aggref *all = without_distinct(call);
	Aggref *distinct = copyObject(call);
	PathTarget *target = create_empty_pathtarget();
	BloomPruneRequest request;
	Param *surplus;
	Path *rows;

	bloom_add_field(&input, argument,
					linitial_node(SortGroupClause, call->aggdistinct)->eqop,
					exprCollation(argument));
	if (input.fields == NIL || !bloom_add_repeats_filter(&input, false, &request))
		return NULL;
	if (counting->calls == NIL)
		counting->first_request = request;

	all->aggno = all->aggtransno = 0;
	distinct->aggno = distinct->aggtransno = 1;
	add_column_to_pathtarget(target, difference((Expr *) all, (Expr *) distinct), 0);
	rows = bloom_prune(&input, &request);
	bloom_share_subqueries(rows);
	rows = &create_agg_path(root, counting->plain->path.parent, rows, target, AGG_PLAIN,
							AGGSPLIT_SIMPLE, NIL, NIL, &(AggClauseCosts){0}, 1)
				->path;

	surplus = generate_new_exec_param(root, INT8OID, -1, InvalidOid);
	bloom_add_init_plan(input.site.host, root, rows, surplus);
	counting->calls = lappend(counting->calls, call);
	counting->surpluses = lappend(counting->surpluses, surplus);
	return surplus;
}

static Param *
surplus_of(Counting *counting, Aggref *call)
{
	ListCell *known;
	ListCell *surplus;

	forboth(known, counting->calls, surplus, counting->surpluses)
	{
		if (equal(lfirst(known), call))
			return lfirst(surplus);
	}
	return add_surplus(counting, call);
}

static Node *
rewrite_counts(Node *node, Counting *counting)
{
	Aggref *call;
	Param *surplus = NULL;

	if (node == NULL || !IsA(node, Aggref))
		return expression_tree_mutator(node, rewrite_counts, counting);

	call = copyObject((Aggref *) node);
	bloom_forget_presorting(call);
	if (call->aggfnoid == F_COUNT_ANY && call->aggdistinct && !call->aggfilter &&
		!call->aggorder)
		surplus = surplus_of(counting, call);
	return surplus
			   ? (Node *) difference((Expr *) without_distinct(call), (Expr *) surplus)
			   : (Node *) call;
}

static bool
has_distinct_call(Node *node, void *unused)
{
	return node != NULL && ((IsA(node, Aggref) && ((Aggref *) node)->aggdistinct) ||
							expression_tree_walker(node, has_distinct_call, NULL));
}

/* count(DISTINCT x) is count(x), less a surplus that only the repeated keys make. */
static Path *
count_distinct(const BloomSite *site, AggPath *plain)
{
	Counting counting = {plain, {bloom_site_of_input(site, &plain->path, 0)}};
	AggPath *filtered = makeNode(AggPath);
	Path *rows = plain->subpath;

	if (site->host != site->root || site->under_gather ||
		!has_distinct_call((Node *) plain->path.pathtarget->exprs, NULL) ||
		!bloom_node_is_repeatable(&plain->path))
		return NULL;
	counting.input.site.order_matters = false;
	counting.input.path = bloom_reread(site->root, rows, rows->pathtarget, 0);
	if (counting.input.path == NULL)
		return NULL;

	*filtered = *plain;
	filtered->path.pathtarget = copy_pathtarget(plain->path.pathtarget);
	filtered->path.pathtarget->exprs =
		(List *) rewrite_counts((Node *) plain->path.pathtarget->exprs, &counting);
	filtered->qual = (List *) rewrite_counts((Node *) plain->qual, &counting);
	if (counting.calls == NIL)
		return NULL;
	return bloom_choice_path(
		site, &counting.first_request,
		bloom_with_inputs(&filtered->path, list_make1(counting.input.path)),
		&plain->path, false);
}

Path *
bloom_rule_firsts(const BloomSite *site, Path *path)
{
	if (bloom_is_partial(path))
		return NULL;
	if (IsA(path, AggPath) && ((AggPath *) path)->aggstrategy == AGG_PLAIN)
		return count_distinct(site, (AggPath *) path);
	if (bloom_owes_order(site, path) ||
		!(IsA(path, AggPath) || IsA(path, GroupPath) || IsA(path, UpperUniquePath) ||
		  IsA(path, WindowAggPath)))
		return NULL;
	return firsts_in_groups(site, path);
}
