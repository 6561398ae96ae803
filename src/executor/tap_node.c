/*
 * tap_node.c
 *	  BloomTap: builds a filter from the rows that pass through it.
 *
 * It serves an input of a join that cannot be read twice.  If the join's other input
 * asks for the filter before all rows have passed, the tap reads the rest and keeps
 * them.  The filter stays in this process, and serves only one run of the join.
 *
 * If the other input has bloom_filter indexes, the tap also puts its keys to those.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/tuplestore.h"

#include "build/builder.h"
#include "executor/custom_node.h"
#include "executor/demand.h"
#include "executor/index_search.h"
#include "executor/pruning.h"
#include "executor/tap_node.h"
#include "key/row_key.h"

typedef struct BloomTapState
{
	CustomScanState css;
	List *settings;
	BloomRowKey key;

	BloomSpill spill;
	BloomBuilder *builder; /* NULL once the filter is finished or given up */
	BloomFilter *filter;
	uint64 keys;
	const char *gave_up;
	BloomIndexSearch *search;
	bool search_wants_keys;

	Tuplestorestate *kept; /* rows that were read ahead; the input goes on after them */
	TupleTableSlot *own_slot;
	bool has_returned_row;
	bool input_has_ended;
} BloomTapState;

/* Not before the first row is read: the other input may have begun after this node. */
static void
begin_search(BloomTapState *state)
{
	EState *estate = state->css.ss.ps.state;
	MemoryContext caller = MemoryContextSwitchTo(state->spill.context);

	state->search = bloom_index_search_create(
		bloom_accesses_of(estate, list_nth_int(state->settings, BLOOM_TAP_SEARCH)),
		bloom_types_of(castNode(CustomScan, state->css.ss.ps.plan)->custom_exprs),
		(BloomIndexSearchOptions){.nulls_are_equal = !state->key.ignores_nulls});
	state->search_wants_keys = true;
	MemoryContextSwitchTo(caller);
}

static void
end_building(BloomTapState *state, const char *gave_up)
{
	if (state->builder == NULL)
		return;
	if (state->search && gave_up)
		bloom_index_search_abandon(state->search);
	else if (state->search)
		(void) bloom_index_search_finish(state->search);

	state->keys = state->builder->keys;
	if (gave_up == NULL)
	{
		MemoryContext caller =
			MemoryContextSwitchTo(state->css.ss.ps.state->es_query_cxt);

		state->filter = bloom_builder_finish(state->builder);
		MemoryContextSwitchTo(caller);
	}
	state->gave_up = state->filter ? NULL : gave_up ? gave_up : BLOOM_GAVE_UP_MEMORY;
	state->builder = NULL;
	bloom_spill_close(&state->spill);
	MemoryContextReset(state->spill.context);
}

static void
take_key(BloomTapState *state, TupleTableSlot *row)
{
	ExprContext *econtext = state->css.ss.ps.ps_ExprContext;
	MemoryContext caller = MemoryContextSwitchTo(econtext->ecxt_per_tuple_memory);
	BloomRowKey *key = &state->key;

	econtext->ecxt_scantuple = row;
	if (bloom_row_key_read(key, econtext))
	{
		bloom_builder_add_key(state->builder, &key->key, key->values, BLOOM_KEY_FIELDS);
		if (state->search_wants_keys)
			state->search_wants_keys =
				bloom_index_search_add(state->search, key->values);
	}
	MemoryContextSwitchTo(caller);
	ResetExprContext(econtext);

	if (state->builder->keys >
		(uint64) list_nth_int(state->settings, BLOOM_TAP_MAX_KEYS))
		end_building(state, BLOOM_GAVE_UP_KEYS);
}

static TupleTableSlot *
next_input_row(BloomTapState *state)
{
	TupleTableSlot *row =
		state->input_has_ended ? NULL : ExecProcNode(bloom_node_input(&state->css));

	if (state->builder && state->search == NULL &&
		list_nth_int(state->settings, BLOOM_TAP_SEARCH) >= 0)
		begin_search(state);
	if (TupIsNull(row))
	{
		state->input_has_ended = true;
		end_building(state, NULL);
		return NULL;
	}
	if (state->builder)
		take_key(state, row);
	return row;
}

static pg_noinline void
read_ahead(BloomTapState *state)
{
	MemoryContext caller = MemoryContextSwitchTo(state->css.ss.ps.state->es_query_cxt);

	state->kept = tuplestore_begin_heap(false, false, work_mem);
	while (state->builder)
	{
		TupleTableSlot *row = next_input_row(state);

		if (row)
			tuplestore_puttupleslot(state->kept, row);
	}
	MemoryContextSwitchTo(caller);
}

/* The filter of all the tap's rows, or NULL if it has given up. */
const BloomFilter *
bloom_tap_filter(EState *estate, int param)
{
	BloomTapState *state =
		(BloomTapState *) DatumGetPointer(estate->es_param_exec_vals[param].value);

	Assert(state->css.ss.ps.state == estate);
	if (state->builder)
		read_ahead(state);
	return state->filter;
}

static void
drop_kept_rows(BloomTapState *state)
{
	ExecClearTuple(state->own_slot);
	if (state->kept)
		tuplestore_end(state->kept);
	state->kept = NULL;
}

static TupleTableSlot *
exec_tap(CustomScanState *node)
{
	BloomTapState *state = (BloomTapState *) node;
	TupleTableSlot *row;

	if (state->kept)
	{
		if (tuplestore_gettupleslot(state->kept, true, false, state->own_slot))
			return state->own_slot;
		drop_kept_rows(state);
	}

	/*
	 * A hash join holds its first outer row while it reads the inner side, which is
	 * when we read ahead.  Any other parent has read all our rows by then, or none.
	 */
	row = next_input_row(state);
	if (row && !state->has_returned_row)
		row = ExecCopySlot(state->own_slot, row);
	state->has_returned_row = true;
	return row;
}

static void
begin_tap(CustomScanState *node, EState *estate, int eflags)
{
	BloomTapState *state = (BloomTapState *) node;
	CustomScan *plan = castNode(CustomScan, node->ss.ps.plan);

	bloom_node_begin_input(node, eflags);
	bloom_node_pass_slots(node);
	state->settings = linitial(plan->custom_private);
	state->own_slot = ExecInitExtraTupleSlot(
		estate, ExecGetResultType(bloom_node_input(node)), &TTSOpsMinimalTuple);
	if (!bloom_may_use_filters(estate))
		return;

	bloom_row_key_init(&state->key, plan->custom_exprs, BLOOM_KEY_FIELDS,
					   lsecond(plan->custom_private), &node->ss.ps);
	bloom_spill_init(&state->spill,
					 AllocSetContextCreate(CurrentMemoryContext, "bloom tap",
										   ALLOCSET_DEFAULT_SIZES),
					 NULL);
	state->builder = bloom_builder_begin(
		(BloomBuildOptions){.fpp = BLOOM_STATEMENT_FPP,
							.max_bytes = bloom_statement_filter_bytes()},
		&state->spill, NULL);
	estate->es_param_exec_vals[list_nth_int(state->settings, BLOOM_TAP_PARAM)].value =
		PointerGetDatum(state);
	bloom_demand_matters = true;
}

static void
end_tap(CustomScanState *node)
{
	BloomTapState *state = (BloomTapState *) node;

	bloom_spill_close(&state->spill);
	drop_kept_rows(state);
	bloom_node_end_input(node);
}

/* The filter stays as it is, since a tap is only put into a join that runs once. */
static void
rescan_tap(CustomScanState *node)
{
	BloomTapState *state = (BloomTapState *) node;

	drop_kept_rows(state);
	state->has_returned_row = state->input_has_ended = false;
	bloom_node_rescan_input(node);
}

static void
explain_tap(CustomScanState *node, List *ancestors, ExplainState *es)
{
	BloomTapState *state = (BloomTapState *) node;

	bloom_explain_key(node, castNode(CustomScan, node->ss.ps.plan)->custom_exprs,
					  ancestors, es);
	if (state->filter || state->gave_up)
		bloom_explain_filter(state->keys, state->filter ? VARSIZE(state->filter) : 0,
							 state->gave_up, es);
}

static const CustomExecMethods exec_methods = {
	.CustomName = BLOOM_TAP_NAME,
	.BeginCustomScan = begin_tap,
	.ExecCustomScan = exec_tap,
	.EndCustomScan = end_tap,
	.ReScanCustomScan = rescan_tap,
	.ExplainCustomScan = explain_tap,
};

/* Tells a BloomTap that the client has asked for only some rows. */
void
bloom_tap_note_haste(PlanState *node)
{
	BloomTapState *state = (BloomTapState *) node;

	if (bloom_node_is(node, &exec_methods) &&
		list_nth_int(state->settings, BLOOM_TAP_DELAYS_CLIENT))
		end_building(state, BLOOM_GAVE_UP_HASTE);
}

static Node *
create_state(CustomScan *plan)
{
	return bloom_node_create(sizeof(BloomTapState), &exec_methods);
}

const CustomScanMethods bloom_tap_methods = {BLOOM_TAP_NAME, create_state};
