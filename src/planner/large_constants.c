/*
 * large_constants.c
 *	  Keeps large filters out of the plan that is sent to workers.
 *
 * A plan goes to workers as text, with each byte of a constant as a number, and
 * the value of a PL/pgSQL variable is such a constant.  So a large filter moves to
 * an InitPlan, whose result goes as it is.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/subselect.h"

#include "functions/io.h"
#include "planner/large_constants.h"

/* Writing a smaller constant into a plan takes less time than starting a worker. */
#define LARGE_FILTER_BYTES 32768

/* The large constants of a query, and the parameters that replace them. */
typedef struct Hoisting
{
	PlannerInfo *root;
	List *constants;
	List *parameters;
} Hoisting;

static bool
is_large_filter(const Node *node)
{
	const Const *constant = (const Const *) node;

	return IsA(node, Const) && !constant->constisnull && constant->constlen == -1 &&
		   toast_raw_datum_size(constant->constvalue) >= LARGE_FILTER_BYTES &&
		   bloom_is_filter_type(constant->consttype);
}

/* A parameter that an InitPlan of the outermost query sets to the constant. */
static Param *
make_init_plan(PlannerInfo *root, Const *constant)
{
	PlannerInfo *subroot = makeNode(PlannerInfo);
	Result *result = makeNode(Result);
	Param *parameter;

	while (root->parent_root)
		root = root->parent_root;
	subroot->parse = makeNode(Query);
	subroot->glob = root->glob;
	subroot->parent_root = root;
	subroot->query_level = root->query_level + 1;

	/* It is not marked parallel safe, so workers are not sent this plan. */
	result->plan.targetlist =
		list_make1(makeTargetEntry((Expr *) constant, 1, NULL, false));
	result->plan.plan_rows = 1;

	parameter = SS_make_initplan_output_param(
		root, constant->consttype, constant->consttypmod, constant->constcollid);
	SS_make_initplan_from_plan(root, subroot, &result->plan, parameter);
	return parameter;
}

/* Equal constants get one parameter, since the planner matches equal expressions. */
static Param *
parameter_for(Hoisting *hoisting, Const *constant)
{
	ListCell *cell;

	foreach(cell, hoisting->constants)
	{
		Const *known = lfirst(cell);

		/* The copies for each partition share their bytes, and need no comparing. */
		if ((known->constvalue == constant->constvalue &&
			 known->consttype == constant->consttype) ||
			equal(known, constant))
			return copyObject(list_nth_node(Param, hoisting->parameters,
											foreach_current_index(cell)));
	}
	hoisting->constants = lappend(hoisting->constants, constant);
	hoisting->parameters =
		lappend(hoisting->parameters, make_init_plan(hoisting->root, constant));
	return llast(hoisting->parameters);
}

/* Changes the arguments of calls in place, since all paths share them. */
static bool
hoist_arguments(Node *node, Hoisting *hoisting)
{
	List *arguments = NIL;
	ListCell *cell;

	/* The arguments of GROUPING() are keys of groups too. */
	if (node == NULL || IsA(node, GroupingFunc))
		return false;
	if (IsA(node, RestrictInfo))
		return hoist_arguments((Node *) ((RestrictInfo *) node)->clause, hoisting);
	if (IsA(node, FuncExpr))
		arguments = ((FuncExpr *) node)->args;
	else if (IsA(node, OpExpr))
		arguments = ((OpExpr *) node)->args;

	foreach(cell, arguments)
	{
		if (is_large_filter(lfirst(cell)))
			lfirst(cell) = parameter_for(hoisting, lfirst(cell));
	}
	return expression_tree_walker(node, hoist_arguments, hoisting);
}

static bool
has_large_filter(Node *node, void *unused)
{
	return node != NULL && (is_large_filter(node) ||
							expression_tree_walker(node, has_large_filter, NULL));
}

/* A clause that an index answers must stay equal to the index's expression. */
static bool
indexes_large_filter(const RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, rel->indexlist)
	{
		if (has_large_filter((Node *) lfirst_node(IndexOptInfo, cell)->indexprs, NULL))
			return true;
	}
	return false;
}

static bool
should_hoist(const PlannerInfo *root)
{
	bool may_use_workers = false;

	for (int i = 1; i < root->simple_rel_array_size; i++)
	{
		const RelOptInfo *rel = root->simple_rel_array[i];

		if (rel == NULL)
			continue;
		if (indexes_large_filter(rel))
			return false;
		may_use_workers |= rel->partial_pathlist != NIL;
	}
	return may_use_workers;
}

/*
 * The parts of the target list that can change.  The planner has made copies of some
 * expressions, and will look for them again by comparing.
 */
static List *
changeable_outputs(PlannerInfo *root)
{
	Query *query = root->parse;
	List *outputs = NIL;
	ListCell *cell;

	if (query->sortClause || query->distinctClause || query->hasWindowFuncs ||
		query->hasTargetSRFs || query->havingQual)
		return NIL;

	foreach(cell, root->processed_tlist)
	{
		TargetEntry *entry = lfirst(cell);

		/* Outside an aggregate, any part of the entry may be a group's key. */
		if (query->groupClause)
			outputs =
				list_concat(outputs, pull_var_clause((Node *) entry->expr,
													 PVC_INCLUDE_AGGREGATES |
														 PVC_INCLUDE_PLACEHOLDERS));
		else if (entry->ressortgroupref == 0)
			outputs = lappend(outputs, entry->expr);
	}
	return outputs;
}

/* This comes last, so that the estimates still see the filters. */
void
bloom_hoist_large_filters(PlannerInfo *root)
{
	Hoisting hoisting = {.root = root};

	if (!should_hoist(root))
		return;

	for (int i = 1; i < root->simple_rel_array_size; i++)
	{
		RelOptInfo *rel = root->simple_rel_array[i];

		if (rel != NULL && rel->consider_parallel)
			(void) hoist_arguments(
				(Node *) list_make2(rel->baserestrictinfo, rel->joininfo), &hoisting);
	}
	(void) hoist_arguments((Node *) changeable_outputs(root), &hoisting);
}
