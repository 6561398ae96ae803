/*
 * prune_node.c
 *	  BloomPruneRows: drops the rows of any input by a statement's filter.
 *
 * It evaluates a key just when the node above would, after all clauses below it.
 */
#include "postgres.h"

#include "executor/custom_node.h"
#include "executor/prune_node.h"
#include "executor/pruning.h"
#include "key/row_key.h"

typedef struct BloomPruneRowsState
{
	CustomScanState css;
	BloomPruning pruning;
	BloomRowKey key;
} BloomPruneRowsState;

static bool
keeps_row(BloomPruneRowsState *state, ExprContext *econtext)
{
	BloomPruning *pruning = &state->pruning;
	BloomRowKey *key = &state->key;
	bool wanted = pruning->keeps != BLOOM_KEEP_ABSENT;
	const BloomFilter *filter;
	bool kept = false;

	if (pruning->resting > 0 || bloom_row_key_read(key, econtext))
	{
		filter = bloom_pruning_filter(pruning, 1);
		if (filter == NULL)
			return wanted;
		kept = wanted == bloom_filter_contains(
							 filter, false,
							 bloom_key_hash(&key->key, key->values, BLOOM_KEY_FIELDS));
	}
	bloom_pruning_count(pruning, 1, kept);
	return kept;
}

static TupleTableSlot *
exec_prune(CustomScanState *node)
{
	BloomPruneRowsState *state = (BloomPruneRowsState *) node;
	ExprContext *econtext = node->ss.ps.ps_ExprContext;
	bool kept = false;

	while (!kept)
	{
		MemoryContext caller;

		econtext->ecxt_scantuple = ExecProcNode(bloom_node_input(node));
		if (TupIsNull(econtext->ecxt_scantuple))
			return NULL;
		ResetExprContext(econtext);
		caller = MemoryContextSwitchTo(econtext->ecxt_per_tuple_memory);
		kept = !bloom_pruning_has_begun(&state->pruning) || keeps_row(state, econtext);
		MemoryContextSwitchTo(caller);
	}
	state->pruning.has_returned_row = true;
	return econtext->ecxt_scantuple;
}

static void
begin_prune(CustomScanState *node, EState *estate, int eflags)
{
	BloomPruneRowsState *state = (BloomPruneRowsState *) node;

	bloom_node_begin_input(node, eflags);
	bloom_node_pass_slots(node);
	bloom_pruning_init(&state->pruning, node);
	bloom_row_key_init(&state->key, state->pruning.fields, BLOOM_KEY_FIELDS,
					   state->pruning.comparison, &node->ss.ps);
}

static void
rescan_prune(CustomScanState *node)
{
	((BloomPruneRowsState *) node)->pruning.has_returned_row = false;
	bloom_node_rescan_input(node);
}

static void
explain_prune(CustomScanState *node, List *ancestors, ExplainState *es)
{
	bloom_pruning_explain(node, ((BloomPruneRowsState *) node)->pruning.fields,
						  ancestors, es);
}

static const CustomExecMethods exec_methods = {
	.CustomName = BLOOM_PRUNE_ROWS_NAME,
	.BeginCustomScan = begin_prune,
	.ExecCustomScan = exec_prune,
	.EndCustomScan = bloom_node_end_input,
	.ReScanCustomScan = rescan_prune,
	.ExplainCustomScan = explain_prune,
};

static Node *
create_state(CustomScan *plan)
{
	return bloom_node_create(sizeof(BloomPruneRowsState), &exec_methods);
}

const CustomScanMethods bloom_prune_rows_methods = {BLOOM_PRUNE_ROWS_NAME,
													create_state};
