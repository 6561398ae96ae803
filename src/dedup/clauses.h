/*
 * clauses.h
 *	  The arguments that are SQL: key_sql, order_by and only_where.
 */
#ifndef BLOOM_CLAUSES_H
#define BLOOM_CLAUSES_H

#include "parser/parse_node.h"

/* One item of order_by. */
typedef struct BloomOrdering
{
	Node *expression;
	char *direction; /* the SQL that follows the expression */
} BloomOrdering;

extern ParseState *bloom_table_scope(Relation table);
extern ParseState *bloom_row_scope(const char *name, TupleDesc columns);

extern List *bloom_parse_key(ParseState *scope, const char *sql);
extern List *bloom_parse_order(ParseState *scope, const char *sql);
extern Node *bloom_parse_condition(ParseState *scope, const char *sql);

#endif
