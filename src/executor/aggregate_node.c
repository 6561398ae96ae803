/*
 * aggregate_node.c
 *	  BloomAggregate: returns the filters of the BloomBuild below it, as one row.
 *
 * It stands where an Agg node without GROUP BY would.  Its scan tuple has the
 * results of the aggregate calls, to which it applies HAVING and the target list.
 */
#include "postgres.h"

#include "catalog/objectaccess.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "executor/aggregate_node.h"
#include "executor/build_node.h"
#include "executor/custom_node.h"

typedef struct BloomAggregateState
{
	CustomScanState css;
	MemoryContext filters;
	bool returned;
} BloomAggregateState;

static TupleTableSlot *
next_row(ScanState *node)
{
	BloomAggregateState *state = (BloomAggregateState *) node;
	MemoryContext caller;
	bool stopped;

	if (state->returned)
	{
		/* Whoever asks for another row is done with the first. */
		ExecClearTuple(node->ss_ScanTupleSlot);
		MemoryContextReset(state->filters);
		return NULL;
	}
	state->returned = true;

	caller = MemoryContextSwitchTo(state->filters);
	(void) bloom_build_results(bloom_node_input(&state->css), node->ss_ScanTupleSlot,
							   &stopped);
	Assert(!stopped);
	MemoryContextSwitchTo(caller);
	return node->ss_ScanTupleSlot;
}

static TupleTableSlot *
exec_aggregate(CustomScanState *node)
{
	ExprContext *econtext = node->ss.ps.ps_ExprContext;

	/* Not ExecScan(), which takes a node without a table for a join in a recheck. */
	econtext->ecxt_scantuple = next_row(&node->ss);
	if (econtext->ecxt_scantuple == NULL)
		return NULL;
	if (!ExecQual(node->ss.ps.qual, econtext))
	{
		InstrCountFiltered1(node, 1);
		return NULL;
	}
	return bloom_node_project(node);
}

static void
begin_aggregate(CustomScanState *node, EState *estate, int eflags)
{
	ListCell *cell;

	/* As in an Agg node, the user needs the right to execute each aggregate. */
	foreach(cell, castNode(CustomScan, node->ss.ps.plan)->custom_scan_tlist)
	{
		Oid aggregate =
			castNode(Aggref, lfirst_node(TargetEntry, cell)->expr)->aggfnoid;
		AclResult result = bloom_function_aclcheck(aggregate, GetUserId());

		if (result != ACLCHECK_OK)
			aclcheck_error(result, OBJECT_AGGREGATE, get_func_name(aggregate));
		InvokeFunctionExecuteHook(aggregate);
	}

	((BloomAggregateState *) node)->filters = AllocSetContextCreate(
		CurrentMemoryContext, "bloom filters", ALLOCSET_DEFAULT_SIZES);
	bloom_node_begin_input(node, eflags);
}

static void
rescan_aggregate(CustomScanState *node)
{
	BloomAggregateState *state = (BloomAggregateState *) node;

	ExecClearTuple(node->ss.ss_ScanTupleSlot);
	MemoryContextReset(state->filters);
	state->returned = false;
	bloom_node_rescan_input(node);
}

static const CustomExecMethods exec_methods = {
	.CustomName = BLOOM_AGGREGATE_NAME,
	.BeginCustomScan = begin_aggregate,
	.ExecCustomScan = exec_aggregate,
	.EndCustomScan = bloom_node_end_input,
	.ReScanCustomScan = rescan_aggregate,
};

static Node *
create_state(CustomScan *plan)
{
	return bloom_node_create(sizeof(BloomAggregateState), &exec_methods);
}

const CustomScanMethods bloom_aggregate_methods = {BLOOM_AGGREGATE_NAME, create_state};
