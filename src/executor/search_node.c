/*
 * search_node.c
 *	  BloomSearch: the InitPlan that puts a join's keys to bloom_filter indexes.
 *
 * Each row of its input is a key.  Its own one row is NULL if the search has given up.
 */
#include "postgres.h"

#include "executor/custom_node.h"
#include "executor/index_search.h"
#include "executor/search_node.h"

typedef struct BloomSearchState
{
	CustomScanState css;
	bool returned;
} BloomSearchState;

static bool
search_indexes(CustomScanState *node)
{
	List *settings = castNode(CustomScan, node->ss.ps.plan)->custom_private;
	PlanState *input = bloom_node_input(node);
	TupleDesc columns = ExecGetResultType(input);
	NullableDatum *key = palloc(columns->natts * sizeof(NullableDatum));
	List *types = NIL;
	BloomIndexSearch *search;

	for (int i = 0; i < columns->natts; i++)
		types = lappend_oid(types, TupleDescAttr(columns, i)->atttypid);
	search = bloom_index_search_create(
		bloom_accesses_of(node->ss.ps.state,
						  list_nth_int(settings, BLOOM_SEARCH_ACCESSES)),
		types,
		(BloomIndexSearchOptions){
			.max_share = list_nth_int(settings, BLOOM_SEARCH_MAX_SHARE) / 1e6});
	do
	{
		TupleTableSlot *row = ExecProcNode(input);

		if (TupIsNull(row))
			break;
		slot_getallattrs(row);
		for (int i = 0; i < columns->natts; i++)
			key[i] = (NullableDatum){row->tts_values[i], row->tts_isnull[i]};
	} while (bloom_index_search_add(search, key));
	return bloom_index_search_finish(search);
}

static TupleTableSlot *
exec_search(CustomScanState *node)
{
	BloomSearchState *state = (BloomSearchState *) node;
	TupleTableSlot *slot = ExecClearTuple(node->ss.ss_ScanTupleSlot);

	if (state->returned)
		return NULL;
	state->returned = true;
	slot->tts_values[0] = BoolGetDatum(true);
	slot->tts_isnull[0] = !search_indexes(node);
	return ExecStoreVirtualTuple(slot);
}

static void
begin_search(CustomScanState *node, EState *estate, int eflags)
{
	bloom_node_begin_input(node, eflags);
}

static void
rescan_search(CustomScanState *node)
{
	((BloomSearchState *) node)->returned = false;
	bloom_node_rescan_input(node);
}

static const CustomExecMethods exec_methods = {
	.CustomName = BLOOM_SEARCH_NAME,
	.BeginCustomScan = begin_search,
	.ExecCustomScan = exec_search,
	.EndCustomScan = bloom_node_end_input,
	.ReScanCustomScan = rescan_search,
};

static Node *
create_state(CustomScan *plan)
{
	return bloom_node_create(sizeof(BloomSearchState), &exec_methods);
}

const CustomScanMethods bloom_search_methods = {BLOOM_SEARCH_NAME, create_state};
