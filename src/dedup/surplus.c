/*
 * surplus.c
 *	  The rows that a cleanup deletes: all but one of each key.
 *
 * A SELECT finds them, since a DELETE cannot use workers.  They are kept as
 * their table and ctid, which the lock on the table keeps valid.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "dedup/surplus.h"

/* A condition that a row's key can be equal to another's. */
static char *
matchable_sql(const BloomTable *table)
{
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	appendStringInfoString(&sql, "true");
	if (table->nulls_distinct)
	{
		foreach(cell, table->key)
			appendStringInfo(&sql, " AND NOT (%s)",
							 bloom_is_null_sql(bloom_column_sql("t.", lfirst(cell))));
	}
	return sql.data;
}

/*
 * Returns the surplus rows in the order that they lie on disk.  The preference is
 * the start of an ORDER BY list that puts the row to keep first.
 */
Tuplestorestate *
bloom_find_surplus(BloomTable *table, const char *preference)
{
	TupleDesc columns = CreateTemplateTupleDesc(2);
	char *key = bloom_column_list("t.", table->key);
	char *matchable = matchable_sql(table);
	const char *probe =
		bloom_probe_sql(table, "bloom_duplicates_agg", key,
						psprintf("%s t WHERE %s", table->name, matchable));

	/* BloomScan is fastest with the probe as its only condition. */
	char *sql = psprintf(
		"SELECT rel, tid FROM (SELECT t.tableoid, t.ctid, %s, pg_catalog.row_number()"
		" OVER (PARTITION BY %s ORDER BY %st.tableoid, t.ctid) FROM %s t WHERE %s"
		") ranked (rel, tid, matchable, n)"
		" WHERE matchable AND n OPERATOR(pg_catalog.>) 1 ORDER BY rel, tid",
		matchable, key, preference, table->name, probe);

	TupleDescInitEntry(columns, 1, "rel", OIDOID, -1, 0);
	TupleDescInitEntry(columns, 2, "tid", TIDOID, -1, 0);
	return bloom_run_into(bloom_plan(sql, table, NULL), BLOOM_SURPLUS, columns);
}

/* Plans a statement that fetches the surplus rows from their table. */
BloomStatement
bloom_plan_surplus_fetch(const char *sql, BloomTable *table)
{
	/* In disk order, fetching a row costs about as much as scanning six. */
	static const BloomPlannerSetting in_order = {"random_page_cost", "0.1"};

	return bloom_plan(sql, table, &in_order);
}
