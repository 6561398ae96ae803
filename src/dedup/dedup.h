/*
 * dedup.h
 *	  What the two table functions share.
 */
#ifndef BLOOM_DEDUP_H
#define BLOOM_DEDUP_H

#include "executor/spi.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/rel.h"
#include "utils/tuplestore.h"

/* In a statement, the source's key columns are the parameters from this one on. */
#define BLOOM_FIRST_KEY_PARAMETER 3

typedef struct BloomCall
{
	Oid function;
	const char *arguments; /* in SQL */
} BloomCall;

/* A table and its key.  Lists of columns hold Form_pg_attribute. */
typedef struct BloomTable
{
	Relation relation;
	char *name;	   /* qualified and quoted */
	List *members; /* the OIDs of it and all its descendants; NIL if only read */
	List *key;
	bool nulls_distinct; /* a key with a NULL in any column matches nothing */
	bool can_filter;
	Oid extension_schema;

	/* What a statement's parameters stand for. */
	BloomCall probe;
	BloomCall build;
	List *source_key; /* in a load, the source's column for each key column */
} BloomTable;

/* A setting that holds while one statement is planned. */
typedef struct BloomPlannerSetting
{
	const char *name;
	const char *value;
} BloomPlannerSetting;

typedef struct BloomStatement
{
	SPIPlanPtr plan;
	double cost;
	double rows;
} BloomStatement;

/* dedup.c */
extern void bloom_require_argument(FunctionCallInfo fcinfo, int argno,
								   const char *name);
extern bool bloom_has_argument(FunctionCallInfo fcinfo, int argno, const char *name);
extern Relation bloom_open_relation(Oid relid);
extern void bloom_table_open(BloomTable *table, FunctionCallInfo fcinfo, int key_argno,
							 int nulls_argno, AclMode privilege);

/* columns.c */
extern List *bloom_columns(Relation relation);
extern Form_pg_attribute bloom_column_at(Relation relation, AttrNumber number);
extern Form_pg_attribute bloom_find_column(Relation relation, const char *name);
extern Form_pg_attribute bloom_require_column(Relation relation, const char *name);
extern List *bloom_require_columns(Relation relation, ArrayType *names,
								   const char *argument);
extern void bloom_require_sortable(Form_pg_attribute column);
extern bool bloom_has_column(List *columns, Form_pg_attribute column);

/* locks.c */
extern List *bloom_lock_table(Oid relid, AclMode privilege);
extern void bloom_lock_enums(List *key);

/* sql_text.c */
extern char *bloom_relation_name(Relation relation);
extern char *bloom_column_sql(const char *alias, Form_pg_attribute column);
extern char *bloom_column_list(const char *alias, List *columns);
extern char *bloom_is_null_sql(const char *value);
extern char *bloom_equals_sql(const char *left, Form_pg_attribute left_column,
							  Oid equals, const char *right,
							  Form_pg_attribute right_column);

/* statements.c */
extern const char *bloom_probe_sql(BloomTable *table, const char *aggregate,
								   const char *filter_key, const char *filter_from);
extern BloomStatement bloom_plan(const char *sql, BloomTable *table,
								 const BloomPlannerSetting *setting);
extern uint64 bloom_run(BloomStatement statement, DestReceiver *dest);
extern Tuplestorestate *bloom_run_into(BloomStatement statement, const char *name,
									   TupleDesc columns);

#endif
