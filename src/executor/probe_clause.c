/*
 * probe_clause.c
 *	  The clauses that BloomScan can answer ahead of time.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"

#include "executor/probe_clause.h"
#include "functions/key_functions.h"

/* Whether it does no harm to evaluate the expression early, or to leave it out. */
bool
bloom_is_repeatable(Node *expression)
{
	return !contain_volatile_functions(expression) && !contain_subplans(expression);
}

/* The arguments of a call of bloom_contains(), in any spelling, or NIL. */
List *
bloom_probe_arguments(Node *expr, BloomKeyForm *form)
{
	if (IsA(expr, FuncExpr) &&
		bloom_is_probe_function(((FuncExpr *) expr)->funcid, form))
		return ((FuncExpr *) expr)->args;
	if (IsA(expr, OpExpr) && bloom_is_probe_function(((OpExpr *) expr)->opfuncid, form))
		return ((OpExpr *) expr)->args;
	return NIL;
}

/* In a join the filter is a column; otherwise it must be the same for all rows. */
bool
bloom_match_probe(Node *clause, BloomProbe *probe, bool is_join)
{
	bool has_alternative = is_orclause(clause);
	bool negated;
	BloomVerdict on_failure =
		has_alternative ? BLOOM_VERDICT_UNKNOWN : BLOOM_VERDICT_FALSE;
	List *arguments;

	if (has_alternative)
		clause = linitial(((BoolExpr *) clause)->args);

	/* These differ only for a NULL filter, which is left to the ordinary clause. */
	if (IsA(clause, BooleanTest) &&
		((BooleanTest *) clause)->booltesttype == IS_NOT_FALSE)
		clause = (Node *) ((BooleanTest *) clause)->arg;

	negated = is_notclause(clause);
	if (negated)
		clause = (Node *) get_notclausearg(clause);

	arguments = bloom_probe_arguments(clause, &probe->form);
	if (arguments == NIL)
		return false;
	Assert(probe->form == BLOOM_KEY_FIELDS ? list_length(arguments) >= 2
										   : list_length(arguments) == 2);
	probe->filter = linitial(arguments);
	probe->keys = list_copy_tail(arguments, 1);
	probe->if_absent = negated ? BLOOM_VERDICT_TRUE : on_failure;
	probe->if_present = negated ? on_failure : BLOOM_VERDICT_TRUE;

	bloom_key_unpack_row(&probe->keys, &probe->form);
	if (!bloom_is_repeatable((Node *) probe->keys))
		return false;
	if (is_join)
		return IsA(probe->filter, Var);
	return IsA(probe->filter, Const) || IsA(probe->filter, Param);
}
