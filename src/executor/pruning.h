/*
 * pruning.h
 *	  What the two nodes that drop rows by a statement's filter have in common.
 */
#ifndef BLOOM_PRUNING_H
#define BLOOM_PRUNING_H

#include "miscadmin.h"
#include "nodes/extensible.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "filter/filter.h"

/*
 * Their custom_private has a list of these integers, and the key's comparison.  Their
 * custom_exprs have the key's fields, and then the Param of an InitPlan's filter.
 */
enum
{
	BLOOM_PRUNE_PARAM,	  /* has the filter, or its BloomTap */
	BLOOM_PRUNE_FROM_TAP, /* says which */
	BLOOM_PRUNE_KEEPS,
};

/*
 * Which rows are kept.  A filter that is NULL counts as having all keys.
 *
 * The first kind keeps other rows too, while few would be dropped.  It also keeps the
 * first row unchecked, since a join goes by that row in deciding what else to read.
 */
typedef enum BloomKeep
{
	BLOOM_KEEP_PRESENT_AT_LEAST,
	BLOOM_KEEP_PRESENT,
	BLOOM_KEEP_ABSENT,
} BloomKeep;

/* A smaller filter would be no faster to probe than the rows that it lets through. */
#define BLOOM_STATEMENT_FPP 0.002

/* Reasons that EXPLAIN gives for a filter that is NULL. */
#define BLOOM_GAVE_UP_HASTE "first rows wanted"
#define BLOOM_GAVE_UP_KEYS "many keys"
#define BLOOM_GAVE_UP_MEMORY "too many keys for work_mem"

typedef struct BloomPruning
{
	PlanState *node;
	int param;
	bool from_tap;
	BloomKeep keeps;
	List *fields;
	List *comparison;

	bool has_returned_row;

	/* The rows of the current trial, and how many are still to pass unchecked. */
	int64 checked;
	int64 dropped;
	int64 resting;
} BloomPruning;

extern void bloom_pruning_init(BloomPruning *pruning, CustomScanState *node);
extern const ParamExecData *bloom_init_plan_result(PlanState *node, int param);
extern const BloomFilter *bloom_param_filter(PlanState *node, int param);
extern const BloomFilter *bloom_pruning_filter(BloomPruning *pruning, int nrows);
extern void bloom_pruning_count(BloomPruning *pruning, int checked, int kept);
extern void bloom_pruning_explain(CustomScanState *node, List *fields, List *ancestors,
								  ExplainState *es);
extern void bloom_explain_key(CustomScanState *node, List *fields, List *ancestors,
							  ExplainState *es);
extern void bloom_explain_filter(uint64 keys, Size bytes, const char *gave_up,
								 ExplainState *es);

static inline bool
bloom_pruning_has_begun(const BloomPruning *pruning)
{
	return pruning->has_returned_row || pruning->keeps != BLOOM_KEEP_PRESENT_AT_LEAST;
}

/* A filter gets the memory of a hash table.  Many keys then raise its rate. */
static inline double
bloom_statement_filter_bytes(void)
{
	return Min((double) get_hash_memory_limit(), BLOOM_MAX_LAYER_BYTES / 2.0);
}

/*
 * No filter is used in the recheck of a row that another transaction has updated,
 * since its key may be new.  Nor is one used with a snapshot that can show a second
 * reading other rows than the first.
 */
static inline bool
bloom_may_use_filters(const EState *estate)
{
	return estate->es_epq_active == NULL && IsMVCCSnapshot(estate->es_snapshot);
}

#endif
