/*
 * aggregate_arguments.c
 *	  The arguments of an aggregate that saw no rows.
 *
 * An aggregate gets its arguments with each row.  Over an empty table, the fpp
 * and capacity that a first load asks for can only be found in the plan.
 *
 * Other extensions add nodes to plans, and may build aggregates on our functions.
 * So nothing here is taken for granted, and what cannot be found is left out.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "functions/aggregate_arguments.h"

/*
 * The plan that a node's OUTER_VARs refer to, or NULL.  Of several branches it
 * gives the first, but only if told that all are alike.
 */
static Plan *
outer_input(Plan *plan, bool branches_alike)
{
	List *branches = NIL;

	if (outerPlan(plan) != NULL)
		return outerPlan(plan);

	if (IsA(plan, Append))
		branches = ((Append *) plan)->appendplans;
	else if (IsA(plan, MergeAppend))
		branches = ((MergeAppend *) plan)->mergeplans;
	else if (IsA(plan, CustomScan))
		branches = ((CustomScan *) plan)->custom_plans;

	if (branches == NIL || (list_length(branches) > 1 && !branches_alike))
		return NULL;
	return linitial(branches);
}

/*
 * The target list that a Var of *plan refers to, or NIL.  Sets *plan to the node
 * that has this list.
 */
static List *
referenced_list(const Var *var, Plan **plan, bool branches_alike)
{
	Plan *node = *plan;
	Plan *input = NULL;

	if (var->varno == INDEX_VAR && IsA(node, CustomScan))
		return ((CustomScan *) node)->custom_scan_tlist;
	if (var->varno == INDEX_VAR && IsA(node, ForeignScan))
		return ((ForeignScan *) node)->fdw_scan_tlist;

	if (var->varno == OUTER_VAR)
		input = outer_input(node, branches_alike);
	else if (IsA(node, SubqueryScan) && var->varno == (int) ((Scan *) node)->scanrelid)
		input = ((SubqueryScan *) node)->subplan;
	if (input == NULL)
		return NIL;
	*plan = input;
	return input->targetlist;
}

/*
 * Follows a reference down to the expression that computes the value, and sets
 * *plan to its node.  Where the trail ends early, the result is still a Var.
 */
static Expr *
find_source(Expr *expr, Plan **plan, bool branches_alike)
{
	while (IsA(expr, Var))
	{
		Var *var = (Var *) expr;
		TargetEntry *source =
			get_tle_by_resno(referenced_list(var, plan, branches_alike), var->varattno);

		if (source == NULL)
			break;
		CHECK_FOR_INTERRUPTS();
		expr = source->expr;
	}
	return expr;
}

/*
 * The arguments of an aggregate of *plan, or NIL.  Sets *plan to the node that
 * evaluates them.
 */
static List *
aggref_arguments(Aggref *call, Plan **plan)
{
	List *arguments = NIL;
	ListCell *cell;

	/* A node that combines has the partial aggregate for its one argument. */
	while (DO_AGGSPLIT_COMBINE(call->aggsplit) && call->args != NIL)
	{
		Expr *partial =
			find_source(linitial_node(TargetEntry, call->args)->expr, plan, true);

		if (!IsA(partial, Aggref) || ((Aggref *) partial)->aggfnoid != call->aggfnoid)
			return NIL;
		call = (Aggref *) partial;
	}

	foreach(cell, call->args)
	{
		TargetEntry *argument = lfirst_node(TargetEntry, cell);

		if (!argument->resjunk)
			arguments = lappend(arguments, argument->expr);
	}
	return arguments;
}

/* One of an aggregate's functions, by its column in pg_aggregate, or InvalidOid. */
Oid
bloom_aggregate_component(Oid aggregate, AttrNumber column)
{
	return GetSysCacheOid1(AGGFNOID, column, ObjectIdGetDatum(aggregate));
}

/*
 * A window has no AggGetAggref().  It finalizes its aggregates in order, so on
 * a call site's first call, ours is the first that has no result yet.  Returns
 * NULL if none has this final function.
 */
static WindowFunc *
current_window_function(WindowAggState *window, Oid finalfn)
{
	Datum *results = window->ss.ps.ps_ExprContext->ecxt_aggvalues;
	WindowFuncExprState *first = NULL;
	ListCell *cell;

	foreach(cell, window->funcs)
	{
		WindowFuncExprState *call = lfirst_node(WindowFuncExprState, cell);

		if (bloom_aggregate_component(call->wfunc->winfnoid,
									  Anum_pg_aggregate_aggfinalfn) == finalfn &&
			results[call->wfuncno] == 0 &&
			(first == NULL || call->wfuncno < first->wfuncno))
			first = call;
	}
	return first ? first->wfunc : NULL;
}

/*
 * The argument expressions of the aggregate being finalized, or NIL if they are
 * not known.  Sets *transfn to its transition function, or InvalidOid.
 *
 * Call this the first time that the final function runs at a call site.
 */
List *
bloom_aggregate_arguments(FunctionCallInfo final_call, Oid *transfn)
{
	int context = AggCheckCallContext(final_call, NULL);
	Aggref *aggref = AggGetAggref(final_call);
	Oid aggregate = InvalidOid;
	List *arguments = NIL;
	Plan *plan;
	ListCell *cell;

	if (context == 0)
		elog(ERROR, "bloom final function called outside an aggregate");
	plan = ((PlanState *) final_call->context)->plan;
	*transfn = InvalidOid;

	if (aggref != NULL)
	{
		aggregate = aggref->aggfnoid;
		arguments = aggref_arguments(aggref, &plan);
	}
	else if (context == AGG_CONTEXT_WINDOW)
	{
		WindowFunc *call = current_window_function(
			castNode(WindowAggState, final_call->context), final_call->flinfo->fn_oid);

		if (call == NULL)
			return NIL;
		aggregate = call->winfnoid;
		arguments = list_copy(call->args);
	}

	*transfn = bloom_aggregate_component(aggregate, Anum_pg_aggregate_aggtransfn);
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

/* Evaluates a float8 argument made of constants and parameters, or returns false. */
bool
bloom_evaluate_without_row(FunctionCallInfo final_call, Expr *argument,
						   NullableDatum *result)
{
	ExprContext *econtext;

	Assert(AggCheckCallContext(final_call, NULL));
	econtext = ((PlanState *) final_call->context)->ps_ExprContext;

	if (getBaseType(exprType((Node *) argument)) != FLOAT8OID ||
		needs_row((Node *) argument, NULL) ||
		expression_returns_set((Node *) argument) ||
		contain_volatile_functions((Node *) argument))
		return false;
	result->value =
		ExecEvalExpr(ExecInitExprWithParams(argument, econtext->ecxt_param_list_info),
					 econtext, &result->isnull);
	return true;
}
