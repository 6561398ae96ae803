/*
 * files_node.c
 *	  BloomFiles: owns the files that partial aggregates leave for the final one.
 *
 * A partial state goes to the node that combines it as one bytea in memory, so
 * hashes past work_mem must travel in a file.  That file has to outlive the state,
 * and even the worker.  This node stands above the partial aggregates, gives them a
 * SharedFileSet, and passes their rows on.  The server deletes the set with its
 * shared memory, however the query ends.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "executor/custom_node.h"
#include "executor/files_node.h"
#include "functions/aggregate_spill.h"

typedef struct SharedState
{
	SharedFileSet files;
	dsm_handle segment;
} SharedState;

typedef struct BloomFilesState
{
	CustomScanState css;
	List *aggregates; /* the partial AggStates below */
	SharedFileSet *files;
	dsm_segment *own_segment; /* if there is no Gather above */
} BloomFilesState;

static TupleTableSlot *
exec_files(CustomScanState *node)
{
	BloomFilesState *state = (BloomFilesState *) node;

	if (state->files == NULL)
	{
		state->own_segment = dsm_create(sizeof(SharedFileSet), 0);
		state->files = dsm_segment_address(state->own_segment);
		SharedFileSetInit(state->files, state->own_segment);
	}

	/*
	 * The target list is the input's.  Projecting it would be wrong where two
	 * grouping columns have the same volatile expression: both refer to the first.
	 */
	return bloom_node_take_input_row(node) ? node->ss.ss_ScanTupleSlot : NULL;
}

/* Gives the files to the partial aggregates, which are the topmost Aggs below. */
static bool
share_files(PlanState *node, BloomFilesState *state)
{
	if (!IsA(node, AggState))
		return planstate_tree_walker(node, share_files, state);
	if (DO_AGGSPLIT_SERIALIZE(((AggState *) node)->aggsplit))
	{
		bloom_share_aggregate_files((AggState *) node, &state->files);
		state->aggregates = lappend(state->aggregates, node);
	}
	return false;
}

static void
begin_files(CustomScanState *node, EState *estate, int eflags)
{
	bloom_node_begin_input(node, eflags);
	Assert(list_length(node->ss.ps.plan->targetlist) ==
		   list_length(bloom_node_input(node)->plan->targetlist));
	(void) share_files(bloom_node_input(node), (BloomFilesState *) node);
}

/*
 * Deletes the last scan's files before a rescan, unless a state that names one may
 * be returned again.  A hash table or a sort keeps its groups for the next scan if
 * none of its parameters has changed.
 */
static void
delete_old_files(BloomFilesState *state)
{
	ListCell *cell;

	foreach(cell, state->aggregates)
	{
		AggState *aggregate = lfirst_node(AggState, cell);

		if (aggregate->aggstrategy != AGG_PLAIN &&
			!bms_overlap(aggregate->ss.ps.plan->allParam, state->css.ss.ps.chgParam))
			return;
	}
	if (state->files)
		SharedFileSetDeleteAll(state->files);
}

static void
rescan_files(CustomScanState *node)
{
	/* Below a Gather the new workers are running by now; see restart_shared(). */
	if (((BloomFilesState *) node)->own_segment)
		delete_old_files((BloomFilesState *) node);
	bloom_node_rescan_input(node);
}

static void
end_files(CustomScanState *node)
{
	BloomFilesState *state = (BloomFilesState *) node;

	bloom_node_end_input(node);
	if (state->own_segment)
		dsm_detach(state->own_segment);
}

static Size
estimate_shared(CustomScanState *node, ParallelContext *context)
{
	return sizeof(SharedState);
}

static void
begin_shared(CustomScanState *node, ParallelContext *context, void *memory)
{
	SharedState *shared = memory;

	if (context->seg == NULL)
		return;
	SharedFileSetInit(&shared->files, context->seg);
	shared->segment = dsm_segment_handle(context->seg);
	((BloomFilesState *) node)->files = &shared->files;
}

static void
restart_shared(CustomScanState *node, ParallelContext *context, void *memory)
{
	delete_old_files((BloomFilesState *) node);
}

static void
join_shared(CustomScanState *node, shm_toc *toc, void *memory)
{
	SharedState *shared = memory;

	SharedFileSetAttach(&shared->files, dsm_find_mapping(shared->segment));
	((BloomFilesState *) node)->files = &shared->files;
}

static const CustomExecMethods exec_methods = {
	.CustomName = BLOOM_FILES_NAME,
	.BeginCustomScan = begin_files,
	.ExecCustomScan = exec_files,
	.EndCustomScan = end_files,
	.ReScanCustomScan = rescan_files,
	.EstimateDSMCustomScan = estimate_shared,
	.InitializeDSMCustomScan = begin_shared,
	.ReInitializeDSMCustomScan = restart_shared,
	.InitializeWorkerCustomScan = join_shared,
};

static Node *
create_state(CustomScan *plan)
{
	return bloom_node_create(sizeof(BloomFilesState), &exec_methods);
}

const CustomScanMethods bloom_files_methods = {BLOOM_FILES_NAME, create_state};
