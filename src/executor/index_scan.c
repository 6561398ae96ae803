/*
 * index_scan.c
 *	  BloomIndexScan: a sequential scan for keys that the statement names.
 *
 * It asks the table's bloom_filter index first, and so may not have to scan at all.
 *
 * The processes of a parallel scan each ask for themselves.  They may get different
 * answers, but a key that one of them misses has no row that any of them can see.
 */
#include "postgres.h"

#include "utils/array.h"
#include "utils/lsyscache.h"

#include "executor/custom_node.h"
#include "executor/heap_scan.h"
#include "executor/index_scan.h"
#include "executor/index_search.h"
#include "executor/pruning.h"

typedef struct BloomIndexScanState
{
	BloomAccessScan scan;
	List *values; /* of ExprStates */

	/* To test a fetched row against a long array again would take quadratic time. */
	ExprState *scan_qual;
	ExprState *lookup_qual;
} BloomIndexScanState;

static int
array_field(const BloomIndexScanState *state)
{
	return intVal(
		linitial(castNode(CustomScan, state->scan.css.ss.ps.plan)->custom_private));
}

static List *
field_types(const BloomIndexScanState *state)
{
	List *types = bloom_types_of(
		linitial(castNode(CustomScan, state->scan.css.ss.ps.plan)->custom_exprs));
	int array = array_field(state);

	if (array >= 0)
		lfirst_oid(list_nth_cell(types, array)) =
			get_base_element_type(list_nth_oid(types, array));
	return types;
}

static void
add_keys(BloomIndexScanState *state, BloomIndexSearch *search)
{
	NullableDatum *key = palloc(list_length(state->values) * sizeof(NullableDatum));
	int array = array_field(state);
	ArrayIterator elements;
	ListCell *cell;

	foreach(cell, state->values)
	{
		NullableDatum *field = &key[foreach_current_index(cell)];

		field->value = ExecEvalExpr(lfirst(cell), state->scan.css.ss.ps.ps_ExprContext,
									&field->isnull);
		if (field->isnull)
			return;
	}
	if (array < 0)
	{
		(void) bloom_index_search_add(search, key);
		return;
	}
	elements = array_create_iterator(DatumGetArrayTypeP(key[array].value), 0, NULL);
	while (array_iterate(elements, &key[array].value, &key[array].isnull) &&
		   bloom_index_search_add(search, key))
		CHECK_FOR_INTERRUPTS();
}

static bool
search_for(List *accesses, double max_share)
{
	BloomIndexScanState *state =
		(BloomIndexScanState *) ((BloomAccess *) linitial(accesses))->node;
	ExprContext *econtext = state->scan.css.ss.ps.ps_ExprContext;
	MemoryContext caller = MemoryContextSwitchTo(econtext->ecxt_per_tuple_memory);
	BloomIndexSearch *search =
		bloom_index_search_create(accesses, field_types(state),
								  (BloomIndexSearchOptions){.max_share = max_share});
	bool is_decided;

	add_keys(state, search);
	is_decided = bloom_index_search_finish(search);
	MemoryContextSwitchTo(caller);
	ResetExprContext(econtext);
	return is_decided;
}

/*
 * Decides for BloomIndexScans that all have the same values, as in index_search.h.  One
 * that has decided is left alone: after a rescan of the plan, a Materialize may go on
 * reading it from where it was.
 */
bool
bloom_index_scan_search(List *accesses, double max_share)
{
	List *undecided = NIL;
	bool is_decided;
	ListCell *cell;

	foreach(cell, accesses)
	{
		if (!((BloomAccess *) lfirst(cell))->is_decided)
			undecided = lappend(undecided, lfirst(cell));
	}
	is_decided = undecided == NIL || search_for(undecided, max_share);
	list_free(undecided);
	return is_decided;
}

static TupleTableSlot *
exec_index_scan(CustomScanState *node)
{
	BloomAccessScan *scan = (BloomAccessScan *) node;

	if (unlikely(scan->access && !scan->access->is_decided))
	{
		List *own = list_make1(scan->access);

		(void) search_for(own, 0);
		list_free(own);
	}
	if (bloom_access_spares_scan(scan->access))
	{
		node->ss.ps.qual = ((BloomIndexScanState *) node)->lookup_qual;
		return bloom_access_exec(scan);
	}
	node->ss.ps.qual = ((BloomIndexScanState *) node)->scan_qual;
	return bloom_heap_exec_plain(node);
}

static void
begin_index_scan(CustomScanState *node, EState *estate, int eflags)
{
	BloomIndexScanState *state = (BloomIndexScanState *) node;
	CustomScan *plan = castNode(CustomScan, node->ss.ps.plan);

	bloom_heap_begin(node);
	state->scan_qual = ExecInitQual(plan->scan.plan.qual, &node->ss.ps);
	if (!bloom_may_use_filters(estate))
		return;
	bloom_access_begin(&state->scan, lsecond(plan->custom_private));
	state->values = ExecInitExprList(linitial(plan->custom_exprs), &node->ss.ps);
	state->lookup_qual =
		ExecInitQual(list_difference(plan->scan.plan.qual, lsecond(plan->custom_exprs)),
					 &node->ss.ps);
}

static void
rescan_index_scan(CustomScanState *node)
{
	BloomAccessScan *scan = (BloomAccessScan *) node;

	if (scan->access)
		scan->access->is_decided = false;
	bloom_access_rescan(scan);
}

static void
explain_index_scan(CustomScanState *node, List *ancestors, ExplainState *es)
{
	bloom_access_explain(((BloomAccessScan *) node)->access, es);
}

static const CustomExecMethods exec_methods = {
	.CustomName = BLOOM_INDEX_SCAN_NAME,
	.BeginCustomScan = begin_index_scan,
	.ExecCustomScan = exec_index_scan,
	.EndCustomScan = bloom_access_end,
	.ReScanCustomScan = rescan_index_scan,
	.ExplainCustomScan = explain_index_scan,
	BLOOM_HEAP_SCAN_METHODS,
};

static Node *
create_state(CustomScan *plan)
{
	return bloom_node_create(sizeof(BloomIndexScanState), &exec_methods);
}

const CustomScanMethods bloom_index_scan_methods = {BLOOM_INDEX_SCAN_NAME,
													create_state};
