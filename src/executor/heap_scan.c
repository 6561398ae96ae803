/*
 * heap_scan.c
 *	  What our scans of a table have in common with a sequential scan.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "executor/heap_scan.h"

/*
 * The server has compiled the node's expressions for a virtual slot.  This starts
 * over with one for heap tuples, and leaves the node to compile its conditions.
 */
void
bloom_heap_begin(CustomScanState *node)
{
	Relation table = node->ss.ss_currentRelation;

	Assert(table->rd_tableam == GetHeapamTableAmRoutine());
	node->ss.ps.subPlan = NIL;
	node->ss.ps.qual = NULL;
	ExecInitScanTupleSlot(node->ss.ps.state, &node->ss, RelationGetDescr(table),
						  table_slot_callbacks(table));
	ExecAssignScanProjectionInfo(&node->ss);
}

static TupleTableSlot *
next_row(ScanState *node)
{
	return bloom_heap_next(node) ? node->ss_ScanTupleSlot : NULL;
}

/* The scan has no condition outside its qual. */
bool
bloom_heap_recheck(ScanState *node, TupleTableSlot *slot)
{
	return true;
}

/* Returns the next row just as a Seq Scan would. */
TupleTableSlot *
bloom_heap_exec_plain(CustomScanState *node)
{
	return ExecScan(&node->ss, next_row, bloom_heap_recheck);
}

void
bloom_heap_end(CustomScanState *node)
{
	if (node->ss.ss_currentScanDesc)
		table_endscan(node->ss.ss_currentScanDesc);
}

void
bloom_heap_rescan(CustomScanState *node)
{
	if (node->ss.ss_currentScanDesc)
		table_rescan(node->ss.ss_currentScanDesc, NULL);
	ExecScanReScan(&node->ss);
}

Size
bloom_heap_estimate_shared(CustomScanState *node, ParallelContext *context)
{
	return table_parallelscan_estimate(node->ss.ss_currentRelation,
									   node->ss.ps.state->es_snapshot);
}

void
bloom_heap_join_shared(CustomScanState *node, shm_toc *toc, void *shared)
{
	node->ss.ss_currentScanDesc =
		table_beginscan_parallel(node->ss.ss_currentRelation, shared);
}

void
bloom_heap_begin_shared(CustomScanState *node, ParallelContext *context, void *shared)
{
	table_parallelscan_initialize(node->ss.ss_currentRelation, shared,
								  node->ss.ps.state->es_snapshot);
	bloom_heap_join_shared(node, NULL, shared);
}

void
bloom_heap_restart_shared(CustomScanState *node, ParallelContext *context, void *shared)
{
	table_parallelscan_reinitialize(node->ss.ss_currentRelation, shared);
}
