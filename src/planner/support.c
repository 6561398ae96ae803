/*
 * support.c
 *	  What the planner is told about the functions.
 *
 * Besides estimates, this rewrites calls with a key of the form (a, b) to twins
 * that take a and b as arguments.  The result is the same, and no tuple is
 * built for each row only to be taken apart again.
 */
#include "postgres.h"

#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "compat.h"
#include "functions/aggregate_arguments.h"
#include "filter/filter.h"
#include "executor/probe_clause.h"
#include "filter/stored.h"
#include "planner/field_functions.h"

/* A filter pays when few rows pass: 1% that are really there, and 1% false. */
#define DEFAULT_SELECTIVITY 0.02

typedef struct AggregateFamily
{
	PlannerInfo *root;
	Oid transfn;
	double default_fpp;
} AggregateFamily;

static Selectivity
probe_selectivity(PlannerInfo *root, List *arguments, int varRelid)
{
	Node *filter = estimate_expression_value(root, linitial(arguments));
	const BloomFilter *head;
	VariableStatData key;
	bool is_guess;
	double present;

	Assert(list_length(arguments) >= 2);
	if (!IsA(filter, Const))
		return DEFAULT_SELECTIVITY;
	if (((Const *) filter)->constisnull)
		return 0;

	examine_variable(root, lsecond(arguments), varRelid, &key);
	present = 1 / get_variable_numdistinct(&key, &is_guess);
	ReleaseVariableStats(key);

	head = bloom_stored_head(((Const *) filter)->constvalue);
	present = is_guess || list_length(arguments) > 2
				  ? DEFAULT_SELECTIVITY / 2
				  : Min(present * (double) bloom_filter_cardinality(head), 1);
	return present + (1 - present) * bloom_filter_rate(head);
}

/* The estimator of the @> operator. */
PG_FUNCTION_INFO_V1(bloom_contains_sel);
Datum
bloom_contains_sel(PG_FUNCTION_ARGS)
{
	BloomKeyForm form;

	/* Someone may have made it the estimator of an operator on other types. */
	if (!bloom_is_probe_function(get_opcode(PG_GETARG_OID(1)), &form))
		PG_RETURN_FLOAT8(DEFAULT_SELECTIVITY);
	PG_RETURN_FLOAT8(probe_selectivity((PlannerInfo *) PG_GETARG_POINTER(0),
									   (List *) PG_GETARG_POINTER(2),
									   PG_GETARG_INT32(3)));
}

/* The fields of a key that is written as a row, or NIL. */
static List *
row_fields(Node *key)
{
	RowExpr *row = (RowExpr *) key;
	ListCell *cell;

	if (!IsA(key, RowExpr) || row->row_typeid != RECORDOID ||
		list_length(row->args) > BLOOM_MAX_FIELDS)
		return NIL;

	/* Sent to another server as an argument, a bare NULL could change its type. */
	foreach(cell, row->args)
	{
		if (exprType(lfirst(cell)) == UNKNOWNOID)
			return NIL;
	}
	return row->args;
}

/*
 * The twins read each field's collation, not the call's.  But postgres_fdw drops
 * a COLLATE, and only keeps a call at home for it if the call has a collation.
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

static FuncExpr *
simplify_probe(PlannerInfo *root, FuncExpr *call)
{
	List *fields = row_fields(lsecond(call->args));
	Oid twin = fields ? bloom_probe_twin(get_func_name(call->funcid),
										 get_func_namespace(call->funcid),
										 getBaseType(exprType(linitial(call->args))))
					  : InvalidOid;

	if (!OidIsValid(twin) || !bloom_twin_may_stand_in(root, call->funcid, twin))
		return NULL;
	return makeFuncExpr(twin, BOOLOID, lcons(linitial(call->args), list_copy(fields)),
						InvalidOid, any_collation(fields), COERCE_EXPLICIT_CALL);
}

/* Someone may have made it the support function of one with other arguments. */
PG_FUNCTION_INFO_V1(bloom_contains_support);
Datum
bloom_contains_support(PG_FUNCTION_ARGS)
{
	Node *request = (Node *) PG_GETARG_POINTER(0);
	BloomKeyForm form;

	if (IsA(request, SupportRequestSimplify))
	{
		SupportRequestSimplify *simplify = (SupportRequestSimplify *) request;

		if (bloom_is_probe_function(simplify->fcall->funcid, &form) &&
			form == BLOOM_KEY_VALUE)
			PG_RETURN_POINTER(simplify_probe(simplify->root, simplify->fcall));
	}

	if (IsA(request, SupportRequestSelectivity))
	{
		SupportRequestSelectivity *estimate = (SupportRequestSelectivity *) request;

		estimate->selectivity =
			bloom_is_probe_function(estimate->funcid, &form)
				? probe_selectivity(estimate->root, estimate->args, estimate->varRelid)
				: DEFAULT_SELECTIVITY;
		PG_RETURN_POINTER(estimate);
	}
	PG_RETURN_POINTER(NULL);
}

/* An aggregate of someone else's may have our name and transition function. */
static bool
have_same_final_function(Oid aggregate, Oid twin)
{
	return bloom_aggregate_component(aggregate, Anum_pg_aggregate_aggfinalfn) ==
		   bloom_aggregate_component(twin, Anum_pg_aggregate_aggfinalfn);
}

static void
simplify_aggregate(Aggref *call, const AggregateFamily *family)
{
	List *fields = row_fields((Node *) linitial_node(TargetEntry, call->args)->expr);
	Oid twin = fields ? bloom_aggregate_twin(get_func_name(call->aggfnoid),
											 get_func_namespace(call->aggfnoid))
					  : InvalidOid;
	List *arguments = NIL;
	ListCell *cell;

	if (!OidIsValid(twin) || call->aggorder || call->aggdistinct ||
		!have_same_final_function(call->aggfnoid, twin) ||
		!bloom_twin_may_stand_in(family->root, call->aggfnoid, twin))
		return;
	Assert(call->aggsplit == AGGSPLIT_SIMPLE);

	for_each_from(cell, call->args, 1)
		arguments = lappend(arguments, lfirst_node(TargetEntry, cell)->expr);
	if (arguments == NIL)
		arguments = list_make1(makeConst(FLOAT8OID, -1, InvalidOid, sizeof(float8),
										 Float8GetDatum(family->default_fpp), false,
										 FLOAT8PASSBYVAL));
	while (list_length(arguments) < BLOOM_TWIN_OPTIONS)
		arguments = lappend(arguments, makeNullConst(FLOAT8OID, -1, InvalidOid));
	Assert(list_length(arguments) == BLOOM_TWIN_OPTIONS);
	arguments = list_concat(arguments, fields);

	call->aggfnoid = twin;
	call->inputcollid = any_collation(fields);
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

static bool
simplify_aggregates(Node *node, AggregateFamily *family)
{
	if (node == NULL)
		return false;
	if (!IsA(node, Aggref))
		return expression_tree_walker(node, simplify_aggregates, family);

	if (bloom_aggregate_component(((Aggref *) node)->aggfnoid,
								  Anum_pg_aggregate_aggtransfn) == family->transfn)
		simplify_aggregate((Aggref *) node, family);
	return false;
}

/* Each sort key holds a copy of its expression, which must still match. */
static bool
sorts_by_aggregate(PlannerInfo *root)
{
	ListCell *class;
	ListCell *member;

	foreach(class, root->eq_classes)
	{
		foreach(member, lfirst_node(EquivalenceClass, class)->ec_members)
		{
			if (contain_agg_clause(
					(Node *) lfirst_node(EquivalenceMember, member)->em_expr))
				return true;
		}
	}
	return false;
}

/*
 * The planner never offers an aggregate for simplifying.  It does ask for the
 * transition function's cost, before it makes any path that aggregates.  In a
 * plain query nothing has copied the calls by then, and they can still be
 * changed in place.
 */
static Datum
support_transfn(FunctionCallInfo fcinfo, double default_fpp)
{
	SupportRequestCost *request = (SupportRequestCost *) PG_GETARG_POINTER(0);

	if (IsA(request, SupportRequestCost) && request->root != NULL)
	{
		AggregateFamily family = {request->root, request->funcid, default_fpp};
		Query *query = request->root->parse;

		if (query->hasAggs && !query->hasWindowFuncs && !query->hasTargetSRFs &&
			!query->havingQual && !sorts_by_aggregate(request->root))
			(void) simplify_aggregates((Node *) request->root->processed_tlist,
									   &family);
	}
	PG_RETURN_POINTER(NULL);
}

PG_FUNCTION_INFO_V1(bloom_agg_support);
Datum
bloom_agg_support(PG_FUNCTION_ARGS)
{
	return support_transfn(fcinfo, BLOOM_DEFAULT_FPP);
}

PG_FUNCTION_INFO_V1(bloom_duplicates_agg_support);
Datum
bloom_duplicates_agg_support(PG_FUNCTION_ARGS)
{
	return support_transfn(fcinfo, BLOOM_DUPLICATES_FPP);
}

/* Lets PL/pgSQL pass f read-write in "f := bloom_add(f, key)". */
PG_FUNCTION_INFO_V1(bloom_add_support);
Datum
bloom_add_support(PG_FUNCTION_ARGS)
{
	PG_RETURN_POINTER(bloom_modify_first_argument((Node *) PG_GETARG_POINTER(0)));
}
