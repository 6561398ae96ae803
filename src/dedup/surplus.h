/*
 * surplus.h
 *	  The rows that a cleanup deletes: all but one of each key.
 */
#ifndef BLOOM_SURPLUS_H
#define BLOOM_SURPLUS_H

#include "dedup/row_stores.h"

/* Once the surplus rows are stored, SQL can join them to a table aliased t. */
#define BLOOM_SURPLUS "bloom_surplus"
#define BLOOM_IS_SURPLUS \
	"t.ctid OPERATOR(pg_catalog.=) s.tid AND t.tableoid OPERATOR(pg_catalog.=) s.rel"

/* Which rows of a table are surplus. */
typedef struct BloomCleanup
{
	BloomTable table;
	List *order;	 /* in SQL; the row to keep comes first */
	char *condition; /* in SQL, or NULL */
	BloomStore surplus;
	bool has_inner_references; /* from one surplus row to another */
} BloomCleanup;

extern void bloom_describe_cleanup(BloomCleanup *cleanup, const BloomKeyArguments *key,
								   const char *order_by, const char *only_where);
extern uint64 bloom_count_surplus(const BloomCleanup *cleanup);
extern void bloom_list_surplus(const BloomCleanup *cleanup, Tuplestorestate *pairs);
extern void bloom_store_surplus(BloomCleanup *cleanup);
extern void bloom_follow_updates(BloomCleanup *cleanup);

#endif
