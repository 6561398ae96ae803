/*
 * planning.h
 *	  The planner's settings, and what the rules keep while a statement is planned.
 */
#ifndef BLOOM_PLANNING_H
#define BLOOM_PLANNING_H

#include "nodes/pg_list.h"

/* The values of pg_bloom.accelerate. */
typedef enum BloomAccelerate
{
	BLOOM_ACCELERATE_OFF,
	BLOOM_ACCELERATE_ON,
	BLOOM_ACCELERATE_ALWAYS,
} BloomAccelerate;

/* A plan that costs less is over before a filter could help. */
#define BLOOM_MIN_COST 1000

typedef struct BloomPlanning
{
	List *passing_plans; /* see bloom_finish_node_plans() */
	List *listed_rows;	 /* see bloom_find_listed_rows() */
	int filters;
	bool is_cursor;

	/* The statement is from rule_not_in.c, which has found its subqueries harmless. */
	bool is_without_not_in;

	bool has_index; /* see bloom_query_has_index(), for the query that has its turn */

	/*
	 * The statement has loaded this library while it was planned, as opening such an
	 * index does.  Its plan will not be finished, so no node may pass a window
	 * function.
	 */
	bool is_late;
} BloomPlanning;

extern int bloom_accelerate;

/* Whether to use the nodes that work a page at a time. */
extern bool bloom_enable_scan;

/* NULL if the statement has not come through our hook. */
extern BloomPlanning *bloom_planning;

/* Whether a filter goes wherever it is legal, and not only where it pays. */
static inline bool
bloom_always(void)
{
	return bloom_accelerate == BLOOM_ACCELERATE_ALWAYS;
}

#endif
