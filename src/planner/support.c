/*
 * support.c
 *	  The support functions that the catalog names.
 */
#include "postgres.h"

#include "fmgr.h"
#include "nodes/supportnodes.h"

#include "compat.h"
#include "planner/estimates.h"
#include "planner/key_casts.h"
#include "planner/planner_hooks.h"
#include "planner/row_keys.h"

PG_FUNCTION_INFO_V1(bloom_contains_support);
Datum
bloom_contains_support(PG_FUNCTION_ARGS)
{
	Node *request = (Node *) PG_GETARG_POINTER(0);

	if (IsA(request, SupportRequestSimplify))
	{
		SupportRequestSimplify *simplify = (SupportRequestSimplify *) request;
		FuncExpr *by_fields = bloom_rewrite_probe(simplify->root, simplify->fcall);

		bloom_show_casts(by_fields ? by_fields : simplify->fcall);
		PG_RETURN_POINTER(by_fields);
	}
	if (IsA(request, SupportRequestCost))
	{
		SupportRequestCost *cost = (SupportRequestCost *) request;

		/* A request without a call comes from @> ANY or @> ALL. */
		if (cost->node == NULL && cost->root != NULL)
			bloom_show_casts_in_query(cost->root);
	}
	if (IsA(request, SupportRequestSelectivity))
	{
		SupportRequestSelectivity *estimate = (SupportRequestSelectivity *) request;

		estimate->selectivity = bloom_probe_selectivity(
			estimate->root, estimate->funcid, estimate->args, estimate->varRelid);
		PG_RETURN_POINTER(estimate);
	}
	PG_RETURN_POINTER(NULL);
}

PG_FUNCTION_INFO_V1(bloom_array_support);
Datum
bloom_array_support(PG_FUNCTION_ARGS)
{
	Node *request = (Node *) PG_GETARG_POINTER(0);

	if (IsA(request, SupportRequestSimplify))
		bloom_show_casts(((SupportRequestSimplify *) request)->fcall);
	PG_RETURN_POINTER(NULL);
}

/* Lets PL/pgSQL pass f read-write in "f := bloom_add(f, key)". */
PG_FUNCTION_INFO_V1(bloom_add_support);
Datum
bloom_add_support(PG_FUNCTION_ARGS)
{
	Node *request = (Node *) PG_GETARG_POINTER(0);

	if (IsA(request, SupportRequestSimplify))
		bloom_show_casts(((SupportRequestSimplify *) request)->fcall);
	PG_RETURN_POINTER(bloom_modify_first_argument(request));
}

/*
 * The planner asks for a transition function's cost before it makes any path that
 * aggregates.  We have no answer, but the question loads this library in time.
 */
PG_FUNCTION_INFO_V1(bloom_agg_support);
Datum
bloom_agg_support(PG_FUNCTION_ARGS)
{
	SupportRequestCost *request = (SupportRequestCost *) PG_GETARG_POINTER(0);

	if (IsA(request, SupportRequestCost) && request->root != NULL)
	{
		bloom_catch_up_with_planner(request->root);
		bloom_show_casts_in_query(request->root);
	}
	PG_RETURN_POINTER(NULL);
}

PG_FUNCTION_INFO_V1(bloom_duplicates_agg_support);
Datum
bloom_duplicates_agg_support(PG_FUNCTION_ARGS)
{
	return bloom_agg_support(fcinfo);
}
