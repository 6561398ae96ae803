/*
 * statements.h
 *	  Running the table functions' SQL.
 */
#ifndef BLOOM_STATEMENTS_H
#define BLOOM_STATEMENTS_H

#include "tcop/dest.h"

#include "dedup/dedup.h"

/* How to run a statement.  All members may be left out. */
typedef struct BloomRun
{
	DestReceiver *receiver;
	bytea *parameter;	 /* $1 */
	List *unindexed;	 /* the OIDs of tables whose indexes the alias t avoids */
	bool keeps_order;	 /* tables are read from their first row to their last */
	bool fetches_by_tid; /* in the order that the rows lie on disk */
	bool keeps_snapshot; /* that of the query that called the function */
	bool refuses_rules;	 /* that make several statements of it */
} BloomRun;

extern void bloom_statements_init(void);
extern void bloom_set_for_now(const char *name, const char *value);
extern uint64 bloom_run(const BloomTable *table, const char *sql, BloomRun options);

#endif
