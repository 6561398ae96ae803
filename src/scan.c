/*
 * scan.c
 *	  BloomScan: a sequential scan that probes a filter a page at a time.
 *
 * bloom_contains() sees one row, so on a large filter it waits for memory each
 * time.  This scan hashes the keys of a whole heap page, probes them behind
 * prefetches, and strikes the rows that fail from the page's list of visible
 * tuples, before the executor has spent anything on them.
 *
 * Nothing else may change.  So it takes a Seq Scan's place at that scan's cost,
 * which keeps the plan and the row order.  It works ahead only on plain columns
 * whose hashing cannot fail, and only after the ordinary clause has run once.
 * Any row in doubt goes through the ordinary clause.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/extensible.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "pgstat.h"
#include "storage/bufmgr.h"

#include "filter.h"
#include "scan.h"
#include "stored.h"
#include "support.h"

#define SCAN_NAME "BloomScan"

/* A smaller table is read in about the time that this node takes to start. */
#define MIN_PAGES 16

/* If cheaper clauses leave fewer rows than this, hashing them all is a loss. */
#define MIN_SHARE_PROBED 0.25

#if PG_VERSION_NUM >= 160000
#define TUPLES_RETURNED(stats) ((stats)->counts.tuples_returned)
#else
#define TUPLES_RETURNED(stats) ((stats)->t_counts.t_tuples_returned)
#endif

typedef enum Verdict
{
	VERDICT_UNKNOWN,
	VERDICT_FALSE,
	VERDICT_TRUE,
} Verdict;

/* A clause of the form [NOT] bloom_contains(filter, columns) [OR ...]. */
typedef struct Probe
{
	Expr *filter;
	List *keys;
	BloomKeyForm form;
	Verdict if_absent;
	Verdict if_present;
} Probe;

typedef struct BloomScanState
{
	CustomScanState css;
	Probe probe;
	ExprState *filter;
	ExprState *before; /* the clauses, split at ours */
	ExprState *clause;
	ExprState *after;

	BloomKey key;
	int ncolumns;
	AttrNumber columns[FUNC_MAX_ARGS];

	bool primed; /* the clause has run since the last rescan */
	BlockNumber judged_block;
	uint8 verdicts[MaxHeapTuplesPerPage + 1]; /* by offset number */
} BloomScanState;

bool bloom_enable_scan;

static set_rel_pathlist_hook_type next_pathlist_hook;

static Var *
plain_column(Node *key)
{
	while (IsA(key, RelabelType))
		key = (Node *) ((RelabelType *) key)->arg;
	return IsA(key, Var) && ((Var *) key)->varattno > 0 ? (Var *) key : NULL;
}

static bool
match_probe(Node *clause, Probe *probe)
{
	bool has_alternative = is_orclause(clause);
	bool negated;
	Verdict on_failure = has_alternative ? VERDICT_UNKNOWN : VERDICT_FALSE;
	List *arguments;
	ListCell *cell;

	if (has_alternative)
		clause = linitial(((BoolExpr *) clause)->args);

	/* These differ only for a NULL filter, which is left to the ordinary clause. */
	if (IsA(clause, BooleanTest) &&
		((BooleanTest *) clause)->booltesttype == IS_NOT_FALSE)
		clause = (Node *) ((BooleanTest *) clause)->arg;

	negated = is_notclause(clause);
	if (negated)
		clause = (Node *) get_notclausearg(clause);

	arguments = bloom_probe_arguments(clause, &probe->form);
	if (arguments == NIL)
		return false;
	probe->filter = linitial(arguments);
	probe->keys = list_copy_tail(arguments, 1);
	probe->if_absent = negated ? VERDICT_TRUE : on_failure;
	probe->if_present = negated ? on_failure : VERDICT_TRUE;

	foreach(cell, probe->keys)
	{
		Node *key = lfirst(cell);

		if (!plain_column(key) ||
			!bloom_hash_cannot_fail(exprType(key), exprCollation(key)))
			return false;
	}
	return IsA(probe->filter, Const) || IsA(probe->filter, Param);
}

/* Reads a tuple's key, or returns false if some of it would have to be detoasted. */
static pg_attribute_always_inline bool
read_key(BloomScanState *state, HeapTuple tuple, TupleDesc desc, NullableDatum *fields,
		 BloomKeyForm form)
{
	for (int i = 0; i < (form == BLOOM_KEY_FIELDS ? state->ncolumns : 1); i++)
	{
		BloomKeyType *type =
			form == BLOOM_KEY_FIELDS ? state->key.type->parts[i] : state->key.type;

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

	for (int i = 0; i < ntuples; i++)
	{
		OffsetNumber offset = scan->rs_vistuples[i];
		HeapTupleData tuple = {
			.t_data = (HeapTupleHeader) PageGetItem(page, PageGetItemId(page, offset))};

		if (!read_key(state, &tuple, desc, fields, form))
			state->verdicts[offset] = VERDICT_UNKNOWN;
		else if (form == BLOOM_KEY_VALUE && fields[0].isnull)
			state->verdicts[offset] = outcomes[bloom_filter_has_null(reader.filter)];
		else
		{
			hashes[n] = bloom_key_hash(&state->key, fields, form);
			hashed[n++] = offset;
		}
	}

	bloom_reader_probe(reader, hashes, n, found);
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
		kept += state->verdicts[offset] != VERDICT_FALSE;
	}
	scan->rs_ntuples = kept;

	InstrCountFiltered1(state, ntuples - kept);
	if (pgstat_should_count_relation(table))
		TUPLES_RETURNED(table->pgstat_info) += ntuples - kept;
}

static void
look_ahead(BloomScanState *state, HeapScanDesc scan)
{
	ExprContext *econtext = state->css.ss.ps.ps_ExprContext;
	MemoryContext caller = MemoryContextSwitchTo(econtext->ecxt_per_tuple_memory);
	bool isnull;
	Datum filter = ExecEvalExpr(state->filter, econtext, &isnull);

	if (!isnull)
	{
		BloomReader reader = bloom_reader_open(filter, scan->rs_ntuples);

		if (reader.filter->kind_id == state->key.kind.id || reader.filter->kind_id == 0)
		{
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
	Verdict verdict = VERDICT_UNKNOWN;

	if (!ExecQual(state->before, econtext))
		return false;

	if (scan->rs_cblock == state->judged_block)
		verdict = state->verdicts[ItemPointerGetOffsetNumber(&scan->rs_ctup.t_self)];
	if (verdict == VERDICT_UNKNOWN)
	{
		verdict = ExecQual(state->clause, econtext) ? VERDICT_TRUE : VERDICT_FALSE;
		state->primed = (scan->rs_base.rs_flags & SO_ALLOW_PAGEMODE) != 0;
	}
	return verdict == VERDICT_TRUE && ExecQual(state->after, econtext);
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
		   !match_probe(list_nth(clauses, position), &state->probe))
		position++;
	if (position == list_length(clauses))
		elog(ERROR, "could not find the clause of a " SCAN_NAME);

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
	state->key.type = state->probe.form == BLOOM_KEY_FIELDS
						  ? bloom_keytype_of_fields(state->probe.keys)
						  : bloom_keytype(exprType(first), exprCollation(first));
	state->key.kind = state->key.type->kind;
	foreach(cell, state->probe.keys)
		state->columns[state->ncolumns++] = plain_column(lfirst(cell))->varattno;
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
	.CustomName = SCAN_NAME,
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

static const CustomScanMethods scan_methods = {
	.CustomName = SCAN_NAME,
	.CreateCustomScanState = create_state,
};

static Plan *
create_scan_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist,
				 List *clauses, List *children)
{
	CustomScan *plan = makeNode(CustomScan);

	plan->scan.plan.targetlist = tlist;
	plan->scan.plan.qual = extract_actual_clauses(clauses, false);
	plan->scan.scanrelid = rel->relid;
	plan->flags = path->flags;
	plan->methods = &scan_methods;
	return &plan->scan.plan;
}

static const CustomPathMethods path_methods = {
	.CustomName = SCAN_NAME,
	.PlanCustomPath = create_scan_plan,
};

static void
replace_seq_scans(List *paths)
{
	ListCell *cell;

	foreach(cell, paths)
	{
		Path *path = lfirst(cell);
		CustomPath *custom;

		if (path->pathtype != T_SeqScan || path->param_info != NULL)
			continue;
		custom = makeNode(CustomPath);
		custom->path = *path;
		NodeSetTag(custom, T_CustomPath);
		custom->path.pathtype = T_CustomScan;
		custom->flags =
			CUSTOMPATH_SUPPORT_BACKWARD_SCAN | CUSTOMPATH_SUPPORT_PROJECTION;
		custom->methods = &path_methods;
		lfirst(cell) = custom;
	}
}

static bool
has_worthwhile_probe(PlannerInfo *root, RelOptInfo *rel)
{
	RestrictInfo *ours = NULL;
	List *cheaper = NIL;
	ListCell *cell;
	Probe probe;

	foreach(cell, rel->baserestrictinfo)
	{
		if (ours == NULL &&
			match_probe((Node *) lfirst_node(RestrictInfo, cell)->clause, &probe))
			ours = lfirst(cell);
	}
	if (ours == NULL)
		return false;

	foreach(cell, rel->baserestrictinfo)
	{
		RestrictInfo *other = lfirst(cell);

		if (other != ours && other->eval_cost.per_tuple <= ours->eval_cost.per_tuple)
			cheaper = lappend(cheaper, other);
	}
	return clauselist_selectivity(root, cheaper, 0, JOIN_INNER, NULL) >=
		   MIN_SHARE_PROBED;
}

/* Rows that may be locked, changed or hidden by a policy are left to the server. */
static bool
only_reads(PlannerInfo *root)
{
	for (; root != NULL; root = root->parent_root)
	{
		CmdType command = root->parse->commandType;

		if ((command != CMD_SELECT && command != CMD_INSERT) || root->rowMarks != NIL ||
			root->qual_security_level > 0)
			return false;
	}
	return true;
}

static bool
is_heap(Oid relid)
{
	Relation table = table_open(relid, NoLock);
	bool result = table->rd_tableam == GetHeapamTableAmRoutine();

	table_close(table, NoLock);
	return result;
}

static void
offer_scan(PlannerInfo *root, RelOptInfo *rel, Index rti, RangeTblEntry *rte)
{
	if (next_pathlist_hook)
		next_pathlist_hook(root, rel, rti, rte);

	if (bloom_enable_scan && rte->rtekind == RTE_RELATION && !rte->inh &&
		rel->pages >= MIN_PAGES && only_reads(root) &&
		has_worthwhile_probe(root, rel) && is_heap(rte->relid))
	{
		replace_seq_scans(rel->pathlist);
		replace_seq_scans(rel->partial_pathlist);
	}
}

void
bloom_scan_init(void)
{
	RegisterCustomScanMethods(&scan_methods);
	next_pathlist_hook = set_rel_pathlist_hook;
	set_rel_pathlist_hook = offer_scan;
}
