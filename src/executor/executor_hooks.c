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
#include "executor/demand.h"
#include "executor/executor_hooks.h"
#include "executor/feed_scan.h"
#include "executor/files_node.h"
#include "executor/hold_node.h"
#include "executor/probe_scan.h"
#include "executor/worker_params.h"

static ExecutorRun_hook_type next_run_hook;

static void
run_executor(BLOOM_RUN_PARAMETERS)
{
	bloom_watch_worker_params(query);
	bloom_mark_demand(query, count == 0 && ScanDirectionIsForward(direction));
	(next_run_hook ? next_run_hook : standard_ExecutorRun)(BLOOM_RUN_ARGUMENTS);
}

void
bloom_executor_init(void)
{
	RegisterCustomScanMethods(&bloom_aggregate_methods);
	RegisterCustomScanMethods(&bloom_build_methods);
	RegisterCustomScanMethods(&bloom_feed_methods);
	RegisterCustomScanMethods(&bloom_files_methods);
	RegisterCustomScanMethods(&bloom_hold_methods);
	RegisterCustomScanMethods(&bloom_scan_methods);

	next_run_hook = ExecutorRun_hook;
	ExecutorRun_hook = run_executor;
}
