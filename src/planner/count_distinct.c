/*
 * count_distinct.c
 *	  The firsts rule for count(DISTINCT x).
 *
 * That is count(x), less a surplus that only the rows with a repeated x make.  So only
 * those rows are sorted.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/paramassign.h"
#include "optimizer/pathnode.h"
#include "optimizer/tlist.h"
#include "utils/fmgroids.h"

#include "compat.h"
#include "planner/count_distinct.h"
#include "planner/harmless.h"
#include "planner/path_tree.h"
#include "planner/rereading.h"
#include "planner/statement_filters.h"

static Expr *
difference(Expr *a, Expr *b)
{
	return (Expr *) makeFuncExpr(F_INT8MI, INT8OID, list_make2(a, b), InvalidOid,
								 InvalidOid, COERCE_EXPLICIT_CALL);
}

static Node *
argument_of(const Aggref *call)
{
	return (Node *) linitial_node(TargetEntry, call->args)->expr;
}

/* Whether the node is count(x) or count(DISTINCT x), with no other clause. */
static bool
is_plain_count(const Node *node)
{
	const Aggref *call = (const Aggref *) node;

	return IsA(node, Aggref) && call->aggfnoid == F_COUNT_ANY && !call->aggfilter &&
		   !call->aggorder;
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
	Param *keys; /* how many the first filter got, once that is asked for */
} Counting;

/* Adds an InitPlan for count(x) - count(DISTINCT x), on the rows whose x may repeat. */
static Param *
add_surplus(Counting *counting, Aggref *call)
{
	BloomKeyed input = counting->input;
	PlannerInfo *root = input.site.root;
	Node *argument = argument_of(call);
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
	if (is_plain_count(node) && call->aggdistinct)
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

/* Whether any aggregate is other than count(x), for the x of the first filter. */
static bool
needs_rows(Node *node, Counting *counting)
{
	if (node == NULL || !IsA(node, Aggref))
		return expression_tree_walker(node, needs_rows, counting);
	return !is_plain_count(node) || ((Aggref *) node)->aggdistinct ||
		   !equal(argument_of((Aggref *) node), argument_of(linitial(counting->calls)));
}

static Node *
use_count_of_keys(Node *node, Counting *counting)
{
	return node && IsA(node, Aggref)
			   ? (Node *) copyObject(counting->keys)
			   : expression_tree_mutator(node, use_count_of_keys, counting);
}

/* The first pass has counted x, so no further scan is needed for that alone. */
static Path *
remaining_work(Counting *counting, AggPath *filtered)
{
	PathTarget *target = filtered->path.pathtarget;
	GroupResultPath *result;

	/* Unless it is surely read, the filter may have the keys of rows that fail a
	 * condition. */
	if (!counting->first_request.is_surely_read ||
		needs_rows((Node *) list_make2(target->exprs, filtered->qual), counting))
		return bloom_with_inputs(&filtered->path, list_make1(counting->input.path));

	counting->keys = bloom_count_of_keys(&counting->first_request);
	target->exprs = (List *) use_count_of_keys((Node *) target->exprs, counting);
	result = create_group_result_path(
		counting->input.site.root, filtered->path.parent, target,
		(List *) use_count_of_keys((Node *) filtered->qual, counting));
	result->path.parallel_safe = false;
	return &result->path;
}

/* For an aggregation without groups.  Returns NULL if the rule does not apply. */
Path *
bloom_count_distinct(const BloomSite *site, AggPath *plain)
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
	return bloom_choice_path(site, &counting.first_request,
							 remaining_work(&counting, filtered), &plain->path, false);
}
