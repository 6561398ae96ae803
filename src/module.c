/*
 * module.c
 *	  Loading: the settings and the hooks.
 */
#include "postgres.h"

#include <limits.h>

#include "fmgr.h"
#include "utils/guc.h"
#include "utils/plancache.h"

#include "compat.h"
#include "core/kernel.h"
#include "dedup/statements.h"
#include "executor/executor_hooks.h"
#include "filter/cache.h"
#include "index/access_method.h"
#include "key/key_type.h"
#include "planner/planner_hooks.h"
#include "planner/planning.h"

BLOOM_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

/* The hidden names are the other ways to write a Boolean. */
static const struct config_enum_entry accelerate_options[] = {
	{"off", BLOOM_ACCELERATE_OFF, false},		{"on", BLOOM_ACCELERATE_ON, false},
	{"always", BLOOM_ACCELERATE_ALWAYS, false}, {"false", BLOOM_ACCELERATE_OFF, true},
	{"true", BLOOM_ACCELERATE_ON, true},		{"no", BLOOM_ACCELERATE_OFF, true},
	{"yes", BLOOM_ACCELERATE_ON, true},			{"0", BLOOM_ACCELERATE_OFF, true},
	{"1", BLOOM_ACCELERATE_ON, true},			{NULL, 0, false},
};

static bool enable_simd;
static char *kernel_name;

static void
choose_kernel(bool simd, void *extra)
{
	bloom_kernel = simd ? bloom_fastest_kernel() : &bloom_portable_kernel;
}

/* Cached plans follow the setting at once, so that "off" is a sure way out. */
static void
assign_accelerate(int value, void *extra)
{
	if (value != bloom_accelerate)
		ResetPlanCache();
}

static const char *
show_kernel(void)
{
	return bloom_kernel->name;
}

void
_PG_init(void)
{
	DefineCustomEnumVariable(
		"pg_bloom.accelerate", "Lets the planner put filters into ordinary statements.",
		"\"on\" does so where it pays, and \"always\" wherever it is legal.",
		&bloom_accelerate, BLOOM_ACCELERATE_ON, accelerate_options, PGC_USERSET,
		GUC_EXPLAIN, NULL, assign_accelerate, NULL);
	DefineCustomIntVariable(
		"pg_bloom.cache_size",
		"Sets the memory for stored filters that a transaction probes.",
		"One filter is kept even if it is larger.", &bloom_cache_size, 256 * 1024, 64,
		MAX_KILOBYTES, PGC_USERSET, GUC_UNIT_KB, NULL, NULL, NULL);
	DefineCustomBoolVariable(
		"pg_bloom.enable_scan",
		"Enables the planner's use of the nodes that work a page at a time.", NULL,
		&bloom_enable_scan, true, PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
	DefineCustomBoolVariable(
		"pg_bloom.enable_simd", "Enables the processor's vector instructions.", NULL,
		&enable_simd, true, PGC_USERSET, 0, NULL, choose_kernel, NULL);
	DefineCustomStringVariable("pg_bloom.kernel", "Shows the instruction set in use.",
							   NULL, &kernel_name, "", PGC_INTERNAL,
							   GUC_NOT_IN_SAMPLE | GUC_DISALLOW_IN_FILE, NULL, NULL,
							   show_kernel);
	MarkGUCPrefixReserved("pg_bloom");

	bloom_keytype_init();
	bloom_access_method_init();
	bloom_executor_init();
	bloom_planner_init();
	bloom_statements_init();
}
