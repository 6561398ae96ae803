/*
 * delete_duplicates.c
 *	  bloom_delete_duplicates(): leaves one row for each key.
 *
 * A SELECT finds the surplus rows, since a DELETE cannot use workers.  One
 * DELETE then removes them by table and ctid, which the lock keeps valid.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_type.h"
#include "executor/tstoreReceiver.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "dedup.h"

enum
{
	ARG_KEY_COLUMNS = 1,
	ARG_KEEP_LOWEST,
	ARG_KEEP_HIGHEST,
	ARG_DRY_RUN,
};

/* The start of an ORDER BY list that puts the row to keep first. */
static const char *
preference_sql(const BloomTable *table, FunctionCallInfo fcinfo)
{
	bool highest = !PG_ARGISNULL(ARG_KEEP_HIGHEST);
	Form_pg_attribute column;

	if (PG_ARGISNULL(ARG_KEEP_LOWEST) && !highest)
		return "";
	if (!PG_ARGISNULL(ARG_KEEP_LOWEST) && highest)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("keep_lowest and keep_highest cannot both be given"));

	column = bloom_require_sortable(table->relation,
									text_to_cstring(PG_GETARG_TEXT_PP(
										highest ? ARG_KEEP_HIGHEST : ARG_KEEP_LOWEST)));
	return psprintf("t.%s %s NULLS LAST, ", quote_identifier(NameStr(column->attname)),
					highest ? "DESC" : "ASC");
}

/* The surplus rows' tables and ctids, in the order that they lie on disk. */
static Tuplestorestate *
find_surplus(BloomTable *table, const char *preference)
{
	Tuplestorestate *surplus = tuplestore_begin_heap(false, false, work_mem);
	DestReceiver *dest = CreateDestReceiver(DestTuplestore);
	char *key = bloom_column_list("t.", table->key);
	char *sql = psprintf(
		"SELECT rel, tid FROM (SELECT t.tableoid, t.ctid, pg_catalog.row_number()"
		" OVER (PARTITION BY %s ORDER BY %st.tableoid, t.ctid) FROM %s t WHERE %s"
		") ranked (rel, tid, n) WHERE n OPERATOR(pg_catalog.>) 1 ORDER BY rel, tid",
		key, preference, table->name,
		bloom_probe_sql(table, "bloom_duplicates_agg", key,
						psprintf("%s t", table->name)));

	SetTuplestoreDestReceiverParams(dest, surplus, CurrentMemoryContext, false, NULL,
									NULL);
	(void) bloom_run(bloom_plan(sql, table, NULL), dest);
	return surplus;
}

static uint64
delete_surplus(BloomTable *table, Tuplestorestate *surplus)
{
	/* In disk order, fetching a row costs about as much as scanning six. */
	static const BloomPlannerSetting in_order = {"random_page_cost", "0.1"};
	EphemeralNamedRelation rows = palloc0(sizeof(EphemeralNamedRelationData));
	char *sql = psprintf("DELETE FROM %s t USING bloom_surplus s"
						 " WHERE t.ctid OPERATOR(pg_catalog.=) s.tid"
						 " AND t.tableoid OPERATOR(pg_catalog.=) s.rel",
						 table->name);

	rows->md.name = "bloom_surplus";
	rows->md.enrtype = ENR_NAMED_TUPLESTORE;
	rows->md.enrtuples = (double) tuplestore_tuple_count(surplus);
	rows->md.tupdesc = CreateTemplateTupleDesc(2);
	TupleDescInitEntry(rows->md.tupdesc, 1, "rel", OIDOID, -1, 0);
	TupleDescInitEntry(rows->md.tupdesc, 2, "tid", TIDOID, -1, 0);
	rows->reldata = surplus;
	SPI_register_relation(rows);

	return bloom_run(bloom_plan(sql, table, &in_order), None_Receiver);
}

PG_FUNCTION_INFO_V1(bloom_delete_duplicates);
Datum
bloom_delete_duplicates(PG_FUNCTION_ARGS)
{
	bool dry_run = PG_GETARG_BOOL(ARG_DRY_RUN);
	Tuplestorestate *surplus;
	const char *preference;
	BloomTable table;
	uint64 count;

	SPI_connect();
	bloom_require_argument(fcinfo, ARG_DRY_RUN, "dry_run");
	bloom_table_open(&table, fcinfo, ARG_KEY_COLUMNS,
					 dry_run ? ACL_NO_RIGHTS : ACL_DELETE);
	preference = preference_sql(&table, fcinfo);

	surplus = find_surplus(&table, preference);
	count = dry_run ? (uint64) tuplestore_tuple_count(surplus)
					: delete_surplus(&table, surplus);

	tuplestore_end(surplus);
	relation_close(table.relation, NoLock);
	SPI_finish();
	PG_RETURN_INT64((int64) count);
}
