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

	return bloom_node_take_input_row(node) ? bloom_node_project(node) : NULL;
}

/* The first Agg on each way down is a partial one, unless it is in a subquery. */
static bool
share_files(PlanState *node, BloomFilesState *state)
{
	if (!IsA(node, AggState))
		return planstate_tree_walker(node, share_files, state);
	if (DO_AGGSPLIT_SERIALIZE(((AggState *) node)->aggsplit))
		bloom_share_aggregate_files((AggState *) node, &state->files);
	return false;
}

static void
begin_files(CustomScanState *node, EState *estate, int eflags)
{
	bloom_node_begin_input(node, eflags);
	(void) share_files(bloom_node_input(node), (BloomFilesState *) node);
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
	.ReScanCustomScan = bloom_node_rescan_input,
	.EstimateDSMCustomScan = estimate_shared,
	.InitializeDSMCustomScan = begin_shared,
	.InitializeWorkerCustomScan = join_shared,
};

static Node *
create_state(CustomScan *plan)
{
	return bloom_node_create(sizeof(BloomFilesState), &exec_methods);
}

const CustomScanMethods bloom_files_methods = {BLOOM_FILES_NAME, create_state};
