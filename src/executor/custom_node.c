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
	Plan *input = linitial(castNode(CustomScan, node->ss.ps.plan)->custom_plans);

	eflags &= ~(EXEC_FLAG_BACKWARD | EXEC_FLAG_MARK);
	node->custom_ps = list_make1(ExecInitNode(input, node->ss.ps.state, eflags));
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

/* ExecReScan() tells only a node's outer and inner plans of changed parameters. */
void
bloom_node_rescan_input(CustomScanState *node)
{
	PlanState *input = bloom_node_input(node);

	if (node->ss.ps.chgParam)
		UpdateChangedParamSet(input, node->ss.ps.chgParam);
	if (input->chgParam == NULL)
		ExecReScan(input);
}

void
bloom_node_end_input(CustomScanState *node)
{
	ExecEndNode(bloom_node_input(node));
}
