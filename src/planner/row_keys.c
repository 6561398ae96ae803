/*
 * row_keys.c
 *	  Rewrites a call whose key is (a, b) to one that takes a and b as arguments.
 *
 * The result is the same, and no tuple is built for each row only to be taken apart
 * again.  postgres_fdw can also send such a call to another server, which it never
 * does with a row constructor.
 *
 * On a table that Citus distributes, an aggregate of any key is rewritten; see citus.c.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "functions/build_agg.h"
#include "functions/key_functions.h"
#include "planner/citus.h"
#include "planner/field_functions.h"
#include "planner/row_keys.h"

/* The fields of a key written as a row, or NIL if a function cannot take so many. */
static List *
row_fields(Node *key)
{
	List *fields = bloom_key_row_fields(key);

	return list_length(fields) <= BLOOM_MAX_FIELDS ? fields : NIL;
}

/*
 * The functions read each field's collation, not the call's.  But postgres_fdw drops
 * a COLLATE, and evaluates the call locally for it only if the call has a collation.
 */
static Oid
any_collation(List *fields)
{
	ListCell *cell;

	foreach(cell, fields)
	{
		if (OidIsValid(exprCollation(lfirst(cell))))
			return exprCollation(lfirst(cell));
	}
	return InvalidOid;
}

/* Returns NULL to leave the call as it is. */
FuncExpr *
bloom_rewrite_probe(PlannerInfo *root, FuncExpr *call)
{
	BloomKeyForm form;
	List *fields;
	Oid by_fields;

	if (!bloom_is_probe_function(call->funcid, &form) || form != BLOOM_KEY_VALUE)
		return NULL;
	fields = row_fields(lsecond(call->args));
	if (fields == NIL)
		return NULL;

	by_fields = bloom_probe_by_fields(get_func_name(call->funcid),
									  get_func_namespace(call->funcid),
									  getBaseType(exprType(linitial(call->args))));
	if (!OidIsValid(by_fields) || !bloom_may_stand_in(root, call->funcid, by_fields))
		return NULL;
	return makeFuncExpr(by_fields, BOOLOID,
						lcons(linitial(call->args), list_copy(fields)), InvalidOid,
						any_collation(fields), COERCE_EXPLICIT_CALL);
}

/* The options of a call, with those that it leaves out filled in. */
static List *
all_options(const Aggref *call, bool for_repeats)
{
	List *options = NIL;
	ListCell *cell;

	for_each_from(cell, call->args, 1)
		options = lappend(options, lfirst_node(TargetEntry, cell)->expr);
	if (options == NIL)
		options = list_make1(makeConst(FLOAT8OID, -1, InvalidOid, sizeof(float8),
									   Float8GetDatum(bloom_default_fpp(for_repeats)),
									   false, FLOAT8PASSBYVAL));
	while (list_length(options) < BLOOM_MAX_OPTIONS)
		options = lappend(options, makeNullConst(FLOAT8OID, -1, InvalidOid));
	return options;
}

static void
set_arguments(Aggref *call, Oid aggregate, List *arguments, Oid collation)
{
	ListCell *cell;

	call->aggfnoid = aggregate;
	call->inputcollid = collation;
	call->aggargtypes = NIL;
	call->args = NIL;
	foreach(cell, arguments)
	{
		call->aggargtypes = lappend_oid(call->aggargtypes, exprType(lfirst(cell)));
		call->args = lappend(
			call->args, makeTargetEntry(lfirst(cell), foreach_current_index(cell) + 1,
										NULL, false));
	}
}

static void
rewrite_aggregate(PlannerInfo *root, Aggref *call)
{
	BloomAggregate called;
	BloomAggregate replacement;
	List *options;
	List *fields;
	Expr *hashed;
	Oid stand_in;

	if (call->aggorder || call->aggdistinct ||
		!bloom_identify_aggregate(call->aggfnoid, &called) ||
		called.form != BLOOM_KEY_VALUE)
		return;
	options = all_options(call, called.for_repeats);
	fields = row_fields((Node *) linitial_node(TargetEntry, call->args)->expr);

	if (bloom_reads_citus_table(root->parse) &&
		(hashed = bloom_hashed_key_call(root, call, options, fields, called.for_repeats,
										&stand_in)))
	{
		set_arguments(call, stand_in, list_make1(hashed), InvalidOid);
		return;
	}
	if (fields == NIL)
		return;

	stand_in = bloom_aggregate_by_fields(get_func_name(call->aggfnoid),
										 get_func_namespace(call->aggfnoid));
	if (bloom_identify_aggregate(stand_in, &replacement) &&
		replacement.for_repeats == called.for_repeats &&
		bloom_may_stand_in(root, call->aggfnoid, stand_in))
		set_arguments(call, stand_in, list_concat(options, fields),
					  any_collation(fields));
}

typedef struct Walk
{
	PlannerInfo *root;

	/* An outer query's aggregate can stand anywhere in a subquery. */
	bool below_aggregates;
} Walk;

static bool
rewrite_aggregates(Node *node, Walk *walk)
{
	Query *query = (Query *) node;

	if (node == NULL)
		return false;
	if (IsA(node, Aggref))
		rewrite_aggregate(walk->root, (Aggref *) node);
	if (!IsA(node, Query))
		return expression_tree_walker(node, rewrite_aggregates, walk);

	walk->below_aggregates |= query->hasAggs;
	if (walk->below_aggregates || query->hasSubLinks)
		return query_tree_walker(query, rewrite_aggregates, walk, 0);

	/* Most queries can have an aggregate only in their WITH or FROM. */
	return rewrite_aggregates((Node *) query->cteList, walk) ||
		   range_table_walker(query->rtable, rewrite_aggregates, walk,
							  QTW_IGNORE_JOINALIASES);
}

/* Changes the aggregate calls of a query or an expression in place. */
void
bloom_rewrite_aggregates(PlannerInfo *root, Node *tree)
{
	(void) rewrite_aggregates(tree, &(Walk){.root = root});
}
