/*
 * scan.c
 *	  BloomScan: a sequential scan that probes a filter a page at a time.
 *
 * bloom_contains() sees one row, so on a large filter it waits for memory each
 * time.  This scan hashes the keys of a whole heap page, probes them behind
 * prefetches, and strikes the rows that fail from the page's list of visible
 * tuples, before the executor has spent anything on them.
 *
 * Nothing else may change.  So it works ahead only on plain columns whose
 * hashing cannot fail, and only after the ordinary clause has run once.  Any
 * row in doubt goes through the ordinary clause.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "pgstat.h"
#include "storage/bufmgr.h"

#include "compat.h"
#include "filter/filter.h"
#include "executor/probe_clause.h"
#include "executor/scan.h"
#include "filter/stored.h"

typedef struct BloomScanState
{
	CustomScanState css;
	BloomProbe probe;
	ExprState *filter;
	ExprState *before; /* the clauses, split at ours */
	ExprState *clause;
	ExprState *after;

	BloomKey *key;
	int ncolumns;
	AttrNumber columns[FUNC_MAX_ARGS];

	bool primed; /* the clause has run since the last rescan */
	BlockNumber judged_block;
	uint8 verdicts[MaxHeapTuplesPerPage + 1]; /* by offset number */
} BloomScanState;

/* Reads a tuple's key, or returns false if some of it would have to be detoasted. */
static pg_attribute_always_inline bool
read_key(BloomScanState *state, HeapTuple tuple, TupleDesc desc, NullableDatum *fields,
		 BloomKeyForm form)
{
	for (int i = 0; i < (form == BLOOM_KEY_FIELDS ? state->ncolumns : 1); i++)
	{
		BloomKeyType *type =
			form == BLOOM_KEY_FIELDS ? state->key->type->parts[i] : state->key->type;

		fields[i].value =
			heap_getattr(tuple, state->columns[i], desc, &fields[i].isnull);
		if (type->typlen == -1 && !fields[i].isnull &&
			!bloom_varlena_is_plain(fields[i].value))
			return false;
	}
	return true;
}

/* Gives a verdict on each visible tuple of the scan's page. */
static pg_attribute_always_inline void
judge_tuples(BloomScanState *state, HeapScanDesc scan, BloomReader reader,
			 BloomKeyForm form)
{
	Page page = BufferGetPage(scan->rs_cbuf);
	TupleDesc desc = RelationGetDescr(scan->rs_base.rs_rd);
	uint8 outcomes[] = {state->probe.if_absent, state->probe.if_present};
	uint64 hashes[MaxHeapTuplesPerPage];
	OffsetNumber hashed[MaxHeapTuplesPerPage];
	bool found[MaxHeapTuplesPerPage];
	NullableDatum fields[FUNC_MAX_ARGS];
	int ntuples = (int) scan->rs_ntuples;
	int n = 0;

	/* On an all-visible page, nothing has touched the tuples yet. */
	for (int i = 0; i < ntuples; i++)
		__builtin_prefetch(
			PageGetItem(page, PageGetItemId(page, scan->rs_vistuples[i])));

	for (int i = 0; i < ntuples; i++)
	{
		OffsetNumber offset = scan->rs_vistuples[i];
		HeapTupleData tuple = {
			.t_data = (HeapTupleHeader) PageGetItem(page, PageGetItemId(page, offset))};

		if (!read_key(state, &tuple, desc, fields, form))
			state->verdicts[offset] = BLOOM_VERDICT_UNKNOWN;
		else if (form == BLOOM_KEY_VALUE && fields[0].isnull)
			state->verdicts[offset] = outcomes[bloom_filter_has_null(reader.filter)];
		else
		{
			hashes[n] = bloom_key_hash(state->key, fields, form);
			if (unlikely(state->key->hashing.findings & BLOOM_FOUND_AMBIGUOUS_BLANKS))
				state->verdicts[offset] = BLOOM_VERDICT_UNKNOWN;
			else
				hashed[n++] = offset;
		}
	}

	memset(found, 0, n);
	bloom_reader_probe(reader, false, hashes, n, found);
	for (int i = 0; i < n; i++)
		state->verdicts[hashed[i]] = outcomes[found[i]];
}

/* Strikes the failing tuples from the page's list, but for the current, the first. */
static void
strike_tuples(BloomScanState *state, HeapScanDesc scan)
{
	Relation table = scan->rs_base.rs_rd;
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
	if (pgstat_should_count_relation(table))
		BLOOM_TUPLES_RETURNED(table->pgstat_info) += ntuples - kept;
}

/* Flattened, to inline the server's heap_getattr(). */
static __attribute__((flatten)) pg_noinline void
look_ahead(BloomScanState *state, HeapScanDesc scan)
{
	ExprContext *econtext = state->css.ss.ps.ps_ExprContext;
	MemoryContext caller = MemoryContextSwitchTo(econtext->ecxt_per_tuple_memory);
	bool isnull;
	Datum filter = ExecEvalExpr(state->filter, econtext, &isnull);

	if (!isnull)
	{
		BloomReader reader = bloom_reader_open(filter, scan->rs_ntuples);
		BloomKind kind = bloom_filter_kind(reader.filter);
		BloomKind both;

		if (bloom_kind_unify(kind, state->key->kind, true, &both) == BLOOM_FITS)
		{
			bloom_key_adapt(state->key, kind);
			if (state->probe.form == BLOOM_KEY_FIELDS)
				judge_tuples(state, scan, reader, BLOOM_KEY_FIELDS);
			else
				judge_tuples(state, scan, reader, BLOOM_KEY_VALUE);
			state->judged_block = scan->rs_cblock;

			/* Earlier clauses must still see every row: they may fail, or count. */
			if (state->before == NULL)
				strike_tuples(state, scan);
		}
	}
	MemoryContextSwitchTo(caller);
}

static bool
row_passes(BloomScanState *state, HeapScanDesc scan, ExprContext *econtext)
{
	BloomVerdict verdict = BLOOM_VERDICT_UNKNOWN;

	if (!ExecQual(state->before, econtext))
		return false;

	if (scan->rs_cblock == state->judged_block)
		verdict = state->verdicts[ItemPointerGetOffsetNumber(&scan->rs_ctup.t_self)];
	if (verdict == BLOOM_VERDICT_UNKNOWN)
	{
		verdict = ExecQual(state->clause, econtext) ? BLOOM_VERDICT_TRUE
													: BLOOM_VERDICT_FALSE;
		state->primed = (scan->rs_base.rs_flags & SO_ALLOW_PAGEMODE) != 0;
	}
	return verdict == BLOOM_VERDICT_TRUE && ExecQual(state->after, econtext);
}

static TupleTableSlot *
exec_scan(CustomScanState *node)
{
	BloomScanState *state = (BloomScanState *) node;
	EState *estate = node->ss.ps.state;
	ExprContext *econtext = node->ss.ps.ps_ExprContext;
	TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;
	HeapScanDesc scan;

	if (node->ss.ss_currentScanDesc == NULL)
		node->ss.ss_currentScanDesc =
			table_beginscan(node->ss.ss_currentRelation, estate->es_snapshot, 0, NULL);
	scan = (HeapScanDesc) node->ss.ss_currentScanDesc;
	econtext->ecxt_scantuple = slot;

	while (table_scan_getnextslot(&scan->rs_base, estate->es_direction, slot))
	{
		CHECK_FOR_INTERRUPTS();
		ResetExprContext(econtext);
		if (scan->rs_cindex == 0 && state->primed &&
			ScanDirectionIsForward(estate->es_direction))
			look_ahead(state, scan);
		if (row_passes(state, scan, econtext))
			return node->ss.ps.ps_ProjInfo ? ExecProject(node->ss.ps.ps_ProjInfo)
										   : slot;
		InstrCountFiltered1(node, 1);
	}
	return node->ss.ps.ps_ProjInfo ? ExecClearTuple(node->ss.ps.ps_ResultTupleSlot)
								   : slot;
}

static void
begin_scan(CustomScanState *node, EState *estate, int eflags)
{
	BloomScanState *state = (BloomScanState *) node;
	PlanState *planstate = &node->ss.ps;
	Relation table = node->ss.ss_currentRelation;
	List *clauses = planstate->plan->qual;
	int position = 0;
	Node *first;
	ListCell *cell;

	while (position < list_length(clauses) &&
		   !bloom_match_probe(list_nth(clauses, position), &state->probe, false))
		position++;
	if (position == list_length(clauses))
		elog(ERROR, "could not find the clause of a " BLOOM_SCAN_NAME);

	/* The server has compiled the expressions for a virtual slot.  Start over. */
	planstate->subPlan = NIL;
	ExecInitScanTupleSlot(estate, &node->ss, RelationGetDescr(table),
						  table_slot_callbacks(table));
	ExecAssignScanProjectionInfo(&node->ss);
	state->before =
		ExecInitQual(list_truncate(list_copy(clauses), position), planstate);
	state->clause = ExecInitQual(list_make1(list_nth(clauses, position)), planstate);
	state->after = ExecInitQual(list_copy_tail(clauses, position + 1), planstate);
	state->filter = ExecInitExpr(state->probe.filter, planstate);

	first = linitial(state->probe.keys);
	state->key = state->probe.form == BLOOM_KEY_FIELDS
					 ? bloom_key_create(InvalidOid, InvalidOid, state->probe.keys)
					 : bloom_key_create(exprType(first), exprCollation(first), NIL);
	foreach(cell, state->probe.keys)
		state->columns[state->ncolumns++] = bloom_plain_column(lfirst(cell))->varattno;
	state->judged_block = InvalidBlockNumber;
}

static void
end_scan(CustomScanState *node)
{
	if (node->ss.ss_currentScanDesc)
		table_endscan(node->ss.ss_currentScanDesc);
}

static void
rescan(CustomScanState *node)
{
	BloomScanState *state = (BloomScanState *) node;

	state->primed = false;
	state->judged_block = InvalidBlockNumber;
	if (node->ss.ss_currentScanDesc)
		table_rescan(node->ss.ss_currentScanDesc, NULL);
	ExecScanReScan(&node->ss);
}

static Size
estimate_shared(CustomScanState *node, ParallelContext *context)
{
	return table_parallelscan_estimate(node->ss.ss_currentRelation,
									   node->ss.ps.state->es_snapshot);
}

static void
join_shared(CustomScanState *node, shm_toc *toc, void *shared)
{
	node->ss.ss_currentScanDesc =
		table_beginscan_parallel(node->ss.ss_currentRelation, shared);
}

static void
begin_shared(CustomScanState *node, ParallelContext *context, void *shared)
{
	table_parallelscan_initialize(node->ss.ss_currentRelation, shared,
								  node->ss.ps.state->es_snapshot);
	join_shared(node, NULL, shared);
}

static void
restart_shared(CustomScanState *node, ParallelContext *context, void *shared)
{
	table_parallelscan_reinitialize(node->ss.ss_currentRelation, shared);
}

static const CustomExecMethods exec_methods = {
	.CustomName = BLOOM_SCAN_NAME,
	.BeginCustomScan = begin_scan,
	.ExecCustomScan = exec_scan,
	.EndCustomScan = end_scan,
	.ReScanCustomScan = rescan,
	.EstimateDSMCustomScan = estimate_shared,
	.InitializeDSMCustomScan = begin_shared,
	.ReInitializeDSMCustomScan = restart_shared,
	.InitializeWorkerCustomScan = join_shared,
};

static Node *
create_state(CustomScan *plan)
{
	BloomScanState *state = palloc0(sizeof(BloomScanState));

	NodeSetTag(state, T_CustomScanState);
	state->css.methods = &exec_methods;
	return (Node *) state;
}

const CustomScanMethods bloom_scan_methods = {
	.CustomName = BLOOM_SCAN_NAME,
	.CreateCustomScanState = create_state,
};
