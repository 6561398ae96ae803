/*
 * key_casts.c
 *	  Keeping a key's cast when a call is sent to another server.
 *
 * postgres_fdw leaves out implicit casts, trusting the other server to add them again.
 * But our functions take any type, so a varchar that an inlined function has made a
 * char(n) would arrive as a varchar, and its trailing blanks would count.
 *
 * Whether a cast is shown changes nothing else: equal() ignores it.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "functions/build_agg.h"
#include "planner/key_casts.h"

/* For the arguments of a call, which are changed in place. */
void
bloom_show_casts(List *arguments)
{
	ListCell *cell;

	foreach(cell, arguments)
	{
		Node *argument = IsA(lfirst(cell), TargetEntry)
							 ? (Node *) lfirst_node(TargetEntry, cell)->expr
							 : lfirst(cell);
		RelabelType *relabel = (RelabelType *) argument;
		FuncExpr *call = (FuncExpr *) argument;

		if (IsA(argument, RelabelType) &&
			relabel->resulttype != exprType((Node *) relabel->arg))
			relabel->relabelformat = COERCE_EXPLICIT_CAST;
		else if (IsA(argument, FuncExpr) && call->funcformat == COERCE_IMPLICIT_CAST)
			call->funcformat = COERCE_EXPLICIT_CAST;
	}
}

static bool
show_in_aggregates(Node *node, void *unused)
{
	BloomAggregate ours;

	if (node && IsA(node, Aggref) &&
		bloom_identify_aggregate(((Aggref *) node)->aggfnoid, &ours))
		bloom_show_casts(((Aggref *) node)->args);
	return expression_tree_walker(node, show_in_aggregates, NULL);
}

void
bloom_show_aggregate_casts(Node *expressions)
{
	(void) show_in_aggregates(expressions, NULL);
}
