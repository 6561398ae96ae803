/*
 * pass_through.c
 *	  A test module that puts a custom node below a Finalize Aggregate.
 *
 * The node hands on the rows of a Gather unchanged.  Extensions differ in how
 * such a node describes its columns, so pass_through.columns offers several ways.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/extensible.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/planner.h"
#include "utils/guc.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

typedef enum Description
{
	AS_AGGREGATES,
	AS_OTHER_AGGREGATES,
	AS_INPUT,
	AS_MISSING_INPUT,
	AS_NULLS,
} Description;

static const struct config_enum_entry descriptions[] = {
	{"aggregates", AS_AGGREGATES, false},
	{"other aggregates", AS_OTHER_AGGREGATES, false},
	{"input", AS_INPUT, false},
	{"missing input", AS_MISSING_INPUT, false},
	{"nulls", AS_NULLS, false},
	{NULL, 0, false},
};

static int description;

static void
begin_scan(CustomScanState *node, EState *estate, int eflags)
{
	Plan *input = linitial(castNode(CustomScan, node->ss.ps.plan)->custom_plans);

	node->custom_ps = list_make1(ExecInitNode(input, estate, eflags));
}

static TupleTableSlot *
exec_scan(CustomScanState *node)
{
	TupleTableSlot *row = ExecProcNode(linitial(node->custom_ps));

	return TupIsNull(row) ? NULL : ExecCopySlot(node->ss.ss_ScanTupleSlot, row);
}

static void
end_scan(CustomScanState *node)
{
	ExecEndNode(linitial(node->custom_ps));
}

static const CustomExecMethods exec_methods = {
	.CustomName = "PassThrough",
	.BeginCustomScan = begin_scan,
	.ExecCustomScan = exec_scan,
	.EndCustomScan = end_scan,
};

static Node *
create_state(CustomScan *plan)
{
	CustomScanState *state = makeNode(CustomScanState);

	state->methods = &exec_methods;
	return (Node *) state;
}

static const CustomScanMethods scan_methods = {
	.CustomName = "PassThrough",
	.CreateCustomScanState = create_state,
};

/* What the node says of a column, given the partial aggregate that computes it. */
static Expr *
describe(TargetEntry *column)
{
	Aggref *aggregate = castNode(Aggref, copyObjectImpl(column->expr));
	Var *input = makeVarFromTargetEntry(OUTER_VAR, column);

	switch ((Description) description)
	{
		case AS_AGGREGATES:
			return (Expr *) aggregate;
		case AS_OTHER_AGGREGATES:
			aggregate->aggfnoid = InvalidOid;
			return (Expr *) aggregate;
		case AS_INPUT:
			return (Expr *) input;
		case AS_MISSING_INPUT:
			input->varattno = MaxAttrNumber;
			return (Expr *) input;
		case AS_NULLS:
			break;
	}
	return (Expr *) makeNullConst(input->vartype, -1, InvalidOid);
}

static Plan *
pass_through(Plan *gather)
{
	CustomScan *scan = makeNode(CustomScan);
	ListCell *cell;

	scan->methods = &scan_methods;
	scan->custom_plans = list_make1(gather);
	foreach(cell, outerPlan(gather)->targetlist)
	{
		TargetEntry *column = lfirst_node(TargetEntry, cell);
		Expr *output = (Expr *) makeVarFromTargetEntry(INDEX_VAR, column);

		scan->custom_scan_tlist =
			lappend(scan->custom_scan_tlist,
					makeTargetEntry(describe(column), column->resno, NULL, false));
		scan->scan.plan.targetlist =
			lappend(scan->scan.plan.targetlist,
					makeTargetEntry(output, column->resno, NULL, false));
	}
	return &scan->scan.plan;
}

static PlannedStmt *
plan_query(Query *query, const char *text, int options, ParamListInfo parameters)
{
	PlannedStmt *statement = standard_planner(query, text, options, parameters);
	Plan *top = statement->planTree;

	if (IsA(top, Agg) && DO_AGGSPLIT_COMBINE(((Agg *) top)->aggsplit) &&
		IsA(outerPlan(top), Gather))
		outerPlan(top) = pass_through(outerPlan(top));
	return statement;
}

void
_PG_init(void)
{
	DefineCustomEnumVariable(
		"pass_through.columns", "Sets how the node describes its columns.", NULL,
		&description, AS_AGGREGATES, descriptions, PGC_USERSET, 0, NULL, NULL, NULL);
	planner_hook = plan_query;
}
