/*
 * dedup.h
 *	  What the two table functions share.
 */
#ifndef BLOOM_DEDUP_H
#define BLOOM_DEDUP_H

#include "executor/spi.h"
#include "utils/acl.h"
#include "utils/rel.h"

/* In a statement, the source's key columns are the parameters from this one on. */
#define BLOOM_FIRST_KEY_PARAMETER 3

typedef struct BloomCall
{
	Oid function;
	const char *arguments; /* in SQL */
} BloomCall;

/* A table and its key. */
typedef struct BloomTable
{
	Relation relation;
	char *name; /* qualified and quoted */
	List *key;	/* of Form_pg_attribute */
	bool can_filter;
	Oid extension_schema;

	/* What a statement's parameters stand for. */
	BloomCall probe;
	BloomCall build;
	Node *(*source_key)(ParseState *pstate, Form_pg_attribute column);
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

extern void bloom_require_argument(FunctionCallInfo fcinfo, int argno,
								   const char *name);
extern Relation bloom_open_relation(Oid relid);
extern char *bloom_relation_name(Relation relation);
extern Form_pg_attribute bloom_find_column(Relation relation, const char *name);
extern Form_pg_attribute bloom_require_column(Relation relation, const char *name);
extern Form_pg_attribute bloom_require_sortable(Relation relation, const char *name);

extern void bloom_table_open(BloomTable *table, FunctionCallInfo fcinfo, int key_argno,
							 AclMode privilege);

extern char *bloom_column_list(const char *alias, List *columns);

extern const char *bloom_probe_sql(BloomTable *table, const char *aggregate,
								   const char *filter_key, const char *filter_from);

extern BloomStatement bloom_plan(const char *sql, BloomTable *table,
								 const BloomPlannerSetting *setting);
extern uint64 bloom_run(BloomStatement statement, DestReceiver *dest);

#endif
