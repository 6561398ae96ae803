/*
 * key_casts.c
 *	  Keeping a key's cast when a call is sent to another server.
 *
 * postgres_fdw leaves out implicit casts, trusting the other server to add them again.
 * But our functions take any type, so a varchar that an inlined function has made a
 * char(n) would arrive as a varchar, and its trailing blanks would count.
 *
 * Showing a cast does not disturb the planner, since equal() ignores that.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "functions/build_agg.h"
#include "functions/key_functions.h"
#include "planner/key_casts.h"

/* A cast deep in the key counts too: it gives an ARRAY[] or a CASE its type. */
static bool
show_casts(Node *node, void *unused)
{
	RelabelType *relabel = (RelabelType *) node;
	FuncExpr *call = (FuncExpr *) node;

	/* The server recognizes "CASE x WHEN" only if the casts of x stay implicit. */
	if (node == NULL || IsA(strip_implicit_coercions(node), CaseTestExpr))
		return false;
	if (IsA(node, RelabelType) &&
		relabel->resulttype != exprType((Node *) relabel->arg))
		relabel->relabelformat = COERCE_EXPLICIT_CAST;
	else if (IsA(node, FuncExpr) && call->funcformat == COERCE_IMPLICIT_CAST)
		call->funcformat = COERCE_EXPLICIT_CAST;
	return expression_tree_walker(node, show_casts, NULL);
}

/* For a call whose first argument is the filter.  The others are changed in place. */
void
bloom_show_casts(FuncExpr *call)
{
	(void) show_casts((Node *) list_copy_tail(call->args, 1), NULL);
}

static bool
show_in_calls(Node *node, void *unused)
{
	BloomAggregate ours;
	BloomKeyForm form;

	if (node == NULL)
		return false;
	if (IsA(node, RestrictInfo))
		return show_in_calls((Node *) ((RestrictInfo *) node)->clause, NULL);
	if (IsA(node, Aggref) &&
		bloom_identify_aggregate(((Aggref *) node)->aggfnoid, &ours))
		(void) show_casts((Node *) ((Aggref *) node)->args, NULL);
	if (IsA(node, ScalarArrayOpExpr) &&
		bloom_is_probe_function(((ScalarArrayOpExpr *) node)->opfuncid, &form))
		(void) show_casts(lsecond(((ScalarArrayOpExpr *) node)->args), NULL);
	return expression_tree_walker(node, show_in_calls, NULL);
}

/* The next two are for aggregates and @> ANY, which no support function gets to see. */
void
bloom_show_casts_in_table(RelOptInfo *table)
{
	(void) show_in_calls((Node *) table->baserestrictinfo, NULL);
	(void) show_in_calls((Node *) table->joininfo, NULL);
}

/* A join of partitions will copy its conditions from the partitioned tables. */
void
bloom_show_casts_in_query(PlannerInfo *root)
{
	(void) show_in_calls((Node *) root->processed_tlist, NULL);
	(void) show_in_calls(root->parse->havingQual, NULL);
	for (int i = 1; i < root->simple_rel_array_size; i++)
	{
		RelOptInfo *rel = root->simple_rel_array[i];

		if (rel && rel->reloptkind == RELOPT_BASEREL)
			(void) show_in_calls((Node *) rel->joininfo, NULL);
	}
}
