/*
 * insert_new.c
 *	  bloom_insert_new(): inserts the source's rows whose key is new.
 *
 * It is one statement, which reads the source once:
 *
 *	WITH batch AS (SELECT key, rest, row_number() OVER () AS n FROM source)
 *	INSERT INTO target SELECT key, rest FROM (
 *		SELECT DISTINCT ON (key) * FROM (
 *			SELECT * FROM batch b WHERE NOT EXISTS (
 *				SELECT FROM target t WHERE t.key = b.key AND probe))
 *		ORDER BY key, n)
 *	WHERE n > 0 ORDER BY n
 *
 * The probe asks a filter of the batch's keys, where that pays.
 *
 * "=" can use a hash join or an index but never matches a NULL, while DISTINCT ON
 * always does.  If NULLs are distinct, DISTINCT ON also goes by n for a key that
 * has one.  If they are not, the target's keys that have one go in ahead of the
 * batch with n = 0, and DISTINCT ON drops the batch's rows that equal them.
 */
#include "postgres.h"

#include "access/relation.h"
#include "utils/guc.h"
#include "utils/typcache.h"

#include "compat.h"
#include "dedup/dedup.h"
#include "dedup/load_columns.h"

enum
{
	ARG_SOURCE = 1,
	ARG_KEY_COLUMNS,
	ARG_NULLS_DISTINCT,
	ARG_IGNORE_COLUMNS,
};

/* A statement this cheap takes a few milliseconds: planning another would show. */
#define TRIVIAL_COST 2000

typedef struct Load
{
	BloomTable target;
	char *source;
	BloomLoadColumns columns;
} Load;

static Relation
open_source(Oid relid)
{
	Relation source = bloom_open_relation(relid);
	char relkind = source->rd_rel->relkind;

	if (relkind == RELKIND_INDEX || relkind == RELKIND_PARTITIONED_INDEX ||
		relkind == RELKIND_COMPOSITE_TYPE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot read rows from \"%s\"", RelationGetRelationName(source)),
				errdetail_relkind_not_supported(relkind));
	return source;
}

static void
describe_source(Load *load, FunctionCallInfo fcinfo)
{
	Relation source = open_source(PG_GETARG_OID(ARG_SOURCE));
	List *ignored = NIL;

	if (bloom_has_argument(fcinfo, ARG_IGNORE_COLUMNS, "ignore_columns"))
		ignored = bloom_require_columns(
			source, PG_GETARG_ARRAYTYPE_P(ARG_IGNORE_COLUMNS), "ignore_columns");
	load->source = bloom_relation_name(source);
	load->columns = bloom_load_columns(&load->target, source, ignored);
	load->target.source_key =
		list_truncate(list_copy(load->columns.source), list_length(load->target.key));
	relation_close(source, NoLock);
}

/* The batch's columns are named c1, c2 ... so that none can clash with n. */
static char *
batch_columns(int count)
{
	StringInfoData list;

	initStringInfo(&list);
	for (int i = 1; i <= count; i++)
		appendStringInfo(&list, "%sc%d", i > 1 ? ", " : "", i);
	return list.data;
}

static char *
batch_sql(const Load *load)
{
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	appendStringInfo(&sql, "WITH batch (%s, n) AS (SELECT ",
					 batch_columns(list_length(load->columns.source)));
	foreach(cell, load->columns.source)
	{
		if (foreach_current_index(cell) < list_length(load->target.key))
			appendStringInfo(&sql, "$%d, ",
							 BLOOM_FIRST_KEY_PARAMETER + foreach_current_index(cell));
		else
			appendStringInfo(&sql, "%s, ", bloom_column_sql("s.", lfirst(cell)));
	}
	appendStringInfo(&sql, "pg_catalog.row_number() OVER () FROM %s s)", load->source);
	return sql.data;
}

static char *
unmatched_sql(const Load *load, const char *probe)
{
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	appendStringInfo(
		&sql, "SELECT * FROM batch b WHERE NOT EXISTS (SELECT FROM %s t WHERE %s",
		load->target.name, probe);
	foreach(cell, load->target.key)
	{
		Form_pg_attribute column = lfirst(cell);
		Oid equals = lookup_type_cache(column->atttypid, TYPECACHE_EQ_OPR)->eq_opr;

		appendStringInfo(
			&sql, " AND %s",
			bloom_equals_sql(bloom_column_sql("t.", column), column, equals,
							 psprintf("b.c%d", foreach_current_index(cell) + 1),
							 column));
	}
	appendStringInfoChar(&sql, ')');
	return sql.data;
}

static bool
may_hold_null(Relation table, Form_pg_attribute column)
{
	/* A child may have dropped the constraint. */
	if (table->rd_rel->relhassubclass)
		return true;
	return !bloom_column_is_not_null(RelationGetDescr(table), column->attnum);
}

/* A condition that a row of the batch has a NULL in its key. */
static char *
batch_null_sql(const Load *load)
{
	StringInfoData sql;

	initStringInfo(&sql);
	for (int i = 1; i <= list_length(load->target.key); i++)
		appendStringInfo(&sql, "%s%s", i > 1 ? " OR " : "",
						 bloom_is_null_sql(psprintf("c%d", i)));
	return sql.data;
}

/* The branch for the target's keys with a NULL.  It runs only if the batch has one. */
static char *
null_keys_sql(const Load *load, const char *probe)
{
	StringInfoData has_null;
	StringInfoData rest;
	ListCell *cell;

	Assert(!load->target.nulls_distinct);

	initStringInfo(&has_null);
	initStringInfo(&rest);
	foreach(cell, load->columns.target)
	{
		if (foreach_current_index(cell) >= list_length(load->target.key))
			appendStringInfoString(&rest, ", NULL");
		else if (may_hold_null(load->target.relation, lfirst(cell)))
			appendStringInfo(&has_null, " OR %s",
							 bloom_is_null_sql(bloom_column_sql("t.", lfirst(cell))));
	}
	if (has_null.len == 0)
		return "";
	return psprintf(" UNION ALL SELECT %s%s, 0 FROM %s t WHERE (false%s) AND %s"
					" AND EXISTS (SELECT FROM batch WHERE %s)",
					bloom_column_list("t.", load->target.key), rest.data,
					load->target.name, has_null.data, probe, batch_null_sql(load));
}

static char *
insert_sql(const Load *load, const char *probe)
{
	char *key = batch_columns(list_length(load->target.key));
	char *candidates = unmatched_sql(load, probe);

	if (load->target.nulls_distinct)
		key = psprintf("%s, CASE WHEN %s THEN n END", key, batch_null_sql(load));
	else
		candidates = psprintf("%s%s", candidates, null_keys_sql(load, probe));

	return psprintf(
		"%s INSERT INTO %s (%s) SELECT %s FROM ("
		"SELECT DISTINCT ON (%s) * FROM (%s) candidates ORDER BY %s, n"
		") firsts WHERE n OPERATOR(pg_catalog.>) 0 ORDER BY n",
		batch_sql(load), load->target.name, bloom_column_list("", load->columns.target),
		batch_columns(list_length(load->columns.target)), key, candidates, key);
}

/* Serial, as the INSERT will be. */
static BloomStatement
estimate(Load *load, const char *sql)
{
	static const BloomPlannerSetting serial = {"max_parallel_workers_per_gather", "0"};

	return bloom_plan(sql, &load->target, &serial);
}

/*
 * A filter makes the join cost about as much as a bare scan of the target.  That
 * is no gain over an index that beats the scan, or for a batch nearly as large.
 */
static bool
filter_pays(Load *load)
{
	BloomStatement target =
		estimate(load, psprintf("SELECT FROM %s", load->target.name));
	BloomStatement batch = estimate(load, psprintf("%s TABLE batch", batch_sql(load)));
	BloomStatement join =
		estimate(load, psprintf("%s %s", batch_sql(load), unmatched_sql(load, "true")));

	return 2 * batch.rows < target.rows && join.cost - batch.cost > target.cost;
}

/*
 * A scan of a large table starts where another scan of it is, or last stopped.
 * That would change both the order of the rows and which row of a key is first.
 */
static uint64
run_from_first_block(BloomStatement insert)
{
	int level = NewGUCNestLevel();
	uint64 inserted;

	(void) set_config_option("synchronize_seqscans", "off", PGC_USERSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, 0, false);
	inserted = bloom_run(insert, None_Receiver);
	AtEOXact_GUC(true, level);
	return inserted;
}

PG_FUNCTION_INFO_V1(bloom_insert_new);
Datum
bloom_insert_new(PG_FUNCTION_ARGS)
{
	/* If the batch is larger than the planner thinks, a loop would never end. */
	static const BloomPlannerSetting no_loop = {"enable_nestloop", "off"};
	BloomStatement insert;
	uint64 inserted;
	Load load;

	SPI_connect();
	bloom_require_argument(fcinfo, ARG_SOURCE, "the source");
	bloom_table_open(&load.target, fcinfo, ARG_KEY_COLUMNS, ARG_NULLS_DISTINCT,
					 ACL_INSERT);
	describe_source(&load, fcinfo);

	insert = bloom_plan(insert_sql(&load, "true"), &load.target, NULL);
	if (insert.cost > TRIVIAL_COST && filter_pays(&load))
	{
		const char *probe =
			bloom_probe_sql(&load.target, "bloom_agg",
							batch_columns(list_length(load.target.key)), "batch");

		insert = bloom_plan(insert_sql(&load, probe), &load.target, &no_loop);
	}
	inserted = run_from_first_block(insert);

	relation_close(load.target.relation, NoLock);
	SPI_finish();
	PG_RETURN_INT64((int64) inserted);
}
