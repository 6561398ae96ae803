/*
 * row_stores.c
 *	  Rows that the table functions' statements can read as a table.
 */
#include "postgres.h"

#include "executor/tstoreReceiver.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"

#include "dedup/row_stores.h"

DestReceiver *
bloom_receiver_for(Tuplestorestate *rows)
{
	DestReceiver *receiver = CreateDestReceiver(DestTuplestore);

	SetTuplestoreDestReceiverParams(receiver, rows, CurrentMemoryContext, false, NULL,
									NULL);
	return receiver;
}

/* Describes a column that holds the values of an expression. */
void
bloom_add_column(TupleDesc columns, int number, const char *name, Node *like)
{
	TupleDescInitEntry(columns, (AttrNumber) number, name, exprType(like),
					   exprTypmod(like), 0);
	TupleDescInitEntryCollation(columns, (AttrNumber) number, exprCollation(like));
}

BloomStore
bloom_store_create(const char *name, TupleDesc columns)
{
	BloomStore store = palloc0(sizeof(EphemeralNamedRelationData));

	store->md.name = pstrdup(name);
	store->md.enrtype = ENR_NAMED_TUPLESTORE;
	store->md.tupdesc = columns;
	store->reldata =
		tuplestore_begin_heap(false, false, Max(work_mem, maintenance_work_mem));
	return store;
}

/* Lets later statements read the store, and tells the planner its size. */
void
bloom_store_publish(const BloomTable *table, BloomStore store)
{
	store->md.enrtuples = (double) tuplestore_tuple_count(store->reldata);
	register_ENR(table->stores, store);
}

/* Puts a query's rows into the store, and publishes it. */
void
bloom_store_fill(const BloomTable *table, BloomStore store, const char *sql,
				 BloomRun options)
{
	options.receiver = bloom_receiver_for(store->reldata);
	(void) bloom_run(table, sql, options);
	bloom_store_publish(table, store);
}

void
bloom_store_drop(const BloomTable *table, BloomStore store)
{
	unregister_ENR(table->stores, store->md.name);
	tuplestore_end(store->reldata);
}
