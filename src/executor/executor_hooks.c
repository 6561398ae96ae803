/*
 * executor_hooks.c
 *	  Where the executor calls us.
 *
 * A plan is looked over when it runs, and not when it starts, because starting it
 * may be what loads this library.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "compat.h"
#include "executor/aggregate_node.h"
#include "executor/build_node.h"
#include "executor/choice_node.h"
#include "executor/demand.h"
#include "executor/executor_hooks.h"
#include "executor/feed_scan.h"
#include "executor/files_node.h"
#include "executor/filter_node.h"
#include "executor/hold_node.h"
#include "executor/index_scan.h"
#include "executor/probe_scan.h"
#include "executor/prune_node.h"
#include "executor/prune_scan.h"
#include "executor/search_node.h"
#include "executor/tap_node.h"
#include "executor/worker_params.h"
#include "index/insert.h"

static ExecutorRun_hook_type next_run_hook;

static void
run_executor(BLOOM_RUN_PARAMETERS)
{
	/* A trigger's query must find the keys of the rows before it, even in a worker. */
	if (query->plannedstmt->parallelModeNeeded)
		bloom_flush_inserts();
	bloom_watch_worker_params(query->planstate);
	bloom_mark_demand(query, count == 0 && ScanDirectionIsForward(direction));
	(next_run_hook ? next_run_hook : standard_ExecutorRun)(BLOOM_RUN_ARGUMENTS);
}

void
bloom_executor_init(void)
{
	static const CustomScanMethods *const nodes[] = {
		&bloom_aggregate_methods,  &bloom_build_methods,  &bloom_choice_methods,
		&bloom_feed_methods,	   &bloom_files_methods,  &bloom_filter_methods,
		&bloom_hold_methods,	   &bloom_prune_methods,  &bloom_prune_rows_methods,
		&bloom_scan_methods,	   &bloom_tap_methods,	  &bloom_index_choice_methods,
		&bloom_index_scan_methods, &bloom_search_methods,
	};

	for (size_t i = 0; i < lengthof(nodes); i++)
		RegisterCustomScanMethods(nodes[i]);

	next_run_hook = ExecutorRun_hook;
	ExecutorRun_hook = run_executor;
}
