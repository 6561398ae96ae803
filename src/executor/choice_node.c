/*
 * choice_node.c
 *	  BloomChoice: runs the plan that uses a filter, or the server's own.
 *
 * The first is its outer plan, and is made for the few rows that a good filter leaves.
 * The second is its inner plan, and runs if the filter turns out to be of little use.
 * So a wrong estimate costs only the time of finding that out.
 *
 * As BloomIndexChoice, the node goes by a search of bloom_filter indexes: that of a
 * BloomSearch, or one for the keys that its scans name.  Its first plan is then made
 * for tables that need not be scanned.
 */
#include "postgres.h"

#include "executor/choice_node.h"
#include "executor/custom_node.h"
#include "executor/demand.h"
#include "executor/index_scan.h"
#include "executor/prune_scan.h"
#include "executor/pruning.h"
#include "executor/table_access.h"
#include "executor/worker_params.h"

/* With more of the rows left, hashing them costs more than the filter saves. */
#define MAX_SHARE_KEPT 0.25

typedef struct BloomChoiceState
{
	CustomScanState css;
	int eflags;
	PlanState *chosen; /* NULL until the first row is wanted */
	bool in_haste;
	bool uses_filter;
	bool has_chosen;   /* ever, for EXPLAIN */
	bool leader_chose; /* in a parallel plan, all must run the same scans */
} BloomChoiceState;

static int
setting(const CustomScanState *node, int which)
{
	return list_nth_int(castNode(CustomScan, node->ss.ps.plan)->custom_private, which);
}

static bool
filter_pays(CustomScanState *node)
{
	int param = setting(node, BLOOM_CHOICE_PARAM);

	ResetExprContext(node->ss.ps.ps_ExprContext);
	return bloom_param_filter(&node->ss.ps, param) != NULL &&
		   (!setting(node, BLOOM_CHOICE_SAMPLES) ||
			bloom_prune_sample(outerPlanState(node), param) <= MAX_SHARE_KEPT);
}

static bool
index_pays(BloomChoiceState *state)
{
	CustomScanState *node = &state->css;
	EState *estate = node->ss.ps.state;
	List *accesses = bloom_accesses_of(estate, setting(node, BLOOM_CHOICE_ACCESSES));
	int search = setting(node, BLOOM_CHOICE_SEARCH);

	/* The server may have pruned all the partitions that have an index. */
	if (!bloom_may_use_filters(estate) || accesses == NIL ||
		(state->in_haste && setting(node, BLOOM_CHOICE_DELAYS_CLIENT)))
		return false;
	if (search < 0)
		return bloom_index_scan_search(accesses,
									   setting(node, BLOOM_CHOICE_MAX_SHARE) / 1e6);
	return !bloom_init_plan_result(&node->ss.ps, search)->isnull &&
		   (!bloom_prune_will_scan(outerPlanState(node),
								   setting(node, BLOOM_CHOICE_PARAM)) ||
			filter_pays(node));
}

static bool
uses_index(const CustomScanState *node)
{
	return castNode(CustomScan, node->ss.ps.plan)->methods ==
		   &bloom_index_choice_methods;
}

/* Starting this plan can take long, since its hash tables are made for all rows. */
static PlanState *
plain_plan(BloomChoiceState *state)
{
	PlanState *node = &state->css.ss.ps;

	if (innerPlanState(node) == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(node->state->es_query_cxt);

		innerPlanState(node) =
			ExecInitNode(innerPlan(node->plan), node->state, state->eflags);
		MemoryContextSwitchTo(caller);
		bloom_watch_worker_params(innerPlanState(node));
	}
	return innerPlanState(node);
}

static TupleTableSlot *
exec_choice(CustomScanState *node)
{
	BloomChoiceState *state = (BloomChoiceState *) node;

	if (unlikely(state->chosen == NULL))
	{
		if (!state->leader_chose)
			state->uses_filter =
				uses_index(node) ? index_pays(state) : filter_pays(node);
		if (!state->uses_filter)
			node->ss.ps.state->es_jit_flags |= setting(node, BLOOM_CHOICE_JIT_FLAGS);
		state->has_chosen = true;
		state->chosen = state->uses_filter ? outerPlanState(node) : plain_plan(state);
	}
	return ExecProcNode(state->chosen);
}

static void
begin_choice(CustomScanState *node, EState *estate, int eflags)
{
	BloomChoiceState *state = (BloomChoiceState *) node;

	bloom_node_begin_input(node, eflags);
	bloom_node_pass_slots(node);
	state->eflags = eflags & ~(EXEC_FLAG_BACKWARD | EXEC_FLAG_MARK);
	bloom_demand_matters |= uses_index(node);

	/* The leader and its workers must have the same nodes. */
	if ((eflags & EXEC_FLAG_EXPLAIN_ONLY) || setting(node, BLOOM_CHOICE_UNDER_GATHER))
		(void) plain_plan(state);
}

static void
end_choice(CustomScanState *node)
{
	bloom_node_end_input(node);
	ExecEndNode(innerPlanState(node));
}

static void
rescan_choice(CustomScanState *node)
{
	((BloomChoiceState *) node)->chosen = NULL;
	bloom_node_rescan_input(node);
	if (innerPlanState(node) && innerPlanState(node)->chgParam == NULL)
		ExecReScan(innerPlanState(node));
}

static Size
estimate_shared(CustomScanState *node, ParallelContext *context)
{
	return sizeof(bool);
}

static void
join_shared(CustomScanState *node, shm_toc *toc, void *shared)
{
	BloomChoiceState *state = (BloomChoiceState *) node;

	state->uses_filter = *(bool *) shared;
	state->has_chosen = state->leader_chose = true;
}

static void
choose_for_all(CustomScanState *node, ParallelContext *context, void *shared)
{
	*(bool *) shared = filter_pays(node);
	join_shared(node, NULL, shared);
}

static void
explain_choice(CustomScanState *node, List *ancestors, ExplainState *es)
{
	BloomChoiceState *state = (BloomChoiceState *) node;

	if (state->has_chosen && uses_index(node))
		ExplainPropertyText("Chosen Plan", state->uses_filter ? "index" : "no index",
							es);
	else if (state->has_chosen)
		ExplainPropertyText("Chosen Plan", state->uses_filter ? "filtered" : "plain",
							es);
}

static const CustomExecMethods exec_methods = {
	.CustomName = BLOOM_CHOICE_NAME,
	.BeginCustomScan = begin_choice,
	.ExecCustomScan = exec_choice,
	.EndCustomScan = end_choice,
	.ReScanCustomScan = rescan_choice,
	.EstimateDSMCustomScan = estimate_shared,
	.InitializeDSMCustomScan = choose_for_all,
	.ReInitializeDSMCustomScan = choose_for_all,
	.InitializeWorkerCustomScan = join_shared,
	.ExplainCustomScan = explain_choice,
};

/* Tells the node that the client has asked for only some rows. */
void
bloom_choice_note_haste(PlanState *node)
{
	if (bloom_node_is(node, &exec_methods))
		((BloomChoiceState *) node)->in_haste = true;
}

static Node *
create_state(CustomScan *plan)
{
	return bloom_node_create(sizeof(BloomChoiceState), &exec_methods);
}

const CustomScanMethods bloom_choice_methods = {BLOOM_CHOICE_NAME, create_state};
const CustomScanMethods bloom_index_choice_methods = {BLOOM_INDEX_CHOICE_NAME,
													  create_state};
