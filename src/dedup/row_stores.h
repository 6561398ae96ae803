/*
 * row_stores.h
 *	  Rows that the table functions' statements can read as a table.
 */
#ifndef BLOOM_ROW_STORES_H
#define BLOOM_ROW_STORES_H

#include "utils/tuplestore.h"

#include "dedup/statements.h"

typedef EphemeralNamedRelation BloomStore;

extern DestReceiver *bloom_receiver_for(Tuplestorestate *rows);
extern void bloom_add_column(TupleDesc columns, int number, const char *name,
							 Node *like);
extern BloomStore bloom_store_create(const char *name, TupleDesc columns);
extern void bloom_store_publish(const BloomTable *table, BloomStore store);
extern void bloom_store_fill(const BloomTable *table, BloomStore store, const char *sql,
							 BloomRun options);
extern void bloom_store_drop(const BloomTable *table, BloomStore store);

#endif
