/*
 * delete_duplicates.c
 *	  bloom_delete_duplicates(): leaves one row for each key.
 *
 * It finds the surplus rows, sees to the foreign keys that reference them, and
 * removes them with one DELETE.
 */
#include "postgres.h"

#include "access/relation.h"
#include "utils/builtins.h"

#include "dedup/dedup.h"
#include "dedup/foreign_keys.h"
#include "dedup/references.h"
#include "dedup/surplus.h"

enum
{
	ARG_KEY_COLUMNS = 1,
	ARG_KEEP_LOWEST,
	ARG_KEEP_HIGHEST,
	ARG_DRY_RUN,
	ARG_NULLS_DISTINCT,
	ARG_FOREIGN_KEYS,
};

/* What to do where a row to delete is referenced. */
typedef enum ForeignKeyAction
{
	FOREIGN_KEYS_REFUSE,
	FOREIGN_KEYS_CASCADE,
} ForeignKeyAction;

static ForeignKeyAction
foreign_key_action(FunctionCallInfo fcinfo)
{
	char *name;

	if (!bloom_has_argument(fcinfo, ARG_FOREIGN_KEYS, "foreign_keys"))
		return FOREIGN_KEYS_REFUSE;

	name = text_to_cstring(PG_GETARG_TEXT_PP(ARG_FOREIGN_KEYS));
	if (pg_strcasecmp(name, "refuse") == 0)
		return FOREIGN_KEYS_REFUSE;
	if (pg_strcasecmp(name, "cascade") == 0)
		return FOREIGN_KEYS_CASCADE;
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid value for foreign_keys: \"%s\"", name),
			errhint("Valid values are \"refuse\" and \"cascade\"."));
}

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

	column = bloom_require_column(table->relation,
								  text_to_cstring(PG_GETARG_TEXT_PP(
									  highest ? ARG_KEEP_HIGHEST : ARG_KEEP_LOWEST)));
	bloom_require_sortable(column);
	return psprintf("%s %s NULLS LAST, ", bloom_column_sql("t.", column),
					highest ? "DESC" : "ASC");
}

static uint64
delete_surplus(BloomTable *table)
{
	char *sql = psprintf("DELETE FROM %s t USING " BLOOM_SURPLUS_JOIN, table->name);

	return bloom_run(bloom_plan_surplus_fetch(sql, table), None_Receiver);
}

/*
 * Deletes where a cascade may come back to the table.  It cannot be deferred and
 * no one else can write, so counting shows whether it took more than the surplus.
 */
static uint64
delete_surplus_and_no_more(BloomTable *table)
{
	int64 before = bloom_count_all_rows(table);
	uint64 deleted = delete_surplus(table);

	if (bloom_count_all_rows(table) < before - (int64) deleted)
		ereport(ERROR, errcode(ERRCODE_FOREIGN_KEY_VIOLATION),
				errmsg("cascade would delete rows of table \"%s\" that are to be kept",
					   RelationGetRelationName(table->relation)),
				errdetail("They reference duplicates, directly or through other rows."),
				errhint("Point the references at the rows to keep."),
				errtable(table->relation));
	return deleted;
}

static uint64
delete_minding_references(BloomTable *table, ForeignKeyAction action)
{
	if (action == FOREIGN_KEYS_REFUSE)
		bloom_refuse_references(table);
	else if (bloom_cascade_may_return(table->members))
		return delete_surplus_and_no_more(table);
	return delete_surplus(table);
}

PG_FUNCTION_INFO_V1(bloom_delete_duplicates);
Datum
bloom_delete_duplicates(PG_FUNCTION_ARGS)
{
	bool dry_run = PG_GETARG_BOOL(ARG_DRY_RUN);
	ForeignKeyAction action = foreign_key_action(fcinfo);
	Tuplestorestate *surplus;
	BloomTable table;
	uint64 count;

	SPI_connect();
	bloom_require_argument(fcinfo, ARG_DRY_RUN, "dry_run");
	bloom_table_open(&table, fcinfo, ARG_KEY_COLUMNS, ARG_NULLS_DISTINCT,
					 dry_run ? ACL_NO_RIGHTS : ACL_DELETE);

	surplus = bloom_find_surplus(&table, preference_sql(&table, fcinfo));
	count = dry_run ? (uint64) tuplestore_tuple_count(surplus)
					: delete_minding_references(&table, action);

	tuplestore_end(surplus);
	relation_close(table.relation, NoLock);
	SPI_finish();
	PG_RETURN_INT64((int64) count);
}
