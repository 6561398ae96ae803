/*
 * statements.h
 *	  Running the table functions' SQL.
 */
#ifndef BLOOM_STATEMENTS_H
#define BLOOM_STATEMENTS_H

#include "tcop/dest.h"
#include "utils/tuplestore.h"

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

/* Rows that statements can read as a table. */
typedef EphemeralNamedRelation BloomStore;

extern void bloom_statements_init(void);
extern void bloom_set_for_now(const char *name, const char *value);
extern uint64 bloom_run(const BloomTable *table, const char *sql, BloomRun options);

extern DestReceiver *bloom_receiver_for(Tuplestorestate *rows);
extern void bloom_add_column(TupleDesc columns, int number, const char *name,
							 Node *like);
extern BloomStore bloom_store_create(const char *name, TupleDesc columns);
extern void bloom_store_publish(const BloomTable *table, BloomStore store);
extern void bloom_store_fill(const BloomTable *table, BloomStore store, const char *sql,
							 BloomRun options);
extern void bloom_store_drop(const BloomTable *table, BloomStore store);

#endif
