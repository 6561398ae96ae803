/*
 * worker_params.c
 *	  Parameters that parallel workers could not read.
 *
 * The server sends workers a query's parameters, and the results of its
 * uncorrelated subqueries, just as they are.  For a stored filter that is a TOAST
 * pointer, and a worker cannot follow one into a temporary table.  So before a
 * Gather starts its workers, we replace such pointers with their values.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "catalog/namespace.h"
#include "executor/executor.h"
#include "executor/nodeSubplan.h"
#include "lib/ilist.h"
#include "nodes/nodeFuncs.h"
#include "storage/proc.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "executor/worker_params.h"

/* A Gather or Gather Merge that runs through exec_gather().  Ends with its query. */
typedef struct WrappedGather
{
	dlist_node link;
	MemoryContextCallback forget;
	PlanState *node;
	ExecProcNodeMtd exec; /* the node's own function */
	Datum *copies;		  /* the values that we read, by PARAM_EXEC number */
} WrappedGather;

static dlist_head wrapped_gathers = DLIST_STATIC_INIT(wrapped_gathers);

static bool
is_in_temporary_table(Oid type, Datum value, bool isnull)
{
	struct varlena *stored = (struct varlena *) DatumGetPointer(value);
	varatt_external pointer;

	if (isnull || get_typlen(type) != -1 || !VARATT_IS_EXTERNAL_ONDISK(stored))
		return false;
	VARATT_EXTERNAL_GET_POINTER(pointer, stored);
	return isTempToastNamespace(get_rel_namespace(pointer.va_toastrelid));
}

/* Detoasts a value into the query's memory. */
static Datum
read_value(EState *estate, Datum value)
{
	MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
	struct varlena *copy = detoast_attr((struct varlena *) DatumGetPointer(value));

	MemoryContextSwitchTo(caller);
	return PointerGetDatum(copy);
}

/* Runs the subqueries whose results go to the workers, as the node is about to. */
static void
read_subquery_results(WrappedGather *gather, const Bitmapset *sent)
{
	EState *estate = gather->node->state;
	int id = -1;

	ExecSetParamPlanMulti(sent, GetPerTupleExprContext(estate));
	while ((id = bms_next_member(sent, id)) >= 0)
	{
		ParamExecData *param = &estate->es_param_exec_vals[id];
		Oid type = list_nth_oid(estate->es_plannedstmt->paramExecTypes, id);

		Assert(param->execPlan == NULL);
		if (!is_in_temporary_table(type, param->value, param->isnull))
			continue;

		/* If we had a copy, the subquery has run again, and its old result is dead. */
		if (gather->copies[id] != 0)
			pfree(DatumGetPointer(gather->copies[id]));
		param->value = gather->copies[id] = read_value(estate, param->value);
	}
}

/*
 * The caller's list of parameters is not ours to change, so the query gets a new
 * one.  That keeps the old one's hooks and their arguments, which compiled
 * expressions rely on, but has all values at hand and so needs no fetch hook.
 */
static void
read_external_parameters(EState *estate)
{
	ParamListInfo given = estate->es_param_list_info;
	ParamListInfo readable;
	bool changed = false;

	if (given == NULL)
		return;

	readable = MemoryContextAlloc(estate->es_query_cxt,
								  offsetof(ParamListInfoData, params) +
									  given->numParams * sizeof(ParamExternData));
	memcpy(readable, given, offsetof(ParamListInfoData, params));
	readable->paramFetch = NULL;

	for (int i = 0; i < given->numParams; i++)
	{
		ParamExternData *param = &readable->params[i];
		ParamExternData workspace;

		*param = given->paramFetch ? *given->paramFetch(given, i + 1, false, &workspace)
								   : given->params[i];
		if (is_in_temporary_table(param->ptype, param->value, param->isnull))
		{
			param->value = read_value(estate, param->value);
			changed = true;
		}
	}

	if (changed)
		estate->es_param_list_info = readable;
	else
		pfree(readable);
}

static WrappedGather *
find_wrapped(const PlanState *node)
{
	dlist_iter each;

	dlist_foreach(each, &wrapped_gathers)
	{
		WrappedGather *gather = dlist_container(WrappedGather, link, each.cur);

		if (gather->node == node)
			return gather;
	}
	return NULL;
}

/* The node starts workers when asked for its first row, and again after a rescan. */
static TupleTableSlot *
exec_gather(PlanState *node)
{
	WrappedGather *gather = find_wrapped(node);
	bool merges = IsA(node, GatherMergeState);
	bool started = merges ? castNode(GatherMergeState, node)->initialized
						  : castNode(GatherState, node)->initialized;

	Assert(gather != NULL);
	if (!started && node->state->es_use_parallel_mode)
	{
		read_subquery_results(gather, merges
										  ? castNode(GatherMerge, node->plan)->initParam
										  : castNode(Gather, node->plan)->initParam);
		read_external_parameters(node->state);
	}
	return gather->exec(node);
}

static void
forget_gather(void *gather)
{
	dlist_delete(&((WrappedGather *) gather)->link);
}

static void
wrap_gather(PlanState *node)
{
	MemoryContext context = node->state->es_query_cxt;
	int nparams = list_length(node->state->es_plannedstmt->paramExecTypes);
	WrappedGather *gather = MemoryContextAlloc(context, sizeof(WrappedGather));

	gather->node = node;
	gather->exec = node->ExecProcNodeReal;
	gather->copies = MemoryContextAllocZero(context, nparams * sizeof(Datum));
	gather->forget.func = forget_gather;
	gather->forget.arg = gather;
	MemoryContextRegisterResetCallback(context, &gather->forget);
	dlist_push_head(&wrapped_gathers, &gather->link);
	ExecSetExecProcNode(node, exec_gather);
}

/* A node can come up twice: in a shared subplan, or with each fetch from a portal. */
static bool
wrap_gathers(PlanState *node, void *unused)
{
	if ((IsA(node, GatherState) || IsA(node, GatherMergeState)) &&
		find_wrapped(node) == NULL)
		wrap_gather(node);
	return planstate_tree_walker(node, wrap_gathers, NULL);
}

/* Call this whenever a plan, or a part of one that has started late, is about to run.
 */
void
bloom_watch_worker_params(PlanState *node)
{
	if (node->state->es_plannedstmt->parallelModeNeeded &&
		OidIsValid(MyProc->tempNamespaceId))
		(void) wrap_gathers(node, NULL);
}
