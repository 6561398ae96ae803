/*
 * custom_node.c
 *	  What all our plan nodes have in common.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "executor/custom_node.h"

/* A node's state, which has that size and starts with a CustomScanState. */
Node *
bloom_node_create(size_t size, const CustomExecMethods *methods)
{
	CustomScanState *node = palloc0(size);

	Assert(size >= sizeof(CustomScanState));
	NodeSetTag(node, T_CustomScanState);
	node->methods = methods;
	return (Node *) node;
}

/* None of these nodes reads its input backwards, or goes back to a mark. */
void
bloom_node_begin_input(CustomScanState *node, int eflags)
{
	eflags &= ~(EXEC_FLAG_BACKWARD | EXEC_FLAG_MARK);
	outerPlanState(node) =
		ExecInitNode(outerPlan(node->ss.ps.plan), node->ss.ps.state, eflags);
}

/*
 * For a node that evaluates its expressions on its input's own slot, and returns that
 * slot.  It may be of any kind.
 */
void
bloom_node_pass_slots(CustomScanState *node)
{
	node->ss.ps.scanopsfixed = false;
	node->ss.ps.resultopsset = true;
	node->ss.ps.resultopsfixed = false;
}

/* Puts the input's next row into the scan slot, or returns false at the end. */
bool
bloom_node_take_input_row(CustomScanState *node)
{
	TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;
	int natts = slot->tts_tupleDescriptor->natts;
	TupleTableSlot *row = ExecProcNode(bloom_node_input(node));

	if (TupIsNull(row))
		return false;

	/* ExecCopySlot() would copy the values themselves, which can be large. */
	slot_getallattrs(row);
	ExecClearTuple(slot);
	memcpy(slot->tts_values, row->tts_values, natts * sizeof(Datum));
	memcpy(slot->tts_isnull, row->tts_isnull, natts * sizeof(bool));
	node->ss.ps.ps_ExprContext->ecxt_scantuple = ExecStoreVirtualTuple(slot);
	return true;
}

/* An input whose parameters have changed rescans itself when it next runs. */
void
bloom_node_rescan_input(CustomScanState *node)
{
	PlanState *input = bloom_node_input(node);

	if (input->chgParam == NULL)
		ExecReScan(input);
}

void
bloom_node_end_input(CustomScanState *node)
{
	ExecEndNode(bloom_node_input(node));
}
