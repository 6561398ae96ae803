/*
 * probe_scan.c
 *	  BloomScan: a sequential scan that probes a filter a page at a time.
 *
 * bloom_contains() sees one row, so on a large filter it waits for memory each
 * time.  This scan hashes the keys of a whole heap page, probes them behind
 * prefetches, and strikes the rows that fail from the page's list of visible
 * tuples, before the executor has spent anything on them.
 *
 * Nothing else may change, so working ahead must raise no error that a Seq Scan
 * would not.  If the plan is sure to read all rows, any error would come anyway.
 * Otherwise the scan works ahead only on columns that cannot fail to hash, and
 * leaves other pages to the ordinary clause.  It starts only after that clause has
 * run once, which checks the user's rights and computes the filter.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"

#include "executor/custom_node.h"
#include "executor/demand.h"
#include "executor/heap_scan.h"
#include "executor/probe_clause.h"
#include "executor/probe_scan.h"
#include "filter/reader.h"
#include "key/page_reader.h"

typedef struct BloomScanState
{
	CustomScanState css;
	BloomProbe probe;
	BloomPageKey *key;
	ExprState *filter;

	/* The scan's conditions: those before the probe, the probe, and those after it. */
	ExprState *before;
	ExprState *clause;
	ExprState *after;
	bool before_is_repeatable;
	BloomDemand demand;

	/* Since the last rescan. */
	bool clause_has_run;
	bool has_returned_row;
	bool filter_was_checked; /* for being empty */

	BloomKeyBatch batch;
	MemoryContext batch_context;
	BloomPage page;

	BlockNumber judged_block;
	bool judged_before; /* the verdicts cover the earlier clauses too */
	uint8 verdicts[MaxHeapTuplesPerPage + 1]; /* by offset number */
} BloomScanState;

/* The batch lasts while the filter's kind stays the same. */
static void
prepare_batch(BloomScanState *state, BloomKind kind)
{
	MemoryContext caller;

	if (state->batch.size > 0 && bloom_same_kind(state->batch.kind, kind))
		return;
	MemoryContextReset(state->batch_context);
	caller = MemoryContextSwitchTo(state->batch_context);
	bloom_batch_init(&state->batch, BLOOM_BATCH_PROBE, kind, MaxHeapTuplesPerPage);
	MemoryContextSwitchTo(caller);
}

/* Gives a verdict on each visible tuple of the scan's page, if that is safe. */
static bool
judge_page(BloomScanState *state, Datum filter, bool reads_all)
{
	BloomPage *page = &state->page;
	uint8 outcomes[] = {state->probe.if_absent, state->probe.if_present};
	bool found[MaxHeapTuplesPerPage];

	bloom_page_load(page, &state->css.ss);
	if (reads_all)
	{
		memset(state->verdicts, BLOOM_VERDICT_FALSE, sizeof(state->verdicts));
		bloom_page_select(page, state->before);
		bloom_page_hash(page, state->key, &state->batch);
	}
	else if (!bloom_page_hash_safely(page, state->key, &state->batch))
		return false;

	bloom_batch_probe(&state->batch, filter, found);
	for (int i = 0; i < page->nrows; i++)
		state->verdicts[page->rows[i]] = outcomes[found[i]];

	state->judged_block = page->scan->rs_cblock;
	state->judged_before = reads_all || state->before == NULL;

	/* Expressions may have used the slot. */
	ExecStoreBufferHeapTuple(&page->scan->rs_ctup, page->slot, page->scan->rs_cbuf);
	return true;
}

/* Removes the failing tuples from the page's list, except for the current one. */
static void
strike_tuples(BloomScanState *state)
{
	HeapScanDesc scan = state->page.scan;
	int ntuples = (int) scan->rs_ntuples;
	int kept = 1;

	for (int i = 1; i < ntuples; i++)
	{
		OffsetNumber offset = scan->rs_vistuples[i];

		scan->rs_vistuples[kept] = offset;
		kept += state->verdicts[offset] != BLOOM_VERDICT_FALSE;
	}
	scan->rs_ntuples = kept;

	InstrCountFiltered1(state, ntuples - kept);
	bloom_page_count_read(&state->page, ntuples - kept);
}

static bool
is_empty(const BloomFilter *head)
{
	return !bloom_filter_has_null(head) && bloom_filter_rate(head) == 0;
}

/* Judges the page that the scan has reached.  Returns false if no row can pass. */
static pg_noinline bool
look_ahead(BloomScanState *state)
{
	ExprContext *econtext = state->css.ss.ps.ps_ExprContext;
	MemoryContext caller = MemoryContextSwitchTo(econtext->ecxt_per_tuple_memory);
	bool reads_all =
		state->before_is_repeatable &&
		(state->demand == BLOOM_DEMAND_ALL ||
		 (state->demand == BLOOM_DEMAND_ALL_AFTER_FIRST && state->has_returned_row));
	bool isnull;

	/* A constant or a parameter, so it outlasts the memory of any row. */
	Datum filter = ExecEvalExpr(state->filter, econtext, &isnull);
	const BloomFilter *head = isnull ? NULL : bloom_stored_head(filter);
	bool can_pass = head == NULL || state->filter_was_checked ||
					!state->before_is_repeatable ||
					state->probe.if_absent != BLOOM_VERDICT_FALSE || !is_empty(head);

	if (head && can_pass)
	{
		state->filter_was_checked = true;
		prepare_batch(state, bloom_filter_kind(head));

		/* Earlier clauses may fail or have side effects, so they must see each row. */
		if (judge_page(state, filter, reads_all) && state->judged_before)
			strike_tuples(state);
	}
	MemoryContextSwitchTo(caller);
	return can_pass;
}

static bool
row_passes(BloomScanState *state, ExprContext *econtext)
{
	HeapScanDesc scan = (HeapScanDesc) state->css.ss.ss_currentScanDesc;
	bool judged = scan->rs_cblock == state->judged_block;
	BloomVerdict verdict =
		judged ? state->verdicts[ItemPointerGetOffsetNumber(&scan->rs_ctup.t_self)]
			   : BLOOM_VERDICT_UNKNOWN;

	if (!(judged && state->judged_before) && !ExecQual(state->before, econtext))
		return false;
	if (verdict == BLOOM_VERDICT_UNKNOWN)
	{
		verdict = ExecQual(state->clause, econtext) ? BLOOM_VERDICT_TRUE
													: BLOOM_VERDICT_FALSE;
		state->clause_has_run = true;
	}
	return verdict == BLOOM_VERDICT_TRUE && ExecQual(state->after, econtext);
}

static TupleTableSlot *
exec_scan(CustomScanState *node)
{
	BloomScanState *state = (BloomScanState *) node;
	ExprContext *econtext = node->ss.ps.ps_ExprContext;
	TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;

	if (unlikely(node->ss.ps.state->es_epq_active))
		return bloom_heap_exec_plain(node);

	econtext->ecxt_scantuple = slot;
	while (bloom_heap_next(&node->ss))
	{
		CHECK_FOR_INTERRUPTS();
		ResetExprContext(econtext);
		if (bloom_heap_starts_page(&node->ss) && state->clause_has_run &&
			!look_ahead(state))
			break;
		if (row_passes(state, econtext))
		{
			state->has_returned_row = true;
			return bloom_node_project(node);
		}
		InstrCountFiltered1(node, 1);
	}
	return ExecClearTuple(node->ss.ps.ps_ProjInfo ? node->ss.ps.ps_ResultTupleSlot
												  : slot);
}

static void
begin_scan(CustomScanState *node, EState *estate, int eflags)
{
	BloomScanState *state = (BloomScanState *) node;
	PlanState *planstate = &node->ss.ps;
	List *clauses = planstate->plan->qual;
	List *before;
	int position = 0;

	bloom_heap_begin(node);

	/* A recheck after a concurrent update sees one row, and has no page to judge. */
	if (estate->es_epq_active)
	{
		planstate->qual = ExecInitQual(clauses, planstate);
		return;
	}

	while (position < list_length(clauses) &&
		   !bloom_match_probe(list_nth(clauses, position), &state->probe, false))
		position++;
	if (position == list_length(clauses))
		elog(ERROR, "could not find the clause of a " BLOOM_SCAN_NAME);

	before = list_truncate(list_copy(clauses), position);
	state->before_is_repeatable = bloom_is_repeatable((Node *) before);
	state->before = ExecInitQual(before, planstate);
	state->clause = ExecInitQual(list_make1(list_nth(clauses, position)), planstate);
	state->after = ExecInitQual(list_copy_tail(clauses, position + 1), planstate);
	state->filter = ExecInitExpr(state->probe.filter, planstate);
	state->key =
		bloom_page_key_create(state->probe.keys, state->probe.form, NIL, &node->ss);
	state->batch_context =
		AllocSetContextCreate(CurrentMemoryContext, "bloom page", ALLOCSET_SMALL_SIZES);
	state->judged_block = InvalidBlockNumber;
	bloom_demand_matters = true;
}

static void
rescan(CustomScanState *node)
{
	BloomScanState *state = (BloomScanState *) node;

	state->clause_has_run = state->has_returned_row = state->filter_was_checked = false;
	state->judged_block = InvalidBlockNumber;
	bloom_heap_rescan(node);
}

static const CustomExecMethods exec_methods = {
	.CustomName = BLOOM_SCAN_NAME,
	.BeginCustomScan = begin_scan,
	.ExecCustomScan = exec_scan,
	.EndCustomScan = bloom_heap_end,
	.ReScanCustomScan = rescan,
	BLOOM_HEAP_SCAN_METHODS,
};

/* Does nothing for a node that is not a BloomScan. */
void
bloom_scan_set_demand(PlanState *node, BloomDemand demand)
{
	if (bloom_node_is(node, &exec_methods))
		((BloomScanState *) node)->demand = demand;
}

static Node *
create_state(CustomScan *plan)
{
	return bloom_node_create(sizeof(BloomScanState), &exec_methods);
}

const CustomScanMethods bloom_scan_methods = {BLOOM_SCAN_NAME, create_state};
