/*
 * heap_scan.h
 *	  What our scans of a table have in common with a sequential scan.
 */
#ifndef BLOOM_HEAP_SCAN_H
#define BLOOM_HEAP_SCAN_H

#include "access/heapam.h"
#include "nodes/extensible.h"

extern void bloom_heap_begin(CustomScanState *node);
extern TupleTableSlot *bloom_heap_exec_plain(CustomScanState *node);
extern bool bloom_heap_recheck(ScanState *node, TupleTableSlot *slot);
extern void bloom_heap_end(CustomScanState *node);
extern void bloom_heap_rescan(CustomScanState *node);
extern Size bloom_heap_estimate_shared(CustomScanState *node, ParallelContext *context);
extern void bloom_heap_begin_shared(CustomScanState *node, ParallelContext *context,
									void *shared);
extern void bloom_heap_restart_shared(CustomScanState *node, ParallelContext *context,
									  void *shared);
extern void bloom_heap_join_shared(CustomScanState *node, shm_toc *toc, void *shared);

/* The members of CustomExecMethods that are the same for all of them. */
#define BLOOM_HEAP_SCAN_METHODS \
	.EstimateDSMCustomScan = bloom_heap_estimate_shared, \
	.InitializeDSMCustomScan = bloom_heap_begin_shared, \
	.ReInitializeDSMCustomScan = bloom_heap_restart_shared, \
	.InitializeWorkerCustomScan = bloom_heap_join_shared

/* Puts the next row into the node's scan slot, or returns false at the end. */
static inline bool
bloom_heap_next(ScanState *node)
{
	EState *estate = node->ps.state;

	if (unlikely(node->ss_currentScanDesc == NULL))
		node->ss_currentScanDesc =
			table_beginscan(node->ss_currentRelation, estate->es_snapshot, 0, NULL);
	return table_scan_getnextslot(node->ss_currentScanDesc, estate->es_direction,
								  node->ss_ScanTupleSlot);
}

/* Whether that row is the first of a page, so that bloom_page_load() can follow. */
static inline bool
bloom_heap_starts_page(ScanState *node)
{
	HeapScanDesc scan = (HeapScanDesc) node->ss_currentScanDesc;

	return scan->rs_cindex == 0 && (scan->rs_base.rs_flags & SO_ALLOW_PAGEMODE) &&
		   ScanDirectionIsForward(node->ps.state->es_direction);
}

#endif
