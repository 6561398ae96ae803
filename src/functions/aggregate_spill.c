/*
 * aggregate_spill.c
 *	  The temporary file of an aggregate's states.
 *
 * The states that one call site makes in one aggregate context share a file, and
 * the executor closes it when it is done with them.
 *
 * A partial aggregate's file can be read by the node that combines its states, but
 * only if the plan has a BloomFiles node between the two.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "lib/ilist.h"

#include "functions/aggregate_spill.h"

typedef struct SiteSpill
{
	BloomSpill spill;
	bool in_use; /* the executor will call close_spill() */
} SiteSpill;

/* An Agg node below a BloomFiles node.  It leaves the list when its query ends. */
typedef struct SharingAggregate
{
	dlist_node link;
	MemoryContextCallback forget;
	const AggState *node;
	SharedFileSet **set;
} SharingAggregate;

static dlist_head sharing_aggregates = DLIST_STATIC_INIT(sharing_aggregates);

static void
forget_aggregate(void *sharing)
{
	dlist_delete(&((SharingAggregate *) sharing)->link);
}

/* Makes the node's states keep their files in *set, which is set before it runs. */
void
bloom_share_aggregate_files(AggState *aggregate, SharedFileSet **set)
{
	MemoryContext context = aggregate->ss.ps.state->es_query_cxt;
	SharingAggregate *sharing = MemoryContextAlloc(context, sizeof(SharingAggregate));

	*sharing = (SharingAggregate){.forget = {.func = forget_aggregate, .arg = sharing},
								  .node = aggregate,
								  .set = set};
	MemoryContextRegisterResetCallback(context, &sharing->forget);
	dlist_push_head(&sharing_aggregates, &sharing->link);
}

static SharedFileSet *
shared_set_of(const void *node)
{
	dlist_iter each;

	dlist_foreach(each, &sharing_aggregates)
	{
		SharingAggregate *sharing = dlist_container(SharingAggregate, link, each.cur);

		if (sharing->node == node)
			return *sharing->set;
	}
	return NULL;
}

static void
close_spill(Datum arg)
{
	SiteSpill *site = (SiteSpill *) DatumGetPointer(arg);

	bloom_spill_close(&site->spill);
	site->in_use = false;
}

/* Finds or makes the spill for a context.  With grouping sets, a site has several. */
static SiteSpill *
find_spill(FunctionCallInfo fcinfo, List **spills, MemoryContext context)
{
	MemoryContext caller;
	SiteSpill *site;
	ListCell *cell;

	foreach(cell, *spills)
	{
		site = lfirst(cell);
		if (site->spill.context == context)
			return site;
	}

	/* Another extension may call us through an FmgrInfo that ends before the state. */
	site = MemoryContextAllocZero(((PlanState *) fcinfo->context)->state->es_query_cxt,
								  sizeof(SiteSpill));
	bloom_spill_init(&site->spill, context, shared_set_of(fcinfo->context));

	caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
	*spills = lappend(*spills, site);
	MemoryContextSwitchTo(caller);
	return site;
}

/* The spill for a new state.  The call site keeps the list, which starts as NIL. */
BloomSpill *
bloom_aggregate_spill(FunctionCallInfo fcinfo, List **spills)
{
	MemoryContext context;
	int node = AggCheckCallContext(fcinfo, &context);
	SiteSpill *site;

	if (node == 0)
		elog(ERROR, "bloom aggregate support function called outside an aggregate");
	site = find_spill(fcinfo, spills, context);

	/* A window has one state at a time, and does not say when it drops one. */
	if (node == AGG_CONTEXT_WINDOW)
		bloom_spill_close(&site->spill);

	if (!site->in_use && node == AGG_CONTEXT_WINDOW)
		RegisterExprContextCallback(((PlanState *) fcinfo->context)->ps_ExprContext,
									close_spill, PointerGetDatum(site));
	else if (!site->in_use)
		AggRegisterCallback(fcinfo, close_spill, PointerGetDatum(site));
	site->in_use = true;
	return &site->spill;
}
