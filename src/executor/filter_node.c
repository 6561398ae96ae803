/*
 * filter_node.c
 *	  BloomFilter: the InitPlan that gives a statement its filter.
 *
 * Its one row has the filter of the BloomBuild below it, and how many keys that was
 * given. Both are NULL if the filter would not pay.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "executor/build_node.h"
#include "executor/custom_node.h"
#include "executor/demand.h"
#include "executor/filter_node.h"
#include "executor/pruning.h"

#define GAVE_UP_REPEATS "many repeats"

/* Once the first pass is paid for, a filter of repeats need not drop many rows. */
#define MAX_REPEATED_SHARE (7.0 / 8)

typedef struct BloomFilterState
{
	CustomScanState css;
	MemoryContext context;
	bool in_haste;
	bool returned;

	/* For EXPLAIN. */
	bool has_run;
	uint64 keys;
	Size bytes;
	const char *gave_up;
} BloomFilterState;

static int
setting(const BloomFilterState *state, int which)
{
	return list_nth_int(castNode(CustomScan, state->css.ss.ps.plan)->custom_private,
						which);
}

/* A filter of repeats counts each row of a key but the first. */
static double
repeated_rows(const BloomFilter *repeats)
{
	return (double) repeats->count + (double) bloom_filter_cardinality(repeats);
}

/* Builds the filter in the slot.  Returns a reason not to use it, or NULL. */
static const char *
build(BloomFilterState *state, TupleTableSlot *slot)
{
	const BloomFilter *filter;
	bool minds_repeats = setting(state, BLOOM_FILTER_MINDS_REPEATS);
	bool stopped;

	if (state->in_haste && setting(state, BLOOM_FILTER_DELAYS_CLIENT))
		return BLOOM_GAVE_UP_HASTE;

	state->keys = bloom_build_results(bloom_node_input(&state->css), slot, &stopped);
	if (stopped)
		return minds_repeats ? GAVE_UP_REPEATS : BLOOM_GAVE_UP_KEYS;
	if (slot->tts_isnull[0])
		return BLOOM_GAVE_UP_MEMORY;

	filter = (const BloomFilter *) DatumGetPointer(slot->tts_values[0]);
	state->bytes = VARSIZE(filter);
	if (minds_repeats &&
		repeated_rows(filter) > MAX_REPEATED_SHARE * (double) state->keys)
		return GAVE_UP_REPEATS;
	if (state->keys < (uint64) setting(state, BLOOM_FILTER_MIN_KEYS))
		return "few keys";

	slot->tts_values[1] = Int64GetDatum((int64) state->keys);
	slot->tts_isnull[1] = false;
	return NULL;
}

static TupleTableSlot *
exec_filter(CustomScanState *node)
{
	BloomFilterState *state = (BloomFilterState *) node;
	TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;
	MemoryContext caller;

	/* The server has copied the first row by the time that it asks for a second. */
	ExecClearTuple(slot);
	MemoryContextReset(state->context);
	if (state->returned)
		return NULL;
	state->returned = state->has_run = true;

	caller = MemoryContextSwitchTo(state->context);
	state->gave_up = build(state, slot);
	MemoryContextSwitchTo(caller);
	return state->gave_up ? ExecStoreAllNullTuple(slot) : slot;
}

static void
begin_filter(CustomScanState *node, EState *estate, int eflags)
{
	((BloomFilterState *) node)->context = AllocSetContextCreate(
		CurrentMemoryContext, "bloom statement filter", ALLOCSET_DEFAULT_SIZES);
	bloom_node_begin_input(node, eflags);
	bloom_demand_matters = true;
}

static void
rescan_filter(CustomScanState *node)
{
	((BloomFilterState *) node)->returned = false;
	bloom_node_rescan_input(node);
}

static void
explain_filter(CustomScanState *node, List *ancestors, ExplainState *es)
{
	BloomFilterState *state = (BloomFilterState *) node;

	if (state->has_run)
		bloom_explain_filter(state->keys, state->bytes, state->gave_up, es);
}

static const CustomExecMethods exec_methods = {
	.CustomName = BLOOM_FILTER_NAME,
	.BeginCustomScan = begin_filter,
	.ExecCustomScan = exec_filter,
	.EndCustomScan = bloom_node_end_input,
	.ReScanCustomScan = rescan_filter,
	.ExplainCustomScan = explain_filter,
};

/* Tells a BloomFilter that the client has asked for only some rows. */
void
bloom_filter_note_haste(PlanState *node)
{
	if (bloom_node_is(node, &exec_methods))
		((BloomFilterState *) node)->in_haste = true;
}

static Node *
create_state(CustomScan *plan)
{
	return bloom_node_create(sizeof(BloomFilterState), &exec_methods);
}

const CustomScanMethods bloom_filter_methods = {BLOOM_FILTER_NAME, create_state};
