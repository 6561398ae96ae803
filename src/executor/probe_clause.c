/*
 * probe_clause.c
 *	  The clauses that BloomScan can answer ahead of time.
 */
#include "postgres.h"

#include "access/transam.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "functions/functions.h"
#include "executor/probe_clause.h"

/* Whether the function is bloom_contains() or its twin, and which. */
bool
bloom_is_probe_function(Oid funcid, BloomKeyForm *form)
{
	FmgrInfo function;

	if (funcid < FirstNormalObjectId || !OidIsValid(get_func_support(funcid)))
		return false;
	fmgr_info(funcid, &function);
	*form =
		function.fn_addr == bloom_contains_fields ? BLOOM_KEY_FIELDS : BLOOM_KEY_VALUE;
	return *form == BLOOM_KEY_FIELDS || function.fn_addr == bloom_contains;
}

static List *
probe_arguments(Node *expr, BloomKeyForm *form)
{
	if (IsA(expr, FuncExpr) &&
		bloom_is_probe_function(((FuncExpr *) expr)->funcid, form))
		return ((FuncExpr *) expr)->args;
	if (IsA(expr, OpExpr) && bloom_is_probe_function(((OpExpr *) expr)->opfuncid, form))
		return ((OpExpr *) expr)->args;
	return NIL;
}

Var *
bloom_plain_column(Node *key)
{
	while (IsA(key, RelabelType))
		key = (Node *) ((RelabelType *) key)->arg;
	return IsA(key, Var) && ((Var *) key)->varattno > 0 ? (Var *) key : NULL;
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
	ListCell *cell;

	if (has_alternative)
		clause = linitial(((BoolExpr *) clause)->args);

	/* These differ only for a NULL filter, which is left to the ordinary clause. */
	if (IsA(clause, BooleanTest) &&
		((BooleanTest *) clause)->booltesttype == IS_NOT_FALSE)
		clause = (Node *) ((BooleanTest *) clause)->arg;

	negated = is_notclause(clause);
	if (negated)
		clause = (Node *) get_notclausearg(clause);

	arguments = probe_arguments(clause, &probe->form);
	if (arguments == NIL)
		return false;
	Assert(probe->form == BLOOM_KEY_FIELDS ? list_length(arguments) >= 2
										   : list_length(arguments) == 2);
	probe->filter = linitial(arguments);
	probe->keys = list_copy_tail(arguments, 1);
	probe->if_absent = negated ? BLOOM_VERDICT_TRUE : on_failure;
	probe->if_present = negated ? on_failure : BLOOM_VERDICT_TRUE;

	foreach(cell, probe->keys)
	{
		Node *key = lfirst(cell);

		if (!bloom_plain_column(key) ||
			!bloom_hash_cannot_fail(exprType(key), exprCollation(key)))
			return false;
	}
	if (is_join)
		return IsA(probe->filter, Var);
	return IsA(probe->filter, Const) || IsA(probe->filter, Param);
}
