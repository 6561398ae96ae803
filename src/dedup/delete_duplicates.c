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
#include "utils/fmgrprotos.h"

#include "dedup/foreign_keys.h"
#include "dedup/references.h"
#include "dedup/surplus.h"

enum
{
	ARG_TABLE,
	ARG_KEY_COLUMNS,
	ARG_KEEP_LOWEST,
	ARG_KEEP_HIGHEST,
	ARG_DRY_RUN,
	ARG_KEY_SQL,
	ARG_ORDER_BY,
	ARG_ONLY_WHERE,
	ARG_NULLS_DISTINCT,
	ARG_FOREIGN_KEYS,
};

/* What to do where a row to delete is referenced. */
typedef enum ForeignKeyAction
{
	FOREIGN_KEYS_REFUSE,
	FOREIGN_KEYS_REPOINT,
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
	if (pg_strcasecmp(name, "repoint") == 0)
		return FOREIGN_KEYS_REPOINT;
	if (pg_strcasecmp(name, "cascade") == 0)
		return FOREIGN_KEYS_CASCADE;
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid value for foreign_keys: \"%s\"", name),
			errhint("Valid values are \"refuse\", \"repoint\" and \"cascade\"."));
}

/* Sets the order from keep_lowest or keep_highest, if one is given. */
static void
prefer_by_column(BloomCleanup *cleanup, FunctionCallInfo fcinfo)
{
	char *lowest = bloom_text_argument(fcinfo, ARG_KEEP_LOWEST);
	char *highest = bloom_text_argument(fcinfo, ARG_KEEP_HIGHEST);
	Form_pg_attribute column;

	if (!lowest && !highest)
		return;
	if ((lowest && highest) || cleanup->order != NIL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("only one of keep_lowest, keep_highest and order_by can be given"));

	column = bloom_require_column(cleanup->table.relation, highest ? highest : lowest);
	bloom_require_sortable(column);
	cleanup->order = list_make1(psprintf(
		"%s %s NULLS LAST", bloom_column_sql("t.", column), highest ? "DESC" : "ASC"));
}

static uint64
delete_surplus(BloomTable *table)
{
	char *sql =
		psprintf("DELETE FROM %s t USING " BLOOM_SURPLUS " s WHERE " BLOOM_IS_SURPLUS,
				 table->name);

	return bloom_run(table, sql, (BloomRun){.fetches_by_tid = true});
}

/* How many of the table's rows this transaction has deleted, by the server's
 * statistics. */
static uint64
count_deletions(const BloomTable *table)
{
	uint64 count = 0;
	ListCell *cell;

	foreach(cell, table->members)
		count += DatumGetInt64(DirectFunctionCall1(pg_stat_get_xact_tuples_deleted,
												   ObjectIdGetDatum(lfirst_oid(cell))));
	return count;
}

/*
 * Deletes where a cascade may come back to the table.  It cannot be deferred and no one
 * else can write, so counting shows whether it took more than the surplus.  The rows
 * are counted since statistics can be off, and the deletions since a trigger can add
 * rows.
 */
static uint64
delete_surplus_and_no_more(BloomTable *table)
{
	uint64 rows = bloom_count_all_rows(table);
	uint64 deletions = count_deletions(table);
	uint64 deleted = delete_surplus(table);

	if (bloom_count_all_rows(table) + deleted < rows ||
		count_deletions(table) > deletions + deleted)
		ereport(
			ERROR, errcode(ERRCODE_FOREIGN_KEY_VIOLATION),
			errmsg("cascade would delete rows of table \"%s\" that are to be kept",
				   RelationGetRelationName(table->relation)),
			errdetail("They reference duplicates, directly or through other rows."),
			errhint(
				"Pass foreign_keys => 'repoint' to move the references to the kept rows."),
			errtable(table->relation));
	return deleted;
}

static uint64
clean(BloomCleanup *cleanup, ForeignKeyAction action)
{
	BloomTable *table = &cleanup->table;
	uint64 deleted;

	bloom_store_surplus(cleanup);
	if (action == FOREIGN_KEYS_REFUSE)
		bloom_refuse_references(cleanup);
	else if (action == FOREIGN_KEYS_REPOINT)
		bloom_move_references(cleanup);

	if (action == FOREIGN_KEYS_CASCADE && bloom_cascade_may_return(table->members))
		deleted = delete_surplus_and_no_more(table);
	else
		deleted = delete_surplus(table);

	/* A row that was spared may have lost its reference, or been taken by a cascade. */
	if (cleanup->has_inner_references &&
		deleted < (uint64) tuplestore_tuple_count(cleanup->surplus->reldata))
		ereport(
			ERROR, errcode(ERRCODE_FOREIGN_KEY_VIOLATION),
			errmsg(
				"duplicates in table \"%s\" reference each other, and not all can be deleted",
				RelationGetRelationName(table->relation)),
			errdetail("Row security or a trigger has spared some of them."),
			errtable(table->relation));
	bloom_store_drop(table, cleanup->surplus);
	return deleted;
}

static BloomTable
open_table(Oid relid, bool dry_run)
{
	if (dry_run)
	{
		bloom_require_local_table(relid);
		return bloom_table_open(relid, NIL);
	}
	bloom_check_may_write(relid, ACL_DELETE);
	return bloom_table_open(relid, bloom_lock_table(relid, ACL_DELETE));
}

PG_FUNCTION_INFO_V1(bloom_delete_duplicates);
Datum
bloom_delete_duplicates(PG_FUNCTION_ARGS)
{
	bool dry_run = PG_GETARG_BOOL(ARG_DRY_RUN);
	ForeignKeyAction action = foreign_key_action(fcinfo);
	BloomKeyArguments key =
		bloom_key_arguments(fcinfo, ARG_KEY_COLUMNS, ARG_KEY_SQL, ARG_NULLS_DISTINCT);
	BloomCleanup cleanup = {0};
	uint64 count;

	bloom_require_argument(fcinfo, ARG_TABLE, "the table");
	bloom_require_argument(fcinfo, ARG_DRY_RUN, "dry_run");
	cleanup.table = open_table(PG_GETARG_OID(ARG_TABLE), dry_run);
	bloom_describe_cleanup(&cleanup, &key, bloom_text_argument(fcinfo, ARG_ORDER_BY),
						   bloom_text_argument(fcinfo, ARG_ONLY_WHERE));
	prefer_by_column(&cleanup, fcinfo);

	count = dry_run ? bloom_count_surplus(&cleanup) : clean(&cleanup, action);
	relation_close(cleanup.table.relation, NoLock);
	PG_RETURN_INT64((int64) count);
}
