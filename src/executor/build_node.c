/*
 * build_node.c
 *	  BloomBuild: builds filters from all rows of its input, and returns no rows.
 *
 * The node above asks for the filters once this one has run.  Below a Gather, all
 * processes build them together; see shared_build.c.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "storage/barrier.h"
#include "utils/memutils.h"

#include "build/shared_build.h"
#include "executor/build_node.h"
#include "executor/custom_node.h"
#include "executor/feed_scan.h"
#include "functions/build_agg.h"
#include "key/row_key.h"

/* The first phase of the barrier. */
#define PHASE_READING 0

/*
 * A build that may stop looks at its keys when it has the first of these numbers, and
 * at each fourfold up to the second.  Later looks would cost more than they save.
 */
#define FIRST_LOOK_KEYS 2048
#define LAST_LOOK_KEYS (FIRST_LOOK_KEYS << 8)

/* It stops a search for repeats if more of the rows so far have a repeated key. */
#define MAX_REPEATED_SHARE (2.0 / 3)

typedef struct SharedState
{
	pg_atomic_uint64 keys;
	pg_atomic_uint32 stopped;
	Barrier barrier;
	SharedFileSet files;
	dsm_handle segment;
	BloomSharedBuild builds[FLEXIBLE_ARRAY_MEMBER];
} SharedState;

/* One of the filters. */
typedef struct Build
{
	bool for_repeats;
	List *options; /* of ExprStates */
	BloomOrder order;
	BloomRowKey key; /* for rows that come one at a time */

	uint64 stop_at;
	uint64 next_look;
	BloomBuilder *builder; /* NULL until the first row */
	BloomBuildShare share;
} Build;

typedef struct BloomBuildState
{
	CustomScanState css;
	int nbuilds;
	Build *builds;
	MemoryContext context; /* for the builders */
	BloomSpill spill;
	bool done;
	bool stopped;

	SharedState *shared; /* NULL if this process works alone */
	dsa_area *area;
} BloomBuildState;

static void
evaluate(BloomBuildState *state, List *expressions, NullableDatum *values)
{
	ListCell *cell;

	foreach(cell, expressions)
	{
		NullableDatum *value = &values[foreach_current_index(cell)];

		value->value = ExecEvalExprSwitchContext(
			lfirst(cell), state->css.ss.ps.ps_ExprContext, &value->isnull);
	}
}

static BloomBuilder *
builder_of(BloomBuildState *state, Build *build)
{
	if (unlikely(build->builder == NULL))
	{
		NullableDatum given[BLOOM_MAX_OPTIONS];
		BloomBuildOptions options;

		evaluate(state, build->options, given);
		options =
			bloom_check_options(given, list_length(build->options), build->for_repeats);
		build->builder = state->shared
							 ? bloom_share_begin(&build->share, options)
							 : bloom_builder_begin(options, &state->spill, NULL);
	}
	return build->builder;
}

static bool
is_useless(Build *build)
{
	uint64 keys = build->builder->keys;

	if (!build->for_repeats)
		return keys >= build->stop_at;
	if (keys < build->next_look || build->next_look > LAST_LOOK_KEYS)
		return false;
	build->next_look *= 4;
	return (double) bloom_builder_count_repeated(build->builder) >
		   MAX_REPEATED_SHARE * (double) keys;
}

/* Whether to go on, which one process decides for all. */
static inline bool
wants_more(BloomBuildState *state, Build *build)
{
	if (build->stop_at == 0)
		return true;

	state->stopped |= is_useless(build);
	if (state->shared && state->stopped)
		pg_atomic_write_u32(&state->shared->stopped, true);
	else if (state->shared)
		state->stopped = pg_atomic_read_u32(&state->shared->stopped);
	return !state->stopped;
}

static bool
take_page(void *arg, int n)
{
	BloomBuildState *state = arg;
	Build *build = &state->builds[n];

	bloom_builder_add_batch(builder_of(state, build), &build->order.batch);
	return wants_more(state, build);
}

static void
take_row(BloomBuildState *state, TupleTableSlot *row)
{
	ExprContext *econtext = state->css.ss.ps.ps_ExprContext;
	MemoryContext caller = MemoryContextSwitchTo(econtext->ecxt_per_tuple_memory);

	econtext->ecxt_scantuple = row;
	for (Build *build = state->builds; build < state->builds + state->nbuilds; build++)
	{
		BloomBuilder *builder = builder_of(state, build);
		BloomRowKey *key = &build->key;

		if (bloom_row_key_read(key, econtext))
			bloom_builder_add_key(builder, &key->key, key->values, key->form);
		(void) wants_more(state, build);
	}
	MemoryContextSwitchTo(caller);
	ResetExprContext(econtext);
}

/* A BloomFeed in the input calls take_page() instead of returning its rows. */
static void
read_input(BloomBuildState *state)
{
	while (!state->stopped)
	{
		TupleTableSlot *row = ExecProcNode(bloom_node_input(&state->css));

		if (TupIsNull(row))
			return;
		take_row(state, row);
	}
}

static uint64
own_keys(const BloomBuildState *state)
{
	return state->builds[0].builder ? state->builds[0].builder->keys : 0;
}

/* Gives back the builders' memory and files. */
static void
forget_builders(BloomBuildState *state)
{
	bloom_spill_close(&state->spill);
	MemoryContextReset(state->context);
	for (int i = 0; i < state->nbuilds; i++)
	{
		state->builds[i].builder = NULL;
		state->builds[i].next_look = FIRST_LOOK_KEYS;
	}
}

/*
 * Waiting at a barrier cannot deadlock here.  No process returns a row, so none is
 * stuck on a full tuple queue while the others wait for it.
 */
static void
build_together(BloomBuildState *state)
{
	Barrier *barrier = &state->shared->barrier;

	/* A process that comes after the reading has no keys, and so nothing to do. */
	if (BarrierAttach(barrier) == PHASE_READING)
	{
		MemoryContext caller;

		read_input(state);
		pg_atomic_fetch_add_u64(&state->shared->keys, (int64) own_keys(state));
		if (state->stopped)
			forget_builders(state);
		caller = MemoryContextSwitchTo(state->context);
		for (Build *build = state->builds; build < state->builds + state->nbuilds;
			 build++)
			bloom_share_work(&build->share, build->builder, build->for_repeats,
							 barrier);
		MemoryContextSwitchTo(caller);
	}
	BarrierDetach(barrier);

	/* All that counts is published, and the leader needs the room for the filters. */
	forget_builders(state);
}

static TupleTableSlot *
exec_build(CustomScanState *node)
{
	BloomBuildState *state = (BloomBuildState *) node;

	if (!state->done && state->shared)
		build_together(state);
	else if (!state->done)
		read_input(state);
	state->done = true;
	return NULL;
}

static BloomFilter *
finish(BloomBuildState *state, Build *build)
{
	NullableDatum given[BLOOM_MAX_OPTIONS];
	BloomFilter *filter;

	if (state->shared && bloom_share_finish(&build->share, &filter))
		return filter;
	if (build->builder)
		return bloom_builder_finish(build->builder);
	evaluate(state, build->options, given);
	return bloom_filter_of_no_rows(given, list_length(build->options),
								   build->for_repeats);
}

/*
 * Runs the input, which is a BloomBuild or a Gather above one.  Stores the filters in
 * the first columns of a virtual slot, allocating them in the current context.  Returns
 * how many keys the first of them was given.
 */
uint64
bloom_build_results(PlanState *input, TupleTableSlot *filters, bool *stopped)
{
	PlanState *node = IsA(input, GatherState) ? outerPlanState(input) : input;
	BloomBuildState *state = (BloomBuildState *) node;
	MemoryContext caller = MemoryContextSwitchTo(node->state->es_query_cxt);
	uint64 keys;

	Assert(castNode(CustomScan, node->plan)->methods == &bloom_build_methods);
	Assert(filters->tts_tupleDescriptor->natts >= state->nbuilds);

	/* The input returns no rows, so one call runs it and its workers to the end. */
	(void) ExecProcNode(input);
	MemoryContextSwitchTo(caller);

	keys = state->shared ? pg_atomic_read_u64(&state->shared->keys) : own_keys(state);
	*stopped =
		state->shared ? pg_atomic_read_u32(&state->shared->stopped) : state->stopped;
	ExecClearTuple(filters);
	for (int i = 0; i < state->nbuilds; i++)
	{
		BloomFilter *filter = *stopped ? NULL : finish(state, &state->builds[i]);

		filters->tts_values[i] = PointerGetDatum(filter);
		filters->tts_isnull[i] = filter == NULL;
	}
	ExecStoreVirtualTuple(filters);

	/* The rest of the query may run for long, and need the room. */
	forget_builders(state);
	if (state->shared)
	{
		for (int i = 0; i < state->nbuilds; i++)
			bloom_shared_build_reset(&state->shared->builds[i], state->area);
		SharedFileSetDeleteAll(&state->shared->files);
	}
	return keys;
}

/* Takes the first n expressions off the list. */
static List *
take_expressions(List **expressions, int n)
{
	List *taken = list_truncate(list_copy(*expressions), n);

	*expressions = list_copy_tail(*expressions, n);
	return taken;
}

static void
begin_build(CustomScanState *node, EState *estate, int eflags)
{
	BloomBuildState *state = (BloomBuildState *) node;
	CustomScan *plan = castNode(CustomScan, node->ss.ps.plan);
	List *expressions = plan->custom_exprs;
	List *orders = NIL;

	bloom_node_begin_input(node, eflags);
	state->context = AllocSetContextCreate(CurrentMemoryContext, "bloom build",
										   ALLOCSET_DEFAULT_SIZES);
	bloom_spill_init(&state->spill, state->context, NULL);
	state->nbuilds = list_length(plan->custom_private) / 2;
	state->builds = palloc0(state->nbuilds * sizeof(Build));

	bloom_node_pass_slots(node);
	for (int i = 0; i < state->nbuilds; i++)
	{
		List *description = list_nth(plan->custom_private, 2 * i);
		Build *build = &state->builds[i];
		List *fields = take_expressions(&expressions,
										list_nth_int(description, BLOOM_BUILD_NFIELDS));

		build->for_repeats = list_nth_int(description, BLOOM_BUILD_FOR_REPEATS);
		build->stop_at = list_nth_int(description, BLOOM_BUILD_STOP_AT);
		build->next_look = FIRST_LOOK_KEYS;
		build->order.nfields = list_length(fields);
		build->order.form = list_nth_int(description, BLOOM_BUILD_FORM);
		build->order.comparison = list_nth(plan->custom_private, 2 * i + 1);
		bloom_batch_init(&build->order.batch, BLOOM_BATCH_BUILD, bloom_kind(""),
						 MaxHeapTuplesPerPage);
		orders = lappend(orders, &build->order);
		bloom_row_key_init(&build->key, fields, build->order.form,
						   build->order.comparison, &node->ss.ps);

		/* Such a build stops, and drops rows from a page, for all filters. */
		Assert(build->order.comparison == NIL || state->nbuilds == 1);
	}
	for (int i = 0; i < state->nbuilds; i++)
		state->builds[i].options = ExecInitExprList(
			take_expressions(&expressions,
							 list_nth_int(list_nth(plan->custom_private, 2 * i),
										  BLOOM_BUILD_NOPTIONS)),
			&node->ss.ps);
	Assert(expressions == NIL);

	bloom_feed_connect(bloom_node_input(node), orders, take_page, state);
}

static void
end_build(CustomScanState *node)
{
	bloom_spill_close(&((BloomBuildState *) node)->spill);
	bloom_node_end_input(node);
}

static void
rescan_build(CustomScanState *node)
{
	BloomBuildState *state = (BloomBuildState *) node;

	/* The next rows need not have the kind of the last. */
	for (int i = 0; i < state->nbuilds; i++)
		state->builds[i].order.batch.kind = bloom_kind("");
	state->done = state->stopped = false;
	bloom_node_rescan_input(node);
}

static Size
estimate_shared(CustomScanState *node, ParallelContext *context)
{
	return offsetof(SharedState, builds) +
		   ((BloomBuildState *) node)->nbuilds * sizeof(BloomSharedBuild);
}

static void
use_shared(BloomBuildState *state, SharedState *shared)
{
	state->shared = shared;
	state->area = state->css.ss.ps.state->es_query_dsa;
	bloom_spill_init(&state->spill, state->context, &shared->files);
	for (int i = 0; i < state->nbuilds; i++)
		state->builds[i].share =
			(BloomBuildShare){&shared->builds[i], state->area, &state->spill};
}

static void
restart_shared(CustomScanState *node, ParallelContext *context, void *memory)
{
	SharedState *shared = memory;

	pg_atomic_init_u64(&shared->keys, 0);
	pg_atomic_init_u32(&shared->stopped, false);
	BarrierInit(&shared->barrier, 0);
}

static void
begin_shared(CustomScanState *node, ParallelContext *context, void *memory)
{
	BloomBuildState *state = (BloomBuildState *) node;
	SharedState *shared = memory;

	/* Without a segment of shared memory there are no workers either. */
	if (context->seg == NULL)
		return;
	restart_shared(node, context, shared);
	SharedFileSetInit(&shared->files, context->seg);
	shared->segment = dsm_segment_handle(context->seg);
	for (int i = 0; i < state->nbuilds; i++)
		bloom_shared_build_init(&shared->builds[i]);
	use_shared(state, shared);
}

static void
join_shared(CustomScanState *node, shm_toc *toc, void *memory)
{
	SharedState *shared = memory;

	SharedFileSetAttach(&shared->files, dsm_find_mapping(shared->segment));
	use_shared((BloomBuildState *) node, shared);
}

/* The Gather is about to free the shared memory. */
static void
shutdown_build(CustomScanState *node)
{
	BloomBuildState *state = (BloomBuildState *) node;

	forget_builders(state);
	bloom_spill_init(&state->spill, state->context, NULL);
	state->shared = NULL;
}

static const CustomExecMethods exec_methods = {
	.CustomName = BLOOM_BUILD_NAME,
	.BeginCustomScan = begin_build,
	.ExecCustomScan = exec_build,
	.EndCustomScan = end_build,
	.ReScanCustomScan = rescan_build,
	.EstimateDSMCustomScan = estimate_shared,
	.InitializeDSMCustomScan = begin_shared,
	.ReInitializeDSMCustomScan = restart_shared,
	.InitializeWorkerCustomScan = join_shared,
	.ShutdownCustomScan = shutdown_build,
};

static Node *
create_state(CustomScan *plan)
{
	return bloom_node_create(sizeof(BloomBuildState), &exec_methods);
}

const CustomScanMethods bloom_build_methods = {BLOOM_BUILD_NAME, create_state};
