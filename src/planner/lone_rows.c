/*
 * lone_rows.c
 *	  What a group or partition gives if it has just one row.
 *
 * Its rank is 1, and so is count(*).  Any other count is 0 or 1.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"

#include "planner/harmless.h"
#include "planner/lone_rows.h"
#include "planner/path_tree.h"

typedef struct LoneRow
{
	Path *grouping;

	/* One count that may be 0 is given this value.  If it is -1, none is. */
	int guess;
	Node *guessed;
} LoneRow;

typedef enum Value
{
	VALUE_UNKNOWN,
	VALUE_ONE,
	VALUE_ZERO_OR_ONE,
} Value;

static Value
value_of(const Node *node, const Path *grouping)
{
	if (IsA(node, Aggref) && IsA(grouping, AggPath))
	{
		const Aggref *call = (const Aggref *) node;

		if (bloom_is_count(call->aggfnoid))
			return call->aggstar && !call->aggfilter ? VALUE_ONE : VALUE_ZERO_OR_ONE;
	}
	else if (IsA(node, WindowFunc) && IsA(grouping, WindowAggPath))
	{
		const WindowFunc *call = (const WindowFunc *) node;
		const WindowClause *window = ((const WindowAggPath *) grouping)->winclause;

		if (call->winref == window->winref && bloom_is_rank(call->winfnoid))
			return VALUE_ONE;
		if (call->winref == window->winref && bloom_is_count(call->winfnoid))
			return call->winstar && !call->aggfilter &&
						   !(window->frameOptions & FRAMEOPTION_NONDEFAULT)
					   ? VALUE_ONE
					   : VALUE_ZERO_OR_ONE;
	}
	return VALUE_UNKNOWN;
}

static Node *
substitute(Node *node, LoneRow *row)
{
	Value value;

	if (node == NULL)
		return NULL;
	value = value_of(node, row->grouping);
	if (value == VALUE_ZERO_OR_ONE && row->guess >= 0 && row->guessed == NULL)
		row->guessed = node;
	if (value == VALUE_ONE || (value == VALUE_ZERO_OR_ONE && equal(node, row->guessed)))
		return (Node *) makeConst(INT8OID, -1, InvalidOid, sizeof(int64),
								  Int64GetDatum(value == VALUE_ONE ? 1 : row->guess),
								  false, FLOAT8PASSBYVAL);
	return expression_tree_mutator(node, substitute, row);
}

/* Whether the condition is known to have that outcome.  NULL counts as false. */
static bool
has_outcome(Node *condition, Path *grouping, bool outcome)
{
	for (int guess = 0; guess <= 1; guess++)
	{
		Node *known = substitute(condition, &(LoneRow){grouping, guess});
		Const *result;

		if (!bloom_is_harmless(known))
			return false;
		result = (Const *) eval_const_expressions(NULL, known);
		if (!IsA(result, Const) ||
			outcome != (!result->constisnull && DatumGetBool(result->constvalue)))
			return false;
	}
	return true;
}

bool
bloom_rejects_lone_rows(Path *grouping, List *conditions)
{
	ListCell *cell;

	foreach(cell, conditions)
	{
		if (has_outcome(lfirst(cell), grouping, false))
			return true;
	}
	return false;
}

/*
 * The path's target for a lone row, with the values that are known in place of their
 * calls.  Returns NULL unless the path is sure to return such a row.
 */
PathTarget *
bloom_lone_row_target(Path *grouping)
{
	PathTarget *target = copy_pathtarget(grouping->pathtarget);
	ListCell *cell;

	foreach(cell, bloom_conditions_at(grouping))
	{
		if (!has_outcome(lfirst(cell), grouping, true))
			return NULL;
	}
	target->exprs =
		(List *) substitute((Node *) target->exprs, &(LoneRow){grouping, -1});
	return target;
}
