/*
 * dedup.h
 *	  What the table functions share.
 */
#ifndef BLOOM_DEDUP_H
#define BLOOM_DEDUP_H

#include "fmgr.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/queryenvironment.h"
#include "utils/rel.h"

/* A column of a key, or an expression. */
typedef struct BloomField
{
	Node *expression; /* on the table's columns */
	char *sql;		  /* the same, for a table with the alias t */
} BloomField;

/* A table and its key.  Lists of columns hold Form_pg_attribute. */
typedef struct BloomTable
{
	Relation relation;
	char *name;	   /* qualified and quoted */
	List *members; /* the OIDs of it and all its descendants */

	List *key;			 /* of BloomFields */
	bool nulls_distinct; /* a key with a NULL in any field matches nothing */
	bool compares_text;	 /* of a type that has no = */

	QueryEnvironment *stores; /* rows that the function's statements read by name */
} BloomTable;

/* What a call says about its key. */
typedef struct BloomKeyArguments
{
	ArrayType *columns; /* NULL for the whole row, or where there is SQL */
	char *sql;
	bool nulls_distinct;
} BloomKeyArguments;

/* dedup.c */
extern void bloom_require_argument(FunctionCallInfo fcinfo, int argno,
								   const char *name);
extern bool bloom_has_argument(FunctionCallInfo fcinfo, int argno, const char *name);
extern char *bloom_text_argument(FunctionCallInfo fcinfo, int argno);
extern Relation bloom_open_relation(Oid relid);
extern void bloom_require_local_table(Oid relid);
extern BloomTable bloom_table_open(Oid relid, List *members);

/* table_key.c */
extern BloomKeyArguments bloom_key_arguments(FunctionCallInfo fcinfo, int columns_argno,
											 int sql_argno, int nulls_argno);
extern void bloom_set_key(BloomTable *table, const BloomKeyArguments *arguments,
						  List *whole_row);
extern char *bloom_key_sql(const BloomTable *table);

/* columns.c */
extern List *bloom_columns(Relation relation);
extern Form_pg_attribute bloom_column_at(Relation relation, AttrNumber number);
extern Node *bloom_column_value(Form_pg_attribute column);
extern Form_pg_attribute bloom_find_column(Relation relation, const char *name);
extern Form_pg_attribute bloom_require_column(Relation relation, const char *name);
extern List *bloom_require_columns(Relation relation, ArrayType *names,
								   const char *argument);
extern bool bloom_is_sortable(Oid type);
extern void bloom_require_sortable(Form_pg_attribute column);
extern bool bloom_has_column(List *columns, Form_pg_attribute column);

/* locks.c */
extern void bloom_check_may_write(Oid relid, AclMode privilege);
extern List *bloom_lock_table(Oid relid, AclMode privilege);
extern void bloom_lock_as_writer(Oid relid);
extern void bloom_unlock_as_writer(Oid relid);

/* sql_text.c */
extern char *bloom_relation_name(Relation relation);
extern char *bloom_column_sql(const char *alias, Form_pg_attribute column);
extern char *bloom_column_list(const char *alias, List *columns);
extern char *bloom_join_sql(List *pieces, const char *separator);
extern char *bloom_is_null_sql(const char *value);
extern char *bloom_is_not_null_sql(const char *value);
extern char *bloom_expression_sql(Relation table, Node *expression);
extern char *bloom_equals_sql(const char *left, Oid left_type, Oid equals,
							  const char *right, Oid right_type);

#endif
