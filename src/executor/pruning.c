/*
 * pruning.c
 *	  What the two nodes that drop rows by a statement's filter have in common.
 *
 * A filter that drops few rows is not worth asking.  But a table's rows are often
 * clustered, so a node that has given up tries again later.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "executor/nodeSubplan.h"
#include "utils/ruleutils.h"

#include "executor/pruning.h"
#include "executor/tap_node.h"
#include "filter/reader.h"
#include "key/comparison.h"

/* If a trial of so many rows drops less than a quarter, so many pass unchecked. */
#define TRIAL_ROWS 4096
#define REST_ROWS (INT64CONST(32) * TRIAL_ROWS)

void
bloom_pruning_init(BloomPruning *pruning, CustomScanState *node)
{
	CustomScan *plan = castNode(CustomScan, node->ss.ps.plan);
	List *settings = linitial(plan->custom_private);
	List *comparison = lsecond(plan->custom_private);

	*pruning = (BloomPruning){
		.node = &node->ss.ps,
		.param = list_nth_int(settings, BLOOM_PRUNE_PARAM),
		.from_tap = list_nth_int(settings, BLOOM_PRUNE_FROM_TAP),
		.keeps = list_nth_int(settings, BLOOM_PRUNE_KEEPS),
		.comparison = comparison,
	};
	if (comparison)
		pruning->fields =
			list_truncate(list_copy(plan->custom_exprs),
						  list_length(bloom_comparison_hashers(comparison)));
}

/* Runs the InitPlan, unless it has run. */
const ParamExecData *
bloom_init_plan_result(PlanState *node, int param)
{
	ParamExecData *result = &node->state->es_param_exec_vals[param];

	if (result->execPlan)
		ExecSetParamPlan(result->execPlan, node->ps_ExprContext);
	return result;
}

/* The result of a BloomFilter node, or NULL.  It lasts until the node's next row. */
const BloomFilter *
bloom_param_filter(PlanState *node, int param)
{
	const ParamExecData *result;
	const BloomFilter *filter;
	MemoryContext caller;

	if (!bloom_may_use_filters(node->state))
		return NULL;
	result = bloom_init_plan_result(node, param);
	if (result->isnull)
		return NULL;

	caller = MemoryContextSwitchTo(node->ps_ExprContext->ecxt_per_tuple_memory);
	filter = bloom_stored_head(result->value);
	MemoryContextSwitchTo(caller);
	return filter;
}

/* The filter for the next rows, or NULL if they are not to be checked. */
const BloomFilter *
bloom_pruning_filter(BloomPruning *pruning, int nrows)
{
	PlanState *node = pruning->node;
	const BloomFilter *filter = NULL;
	bool is_resting = pruning->resting > 0;

	if (is_resting)
		pruning->resting -= nrows;
	else if (!pruning->from_tap)
		filter = bloom_param_filter(node, pruning->param);
	else if (bloom_may_use_filters(node->state))
		filter = bloom_tap_filter(node->state, pruning->param);

	if (filter != NULL)
		return filter;
	if (!is_resting && pruning->keeps == BLOOM_KEEP_PRESENT_AT_LEAST)
		pruning->resting = REST_ROWS;
	InstrCountTuples2(node, nrows);
	return NULL;
}

void
bloom_pruning_count(BloomPruning *pruning, int checked, int kept)
{
	InstrCountFiltered2(pruning->node, checked - kept);
	pruning->checked += checked;
	pruning->dropped += checked - kept;
	if (pruning->checked < TRIAL_ROWS)
		return;
	if (pruning->keeps == BLOOM_KEEP_PRESENT_AT_LEAST &&
		4 * pruning->dropped < pruning->checked)
		pruning->resting = REST_ROWS;
	pruning->checked = pruning->dropped = 0;
}

static List *
deparse_fields(CustomScanState *node, List *fields, List *ancestors, ExplainState *es)
{
	List *context =
		set_deparse_context_plan(es->deparse_cxt, node->ss.ps.plan, ancestors);
	List *texts = NIL;
	ListCell *cell;

	foreach(cell, fields)
		texts = lappend(texts, deparse_expression(lfirst(cell), context, true, false));
	return texts;
}

void
bloom_explain_key(CustomScanState *node, List *fields, List *ancestors,
				  ExplainState *es)
{
	ExplainPropertyList("Bloom Key", deparse_fields(node, fields, ancestors, es), es);
}

void
bloom_pruning_explain(CustomScanState *node, List *fields, List *ancestors,
					  ExplainState *es)
{
	const Instrumentation *counts = node->ss.ps.instrument;

	if (fields == NIL)
		return;
	bloom_explain_key(node, fields, ancestors, es);
	if (!es->analyze || counts == NULL || counts->nloops == 0)
		return;

	ExplainPropertyFloat("Rows Removed by Bloom Filter", NULL,
						 counts->nfiltered2 / counts->nloops, 0, es);
	if (counts->ntuples2 > 0 || es->format != EXPLAIN_FORMAT_TEXT)
		ExplainPropertyFloat("Rows Not Checked", NULL,
							 counts->ntuples2 / counts->nloops, 0, es);
}

/* For the nodes that build a filter.  The last argument is a reason, or NULL. */
void
bloom_explain_filter(uint64 keys, Size bytes, const char *gave_up, ExplainState *es)
{
	ExplainPropertyUInteger("Keys", NULL, keys, es);
	ExplainPropertyUInteger("Filter Size", "kB", (bytes + 1023) / 1024, es);
	ExplainPropertyText("Gave Up", gave_up ? gave_up : "no", es);
}
