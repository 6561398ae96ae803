/*
 * prune_scan.c
 *	  BloomPrune: a sequential scan that drops rows by a statement's filter.
 *
 * It works a page at a time, and so the planner gives it only keys that may be
 * evaluated ahead of their rows.  Without a key it is still a fast way to find NULLs.
 *
 * If the table has a bloom_filter index, the node may be spared the scan; see
 * table_access.c.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "storage/bufmgr.h"

#include "executor/custom_node.h"
#include "executor/heap_scan.h"
#include "executor/prune_scan.h"
#include "executor/pruning.h"
#include "executor/table_access.h"
#include "key/page_reader.h"

/* Enough to tell a tenth from a third, even if the rows of a page are all alike. */
#define SAMPLE_PAGES 48

typedef struct BloomPruneState
{
	BloomAccessScan scan;
	BloomPruning pruning;
	BloomPageKey *key;
	BloomKeyBatch batch;

	/* A column is cheaper to probe than a clause is to test; an expression is not. */
	List *null_tests;
	ExprState *before;
	ExprState *after;

	BloomPage page;
	int next_row;
	bool page_is_pruned;
} BloomPruneState;

/* The scans that use one filter. */
typedef struct Scans
{
	int param;
	List *states;
	uint64 pages;
} Scans;

static const CustomExecMethods exec_methods;

/* Keeps the page's rows that the filter has, or those that it lacks. */
static void
probe_page(BloomPruneState *state, const BloomFilter *filter)
{
	BloomPage *page = &state->page;
	bool wanted = state->pruning.keeps != BLOOM_KEEP_ABSENT;
	bool found[MaxHeapTuplesPerPage];
	int nrows = page->nrows;
	int kept = 0;

	memset(found, 0, nrows);
	bloom_filter_probe(filter, false, state->batch.hashes, nrows, found);
	for (int i = 0; i < nrows; i++)
	{
		page->rows[kept] = page->rows[i];
		kept += found[i] == wanted;
	}
	page->nrows = kept;
}

/* Prunes the rest of the page.  Returns false if no row of any page can pass. */
static bool
prune_page(BloomPruneState *state)
{
	BloomPruning *pruning = &state->pruning;
	BloomPage *page = &state->page;
	int nrows = page->nrows - state->next_row;
	const BloomFilter *filter;

	memmove(page->rows, page->rows + state->next_row, nrows * sizeof(OffsetNumber));
	page->nrows = nrows;
	state->next_row = 0;
	state->page_is_pruned = true;

	/* A join whose keys on this side are all NULL would not read the filter's side. */
	if (nrows > 0 && pruning->resting <= 0)
		bloom_page_hash(page, state->key, &state->batch);
	if (page->nrows == 0)
	{
		bloom_pruning_count(pruning, nrows, 0);
		return true;
	}

	filter = bloom_pruning_filter(pruning, page->nrows);
	if (filter == NULL)
	{
		if (pruning->keeps == BLOOM_KEEP_ABSENT)
			page->nrows = 0;
		return true;
	}
	probe_page(state, filter);
	bloom_pruning_count(pruning, nrows, page->nrows);

	/* A serializable transaction finds its conflicts by reading the rows. */
	return filter->count > 0 || pruning->keeps == BLOOM_KEEP_ABSENT ||
		   IsolationIsSerializable();
}

static bool
next_page(BloomPruneState *state)
{
	ScanState *node = &state->scan.css.ss;
	BloomPage *page = &state->page;
	int visible;

	CHECK_FOR_INTERRUPTS();
	ResetExprContext(node->ps.ps_ExprContext);
	state->next_row = page->nrows = 0;
	if (!bloom_heap_next(node))
		return false;

	bloom_page_load(page, node);
	bloom_page_finish(page);
	visible = page->nrows;
	bloom_page_test_nulls(page, state->null_tests);
	bloom_page_select(page, state->before);
	InstrCountFiltered1(node, visible - page->nrows);
	state->page_is_pruned = state->key == NULL;
	return true;
}

static TupleTableSlot *
exec_prune(CustomScanState *node)
{
	BloomPruneState *state = (BloomPruneState *) node;
	BloomAccess *access = state->scan.access;

	if (unlikely(!bloom_may_use_filters(node->ss.ps.state)))
		return state->pruning.keeps == BLOOM_KEEP_ABSENT ? NULL
														 : bloom_heap_exec_plain(node);
	do
	{
		if (!state->page_is_pruned && bloom_pruning_has_begun(&state->pruning) &&
			!bloom_access_spares_scan(access) && !prune_page(state))
			break;

		/* Asking a BloomTap for its filter also ends its search. */
		if (bloom_access_spares_scan(access))
			return bloom_access_exec(&state->scan);
		while (state->next_row < state->page.nrows)
		{
			bloom_page_visit(&state->page, state->next_row++);
			if (ExecQual(state->after, node->ss.ps.ps_ExprContext))
			{
				/* That is the only row to come out before a search has ended. */
				if (access && !state->pruning.has_returned_row)
					access->returned = node->ss.ss_ScanTupleSlot->tts_tid;
				state->pruning.has_returned_row = true;
				return bloom_node_project(node);
			}
			InstrCountFiltered1(node, 1);
		}
	} while (next_page(state));
	return NULL;
}

static bool
find_scans(PlanState *node, Scans *scans)
{
	BloomPruneState *state = (BloomPruneState *) node;

	if (bloom_node_is(node, &exec_methods) && state->pruning.param == scans->param &&
		!bloom_access_spares_scan(state->scan.access))
	{
		scans->states = lappend(scans->states, state);
		scans->pages +=
			RelationGetNumberOfBlocks(state->scan.css.ss.ss_currentRelation);
	}
	return planstate_tree_walker(node, find_scans, scans);
}

/* Whether any of the plan's scans that use the filter has a page to read. */
bool
bloom_prune_will_scan(PlanState *plan, int param)
{
	Scans scans = {.param = param};

	(void) find_scans(plan, &scans);
	list_free(scans.states);
	return scans.pages > 0;
}

/* Adds the rows of one page to the first count, and those that pass to the second. */
static void
sample_page(BloomPruneState *state, BlockNumber block, uint64 *seen, uint64 *kept)
{
	ScanState *node = &state->scan.css.ss;
	TableScanDesc own_scan = node->ss_currentScanDesc;
	ItemPointerData first;
	ItemPointerData last;

	ItemPointerSet(&first, block, FirstOffsetNumber);
	ItemPointerSet(&last, block, MaxOffsetNumber);
	node->ss_currentScanDesc = table_beginscan_tidrange(
		node->ss_currentRelation, node->ps.state->es_snapshot, &first, &last);
	if (table_scan_getnextslot_tidrange(node->ss_currentScanDesc, ForwardScanDirection,
										node->ss_ScanTupleSlot))
	{
		bloom_page_load(&state->page, node);
		*seen += state->page.nrows;
		bloom_page_hash(&state->page, state->key, &state->batch);
		probe_page(state, bloom_param_filter(&node->ps, state->pruning.param));
		*kept += state->page.nrows;
	}
	state->next_row = state->page.nrows = 0;
	ExecClearTuple(node->ss_ScanTupleSlot);
	table_endscan(node->ss_currentScanDesc);
	node->ss_currentScanDesc = own_scan;
}

/*
 * Estimates the share of rows that pass a filter, from a few pages of the plan's scans
 * that use it.  Their keys must be harmless, since their clauses are not tested.
 */
double
bloom_prune_sample(PlanState *plan, int param)
{
	Scans scans = {.param = param};
	uint64 seen = 0;
	uint64 kept = 0;
	uint64 stride;
	uint64 block;
	ListCell *cell;

	(void) find_scans(plan, &scans);
	stride = scans.pages / SAMPLE_PAGES + 1;
	block = stride / 2;
	foreach(cell, scans.states)
	{
		BloomPruneState *state = lfirst(cell);
		BlockNumber pages =
			RelationGetNumberOfBlocks(state->scan.css.ss.ss_currentRelation);

		for (; block < pages; block += stride)
			sample_page(state, (BlockNumber) block, &seen, &kept);
		block -= pages;
	}
	list_free(scans.states);
	return (double) kept / (double) Max(seen, 1);
}

static void
begin_prune(CustomScanState *node, EState *estate, int eflags)
{
	BloomPruneState *state = (BloomPruneState *) node;
	BloomPruning *pruning = &state->pruning;
	List *settings = castNode(CustomScan, node->ss.ps.plan)->custom_private;
	List *clauses = node->ss.ps.plan->qual;
	bool has_access = list_length(settings) > BLOOM_PRUNE_ACCESS;

	bloom_heap_begin(node);
	bloom_pruning_init(pruning, node);
	state->page_is_pruned = true;
	if (has_access || !bloom_may_use_filters(estate))
		node->ss.ps.qual = ExecInitQual(clauses, &node->ss.ps);
	if (!bloom_may_use_filters(estate))
		return;
	if (has_access)
		bloom_access_begin(&state->scan, list_nth(settings, BLOOM_PRUNE_ACCESS));

	state->null_tests = bloom_take_null_tests(&clauses);
	if (bloom_column_numbers(pruning->fields) == NIL)
		state->before = ExecInitQual(clauses, &node->ss.ps);
	else
		state->after = ExecInitQual(clauses, &node->ss.ps);

	if (pruning->fields == NIL)
		return;
	state->key = bloom_page_key_create(pruning->fields, BLOOM_KEY_FIELDS,
									   pruning->comparison, &node->ss);
	bloom_batch_init(&state->batch, BLOOM_BATCH_BUILD, bloom_kind(""),
					 MaxHeapTuplesPerPage);
}

static void
rescan_prune(CustomScanState *node)
{
	BloomPruneState *state = (BloomPruneState *) node;

	state->next_row = state->page.nrows = 0;
	state->pruning.has_returned_row = false;
	bloom_access_rescan(&state->scan);
}

static void
explain_prune(CustomScanState *node, List *ancestors, ExplainState *es)
{
	BloomPruneState *state = (BloomPruneState *) node;

	if (!bloom_access_spares_scan(state->scan.access))
		bloom_pruning_explain(node, state->pruning.fields, ancestors, es);
	bloom_access_explain(state->scan.access, es);
}

static const CustomExecMethods exec_methods = {
	.CustomName = BLOOM_PRUNE_NAME,
	.BeginCustomScan = begin_prune,
	.ExecCustomScan = exec_prune,
	.EndCustomScan = bloom_access_end,
	.ReScanCustomScan = rescan_prune,
	.ExplainCustomScan = explain_prune,
	BLOOM_HEAP_SCAN_METHODS,
};

static Node *
create_state(CustomScan *plan)
{
	return bloom_node_create(sizeof(BloomPruneState), &exec_methods);
}

const CustomScanMethods bloom_prune_methods = {BLOOM_PRUNE_NAME, create_state};
