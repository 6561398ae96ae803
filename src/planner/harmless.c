/*
 * harmless.c
 *	  What may be evaluated again, or for rows that the server would have skipped.
 *
 * A repeatable expression gives the same value each time, and has no side effect.  It
 * may be evaluated twice or never, for a row that the server would evaluate it for.  A
 * harmless one cannot fail either, and so may be evaluated for any row.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "executor/probe_clause.h"
#include "functions/aggregate_arguments.h"
#include "planner/harmless.h"
#include "planner/path_tree.h"
#include "planner/planning.h"

/* Functions that are common in keys and cannot fail, though not marked leakproof. */
static const Oid safe_functions[] = {
	F_BTRIM_TEXT, F_BTRIM_TEXT_TEXT, F_LTRIM_TEXT,	F_RTRIM_TEXT,  F_LOWER_TEXT,
	F_UPPER_TEXT, F_TEXTCAT,		 F_LENGTH_TEXT, F_TEXT_BPCHAR, F_NUMERIC_EQ,
	F_NUMERIC_NE, F_NUMERIC_LT,		 F_NUMERIC_LE,	F_NUMERIC_GT,  F_NUMERIC_GE,
	F_ENUM_EQ,	  F_ENUM_NE,		 F_JSONB_EQ,	F_NOW,
};

bool
bloom_is_count(Oid function)
{
	return function == F_COUNT_ || function == F_COUNT_ANY;
}

bool
bloom_is_rank(Oid function)
{
	return function == F_ROW_NUMBER || function == F_RANK_ || function == F_DENSE_RANK_;
}

/* A leakproof function raises no error that depends on its arguments' values. */
static bool
may_fail(Oid function, void *unused)
{
	for (size_t i = 0; i < lengthof(safe_functions); i++)
	{
		if (safe_functions[i] == function)
			return false;
	}
	return !get_func_leakproof(function) ||
		   func_volatile(function) == PROVOLATILE_VOLATILE;
}

/* Comparing text fails if its collation is ambiguous. */
static bool
lacks_collation(Node *call, List *arguments)
{
	return arguments != NIL && !OidIsValid(exprInputCollation(call)) &&
		   type_is_collatable(exprType(linitial(arguments)));
}

static bool
is_printable(Oid type)
{
	TYPCATEGORY category;
	bool is_preferred;

	get_type_category_preferred(type, &category, &is_preferred);
	return type == UUIDOID || type == JSONOID ||
		   (type < FirstGenbkiObjectId &&
			(category == TYPCATEGORY_NUMERIC || category == TYPCATEGORY_DATETIME ||
			 category == TYPCATEGORY_GEOMETRIC));
}

/*
 * These system columns change when a row is locked or updated, whatever the snapshot.
 */
static bool
is_unsteady_column(const Node *node)
{
	AttrNumber number = IsA(node, Var) ? ((const Var *) node)->varattno : 0;

	return number == MaxTransactionIdAttributeNumber ||
		   number == MinCommandIdAttributeNumber ||
		   number == MaxCommandIdAttributeNumber;
}

/* Whether the node itself is harmless, whatever its arguments are. */
bool
bloom_is_harmless_step(Node *node)
{
	switch (nodeTag(node))
	{
		case T_BooleanTest:
		case T_BoolExpr:
		case T_CaseExpr:
		case T_CaseTestExpr:
		case T_CoalesceExpr:
		case T_CollateExpr:
		case T_Const:
		case T_ConvertRowtypeExpr:
		case T_List:
		case T_NullTest:
		case T_PlaceHolderVar:
		case T_RelabelType:
		case T_RowExpr:
		case T_SortGroupClause:
		case T_SQLValueFunction:
		case T_TargetEntry:
			return true;

		case T_Var:
			return !is_unsteady_column(node);

		case T_ArrayExpr:
			return !((ArrayExpr *) node)->multidims;

		/* Reading it may run a subquery. */
		case T_Param:
			return ((Param *) node)->paramkind != PARAM_EXEC ||
				   bloom_planning->is_without_not_in;

		case T_FuncExpr:
			return !check_functions_in_node(node, may_fail, NULL) &&
				   !lacks_collation(node, ((FuncExpr *) node)->args);
		case T_DistinctExpr:
		case T_NullIfExpr:
		case T_OpExpr:
			return !check_functions_in_node(node, may_fail, NULL) &&
				   !lacks_collation(node, ((OpExpr *) node)->args);
		case T_ScalarArrayOpExpr:
			return !check_functions_in_node(node, may_fail, NULL) &&
				   !lacks_collation(node, ((ScalarArrayOpExpr *) node)->args);

		case T_CoerceViaIO:
			return ((CoerceViaIO *) node)->resulttype == TEXTOID &&
				   is_printable(exprType((Node *) ((CoerceViaIO *) node)->arg));

		case T_Aggref:
			return bloom_is_count(((Aggref *) node)->aggfnoid);
		case T_WindowFunc:
			return bloom_is_rank(((WindowFunc *) node)->winfnoid);

		default:
			return BLOOM_IS_RUN_CONDITION(node);
	}
}

static bool
may_do_harm(Node *node, void *unused)
{
	return node != NULL && (!bloom_is_harmless_step(node) ||
							expression_tree_walker(node, may_do_harm, NULL));
}

bool
bloom_is_harmless(Node *expression)
{
	return !may_do_harm(expression, NULL);
}

static bool
is_volatile_part(Oid aggregate, AttrNumber column)
{
	Oid function = bloom_aggregate_component(aggregate, column);

	return OidIsValid(function) && func_volatile(function) == PROVOLATILE_VOLATILE;
}

/* An aggregate is always marked immutable, whatever its functions are. */
static bool
has_volatile_parts(Oid function)
{
	return is_volatile_part(function, Anum_pg_aggregate_aggtransfn) ||
		   is_volatile_part(function, Anum_pg_aggregate_aggfinalfn) ||
		   is_volatile_part(function, Anum_pg_aggregate_aggmtransfn) ||
		   is_volatile_part(function, Anum_pg_aggregate_aggmfinalfn);
}

/* A stable function of a user's own may run queries, and send messages. */
static bool
may_have_effects(Oid function, void *unused)
{
	return function >= FirstNormalObjectId &&
		   (func_volatile(function) == PROVOLATILE_STABLE ||
			has_volatile_parts(function));
}

static bool
has_hidden_effects(Node *node, void *unused)
{
	return node != NULL && (is_unsteady_column(node) ||
							check_functions_in_node(node, may_have_effects, NULL) ||
							expression_tree_walker(node, has_hidden_effects, NULL));
}

/* Whether all that the path's own node evaluates is repeatable. */
bool
bloom_node_is_repeatable(const Path *path)
{
	Node *expressions = (Node *) bloom_expressions_at(path);

	return bloom_is_repeatable(expressions) && !has_hidden_effects(expressions, NULL);
}

/* Whether the path returns the same rows each time, if its inputs do. */
static bool
is_deterministic(const Path *path)
{
	/* The InitPlans of a subquery can belong to only one plan. */
	if (IsA(path, SubqueryScanPath))
		return path->parent->subroot->init_plans == NIL;

	/* A negative offset is an error. */
	if (IsA(path, WindowAggPath))
		return !(((const WindowAggPath *) path)->winclause->frameOptions &
				 (FRAMEOPTION_START_OFFSET | FRAMEOPTION_END_OFFSET));

	/* Which row of a group stays may differ, but the rules ask only for its key. */
	return bloom_is_table_scan(path) || bloom_is_stored_rows(path) ||
		   bloom_passes_all_rows(path) || bloom_is_append(path) ||
		   bloom_is_join(path) || IsA(path, AggPath) || IsA(path, GroupPath) ||
		   IsA(path, UniquePath) || IsA(path, UpperUniquePath) ||
		   IsA(path, MemoizePath);
}

/* Whether all or part of the path may run for nothing, or twice, or not at all. */
bool
bloom_path_is_harmless(Path *path)
{
	ListCell *cell;

	check_stack_depth();
	if (!is_deterministic(path) ||
		!bloom_is_harmless((Node *) bloom_expressions_at(path)))
		return false;
	foreach(cell, bloom_inputs(path))
	{
		if (!bloom_path_is_harmless(lfirst(cell)))
			return false;
	}
	return true;
}

static bool
lists_rows(const RangeTblEntry *entry)
{
	ListCell *cell;

	if (entry->rtekind == RTE_VALUES)
		return bloom_is_harmless((Node *) entry->values_lists);
	foreach(cell, entry->functions)
	{
		FuncExpr *call = (FuncExpr *) lfirst_node(RangeTblFunction, cell)->funcexpr;

		if (!IsA(call, FuncExpr) || call->funcid != F_UNNEST_ANYARRAY ||
			!bloom_is_harmless((Node *) call->args))
			return false;
	}
	return entry->rtekind == RTE_FUNCTION;
}

/* Notes each harmless VALUES and unnest(), in which a loader may send its batch. */
void
bloom_find_listed_rows(PlannerInfo *root)
{
	for (int i = 1; i < root->simple_rel_array_size; i++)
	{
		RelOptInfo *rel = root->simple_rel_array[i];

		if (rel && rel->subroot)
			bloom_find_listed_rows(rel->subroot);
		else if (rel && lists_rows(root->simple_rte_array[i]))
			bloom_planning->listed_rows = lappend(bloom_planning->listed_rows, rel);
	}
}
