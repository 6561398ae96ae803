/*
 * hold_node.c
 *	  BloomHold: keeps rows with filters in memory, for a plan that rereads them.
 *
 * Each time that the server rereads a CTE or a Materialize node, it copies the rows
 * or reads them from disk.  With a filter of megabytes in a row, that makes a
 * nested loop quadratic.  This node keeps such rows from their second reading on,
 * if they fit in pg_bloom.cache_size, and returns them without a copy.
 *
 * A join above may still copy a filter into each row that it sorts or spills.  So
 * if the planner has found that a filter is only probed, in this process, the rows
 * are kept from the start and have an indirect TOAST pointer in its place.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "compat.h"
#include "executor/custom_node.h"
#include "executor/hold_node.h"
#include "filter/cache.h"

typedef enum HoldMode
{
	HOLD_UNREAD,
	HOLD_FIRST_READING, /* rows pass through, since there may be no second reading */
	HOLD_KEEPING,
	HOLD_TOO_LARGE, /* rows pass through until a parameter changes */
} HoldMode;

typedef struct BloomHoldState
{
	CustomScanState css;
	List *by_pointer; /* the numbers of the columns that become pointers */
	HoldMode mode;
	MemoryContext context;
	List *rows; /* each an array of NullableDatums; the input goes on after them */
	int position;
	bool has_all_rows;
} BloomHoldState;

static void
start_over(BloomHoldState *state)
{
	MemoryContextReset(state->context);
	state->rows = NIL;
	state->has_all_rows = false;
	state->mode = state->by_pointer ? HOLD_KEEPING : HOLD_UNREAD;
}

static void
give_up(BloomHoldState *state)
{
	/* If we have returned pointers, the nodes above may still hold them. */
	if (state->by_pointer == NIL)
		MemoryContextReset(state->context);
	state->rows = NIL;
	state->mode = HOLD_TOO_LARGE;
}

static Datum
pointer_to(Datum value)
{
	varatt_indirect target = {(struct varlena *) DatumGetPointer(value)};
	struct varlena *pointer;

	if (VARATT_IS_EXTENDED(target.pointer))
		return value;
	pointer = palloc(INDIRECT_POINTER_SIZE);
	SET_VARTAG_EXTERNAL(pointer, VARTAG_INDIRECT);
	memcpy(VARDATA_EXTERNAL(pointer), &target, sizeof(target));
	return PointerGetDatum(pointer);
}

static void
keep_row(BloomHoldState *state, TupleTableSlot *slot)
{
	MemoryContext caller = MemoryContextSwitchTo(state->context);
	TupleDesc columns = slot->tts_tupleDescriptor;
	NullableDatum *row = palloc0(columns->natts * sizeof(NullableDatum));

	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		row[i].isnull = slot->tts_isnull[i];
		if (row[i].isnull)
			continue;
		row[i].value = datumCopy(slot->tts_values[i], column->attbyval, column->attlen);
		if (list_member_int(state->by_pointer, i + 1))
			row[i].value = pointer_to(row[i].value);
	}
	state->rows = lappend(state->rows, row);
	MemoryContextSwitchTo(caller);
}

/* As in the cache, one filter is kept even if it is larger. */
static bool
has_room(const BloomHoldState *state)
{
	return MemoryContextMemAllocated(state->context, false) <=
			   (Size) bloom_cache_size * 1024 ||
		   state->rows == NIL;
}

static void
store_kept_row(BloomHoldState *state, TupleTableSlot *slot)
{
	const NullableDatum *row = list_nth(state->rows, state->position++);

	ExecClearTuple(slot);
	for (int i = 0; i < slot->tts_tupleDescriptor->natts; i++)
	{
		slot->tts_values[i] = row[i].value;
		slot->tts_isnull[i] = row[i].isnull;
	}
	ExecStoreVirtualTuple(slot);
}

/* Puts the next row into the scan slot, or returns false at the end. */
static bool
next_row(BloomHoldState *state)
{
	TupleTableSlot *slot = state->css.ss.ss_ScanTupleSlot;

	if (state->mode == HOLD_UNREAD)
		state->mode = HOLD_FIRST_READING;

	if (state->position >= list_length(state->rows))
	{
		if (state->has_all_rows || !bloom_node_take_input_row(&state->css))
		{
			state->has_all_rows = state->mode == HOLD_KEEPING;
			return false;
		}
		if (state->mode == HOLD_KEEPING && !has_room(state))
			give_up(state);
		if (state->mode != HOLD_KEEPING)
			return true;
		keep_row(state, slot);
	}
	store_kept_row(state, slot);
	return true;
}

static TupleTableSlot *
exec_hold(CustomScanState *node)
{
	ExprContext *econtext = node->ss.ps.ps_ExprContext;

	econtext->ecxt_scantuple = node->ss.ss_ScanTupleSlot;
	while (next_row((BloomHoldState *) node))
	{
		CHECK_FOR_INTERRUPTS();
		ResetExprContext(econtext);
		if (ExecQual(node->ss.ps.qual, econtext))
			return bloom_node_project(node);
		InstrCountFiltered1(node, 1);
	}
	return NULL;
}

static void
begin_hold(CustomScanState *node, EState *estate, int eflags)
{
	BloomHoldState *state = (BloomHoldState *) node;

	state->by_pointer = castNode(CustomScan, node->ss.ps.plan)->custom_private;
	state->context = AllocSetContextCreate(CurrentMemoryContext, "bloom held rows",
										   ALLOCSET_DEFAULT_SIZES);
	start_over(state);
	bloom_node_begin_input(node, eflags);
}

static void
rescan_hold(CustomScanState *node)
{
	BloomHoldState *state = (BloomHoldState *) node;

	state->position = 0;
	if (bms_overlap(node->ss.ps.chgParam, bloom_node_input(node)->plan->allParam))
		start_over(state);
	else if (state->mode == HOLD_KEEPING)
		return;
	else if (state->mode == HOLD_FIRST_READING)
		state->mode = HOLD_KEEPING;
	bloom_node_rescan_input(node);
}

static const CustomExecMethods exec_methods = {
	.CustomName = BLOOM_HOLD_NAME,
	.BeginCustomScan = begin_hold,
	.ExecCustomScan = exec_hold,
	.EndCustomScan = bloom_node_end_input,
	.ReScanCustomScan = rescan_hold,
};

static Node *
create_state(CustomScan *plan)
{
	return bloom_node_create(sizeof(BloomHoldState), &exec_methods);
}

const CustomScanMethods bloom_hold_methods = {BLOOM_HOLD_NAME, create_state};
