/*
 * aggargs.c
 *	  The arguments of an aggregate that saw no rows.
 *
 * An aggregate gets its arguments with each row.  Over an empty table, the fpp
 * and capacity that a first load asks for can only be found in the plan.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_aggregate.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/syscache.h"

#include "aggargs.h"

static Plan *
first_input(Plan *plan)
{
	if (IsA(plan, Append))
		return linitial(((Append *) plan)->appendplans);
	if (IsA(plan, MergeAppend))
		return linitial(((MergeAppend *) plan)->mergeplans);
	return outerPlan(plan);
}

/*
 * Follows references to the input down to the node that computes the value.
 * Goes into the first branch of an append only if told that all are alike.
 */
static Expr *
find_source(Expr *expr, Plan **plan, bool branches_alike)
{
	while (IsA(expr, Var) && ((Var *) expr)->varno == OUTER_VAR)
	{
		Plan *input = branches_alike ? first_input(*plan) : outerPlan(*plan);

		if (input == NULL)
			break;
		*plan = input;
		expr = get_tle_by_resno(input->targetlist, ((Var *) expr)->varattno)->expr;
	}
	return expr;
}

static Oid
final_function(Oid aggregate)
{
	return GetSysCacheOid1(AGGFNOID, Anum_pg_aggregate_aggfinalfn,
						   ObjectIdGetDatum(aggregate));
}

/*
 * A window has no AggGetAggref().  It finalizes its aggregates in order, so on
 * a call site's first call, ours is the first that has no result yet.
 */
static WindowFunc *
current_window_function(WindowAggState *window, Oid finalfn)
{
	Datum *results = window->ss.ps.ps_ExprContext->ecxt_aggvalues;
	WindowFuncExprState *first = NULL;
	ListCell *cell;

	foreach(cell, window->funcs)
	{
		WindowFuncExprState *call = lfirst(cell);

		if (final_function(call->wfunc->winfnoid) == finalfn &&
			results[call->wfuncno] == 0 &&
			(first == NULL || call->wfuncno < first->wfuncno))
			first = call;
	}
	if (first == NULL)
		elog(ERROR, "could not find the window function being finalized");
	return first->wfunc;
}

/*
 * The argument expressions and the OID of the aggregate being finalized.  Call
 * it the first time that the final function runs at a call site.
 */
List *
bloom_aggregate_arguments(FunctionCallInfo final_call, Oid *aggregate)
{
	Plan *plan = ((PlanState *) final_call->context)->plan;
	Aggref *aggref = AggGetAggref(final_call);
	List *arguments = NIL;
	ListCell *cell;

	if (aggref == NULL)
	{
		WindowFunc *call = current_window_function(
			castNode(WindowAggState, final_call->context), final_call->flinfo->fn_oid);

		*aggregate = call->winfnoid;
		arguments = list_copy(call->args);
	}
	else
	{
		/* A node that combines has the partial aggregate for its argument. */
		if (DO_AGGSPLIT_COMBINE(aggref->aggsplit))
			aggref = castNode(
				Aggref, find_source(linitial_node(TargetEntry, aggref->args)->expr,
									&plan, true));
		*aggregate = aggref->aggfnoid;
		foreach(cell, aggref->args)
		{
			if (!lfirst_node(TargetEntry, cell)->resjunk)
				arguments = lappend(arguments, lfirst_node(TargetEntry, cell)->expr);
		}
	}

	foreach(cell, arguments)
	{
		Plan *source = plan;

		lfirst(cell) = find_source(lfirst(cell), &source, false);
	}
	return arguments;
}

/* Whether evaluating the expression takes a row, or a plan node of its own. */
static bool
needs_row(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var) || IsA(node, Aggref) || IsA(node, WindowFunc) ||
		IsA(node, GroupingFunc) || IsA(node, SubPlan))
		return true;
	return expression_tree_walker(node, needs_row, NULL);
}

/* Evaluates an argument made of constants and parameters, or returns false. */
bool
bloom_evaluate_without_row(FunctionCallInfo final_call, Expr *argument,
						   NullableDatum *result)
{
	ExprContext *econtext = ((PlanState *) final_call->context)->ps_ExprContext;

	if (needs_row((Node *) argument, NULL) ||
		expression_returns_set((Node *) argument) ||
		contain_volatile_functions((Node *) argument))
		return false;
	result->value =
		ExecEvalExpr(ExecInitExprWithParams(argument, econtext->ecxt_param_list_info),
					 econtext, &result->isnull);
	return true;
}
