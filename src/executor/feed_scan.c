/*
 * feed_scan.c
 *	  BloomFeed: a sequential scan that hashes its keys for the BloomBuild above.
 *
 * It hands the hashes over a page at a time, and returns no rows.  So an Append
 * between the two nodes still chooses the partitions and shares them out, while
 * no row passes through it.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "executor/custom_node.h"
#include "executor/feed_scan.h"
#include "executor/heap_scan.h"
#include "key/page_reader.h"

typedef struct BloomFeedState
{
	CustomScanState css;
	List *orders;
	List *keys; /* a BloomPageKey for each order */
	BloomDelivery deliver;
	void *arg;
	List *null_tests;
	ExprState *other_tests;
	BloomPage page;
} BloomFeedState;

/* Returns whether more pages are wanted. */
static bool
feed_page(BloomFeedState *state)
{
	PlanState *node = &state->css.ss.ps;
	BloomPage *page = &state->page;
	bool wanted = true;
	int visible;

	bloom_page_load(page, &state->css.ss);
	visible = page->nrows;
	bloom_page_test_nulls(page, state->null_tests);
	bloom_page_select(page, state->other_tests);
	InstrCountFiltered1(node, visible - page->nrows);
	if (node->instrument)
		InstrUpdateTupleCount(node->instrument, page->nrows);

	for (int n = 0; n < list_length(state->orders) && page->nrows > 0; n++)
	{
		bloom_page_hash(page, list_nth(state->keys, n),
						&((BloomOrder *) list_nth(state->orders, n))->batch);
		wanted = state->deliver(state->arg, n);
	}
	bloom_page_finish(page);
	return wanted;
}

static TupleTableSlot *
exec_feed(CustomScanState *node)
{
	BloomFeedState *state = (BloomFeedState *) node;

	/*
	 * Return rows if another extension's node hides us from the BloomBuild, or if the
	 * snapshot is one for which the scan does not list a page's visible rows.
	 */
	if (state->orders == NIL || !IsMVCCSnapshot(node->ss.ps.state->es_snapshot))
		return bloom_heap_exec_plain(node);

	while (bloom_heap_next(&node->ss))
	{
		Assert(bloom_heap_starts_page(&node->ss));
		CHECK_FOR_INTERRUPTS();
		ResetExprContext(node->ss.ps.ps_ExprContext);
		if (!feed_page(state))
			break;
	}
	return NULL;
}

static void
begin_feed(CustomScanState *node, EState *estate, int eflags)
{
	BloomFeedState *state = (BloomFeedState *) node;
	List *clauses = node->ss.ps.plan->qual;

	bloom_heap_begin(node);
	node->ss.ps.qual = ExecInitQual(clauses, &node->ss.ps);
	state->null_tests = bloom_take_null_tests(&clauses);
	state->other_tests =
		state->null_tests ? ExecInitQual(clauses, &node->ss.ps) : node->ss.ps.qual;
}

static const CustomExecMethods exec_methods = {
	.CustomName = BLOOM_FEED_NAME,
	.BeginCustomScan = begin_feed,
	.ExecCustomScan = exec_feed,
	.EndCustomScan = bloom_heap_end,
	.ReScanCustomScan = bloom_heap_rescan,
	BLOOM_HEAP_SCAN_METHODS,
};

/* Makes each BloomFeed that is this node, or below it by Appends, fill the orders. */
void
bloom_feed_connect(PlanState *node, List *orders, BloomDelivery deliver, void *arg)
{
	BloomFeedState *state = (BloomFeedState *) node;
	List *fields;
	ListCell *cell;

	check_stack_depth();
	for (int i = 0; IsA(node, AppendState) && i < ((AppendState *) node)->as_nplans;
		 i++)
		bloom_feed_connect(((AppendState *) node)->appendplans[i], orders, deliver,
						   arg);
	if (!bloom_node_is(node, &exec_methods))
		return;

	fields = castNode(CustomScan, node->plan)->custom_exprs;
	foreach(cell, orders)
	{
		BloomOrder *order = lfirst(cell);

		state->keys = lappend(
			state->keys,
			bloom_page_key_create(list_truncate(list_copy(fields), order->nfields),
								  order->form, order->comparison, &state->css.ss));
		fields = list_copy_tail(fields, order->nfields);
	}
	Assert(fields == NIL);
	state->orders = orders;
	state->deliver = deliver;
	state->arg = arg;
}

static Node *
create_state(CustomScan *plan)
{
	return bloom_node_create(sizeof(BloomFeedState), &exec_methods);
}

const CustomScanMethods bloom_feed_methods = {BLOOM_FEED_NAME, create_state};
