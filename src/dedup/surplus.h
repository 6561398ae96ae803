/*
 * surplus.h
 *	  The rows that a cleanup deletes: all but one of each key.
 */
#ifndef BLOOM_SURPLUS_H
#define BLOOM_SURPLUS_H

#include "dedup/dedup.h"

/* Once the surplus rows are found, SQL can join them to a table aliased t. */
#define BLOOM_SURPLUS "bloom_surplus"
#define BLOOM_SURPLUS_JOIN \
	BLOOM_SURPLUS " s WHERE t.ctid OPERATOR(pg_catalog.=) s.tid" \
				  " AND t.tableoid OPERATOR(pg_catalog.=) s.rel"

extern Tuplestorestate *bloom_find_surplus(BloomTable *table, const char *preference);
extern BloomStatement bloom_plan_surplus_fetch(const char *sql, BloomTable *table);

#endif
