/*
 * custom_node.h
 *	  What all our plan nodes have in common.
 */
#ifndef BLOOM_CUSTOM_NODE_H
#define BLOOM_CUSTOM_NODE_H

#include "executor/executor.h"
#include "nodes/extensible.h"

extern Node *bloom_node_create(size_t size, const CustomExecMethods *methods);

/* For a node with one plan below it. */
extern void bloom_node_begin_input(CustomScanState *node, int eflags);
extern void bloom_node_pass_slots(CustomScanState *node);
extern bool bloom_node_take_input_row(CustomScanState *node);
extern void bloom_node_rescan_input(CustomScanState *node);
extern void bloom_node_end_input(CustomScanState *node);

static inline PlanState *
bloom_node_input(const CustomScanState *node)
{
	return outerPlanState(node);
}

/* The node's result for the row in its scan slot. */
static inline TupleTableSlot *
bloom_node_project(CustomScanState *node)
{
	return node->ss.ps.ps_ProjInfo ? ExecProject(node->ss.ps.ps_ProjInfo)
								   : node->ss.ss_ScanTupleSlot;
}

static inline bool
bloom_node_is(const PlanState *node, const CustomExecMethods *methods)
{
	return IsA(node, CustomScanState) &&
		   ((const CustomScanState *) node)->methods == methods;
}

#endif
