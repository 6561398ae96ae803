/*
 * surplus.c
 *	  The rows that a cleanup deletes: all but one of each key.
 *
 * One query ranks the rows of each key, for the preview as for the delete.  It is
 * a SELECT, since a DELETE cannot use workers.  It reads no index, since a damaged
 * unique index is a common reason to have duplicates.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "dedup/clauses.h"
#include "dedup/surplus.h"

/* Rows that differ only in a child's own columns are not the same whole row. */
static void
require_same_columns(const BloomTable *table, int ncolumns)
{
	ListCell *cell;

	for_each_from(cell, table->members, 1)
	{
		Relation child = table_open(lfirst_oid(cell), NoLock);

		if (list_length(bloom_columns(child)) > ncolumns)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("cannot compare whole rows of table \"%s\"",
						   RelationGetRelationName(table->relation)),
					errdetail("Its child \"%s\" has more columns.",
							  RelationGetRelationName(child)),
					errhint("Name the columns to compare in key_columns."));
		table_close(child, NoLock);
	}
}

/* Takes the arguments.  The cleanup's table must be open. */
void
bloom_describe_cleanup(BloomCleanup *cleanup, const BloomKeyArguments *key,
					   const char *order_by, const char *only_where)
{
	Relation relation = cleanup->table.relation;
	List *columns = bloom_columns(relation);
	ListCell *cell;

	if (key->columns == NULL && key->sql == NULL)
		require_same_columns(&cleanup->table, list_length(columns));
	bloom_set_key(&cleanup->table, key, columns);

	foreach(cell,
			order_by ? bloom_parse_order(bloom_table_scope(relation), order_by) : NIL)
	{
		BloomOrdering *item = lfirst(cell);

		cleanup->order =
			lappend(cleanup->order,
					psprintf("%s %s", bloom_expression_sql(relation, item->expression),
							 item->direction));
	}
	if (only_where)
		cleanup->condition = bloom_expression_sql(
			relation, bloom_parse_condition(bloom_table_scope(relation), only_where));
}

/* Adds a test of each column that makes the expression NULL if it is NULL itself. */
static List *
add_column_tests(List *tests, Relation relation, Node *expression)
{
	ListCell *cell;

	if (IsA(expression, Var))
		return ((Var *) expression)->varattno > 0
				   ? lappend(tests, bloom_is_not_null_sql(
										bloom_expression_sql(relation, expression)))
				   : tests;
	if (IsA(expression, RelabelType))
		return add_column_tests(tests, relation,
								(Node *) ((RelabelType *) expression)->arg);
	if (IsA(expression, FuncExpr) && func_strict(((FuncExpr *) expression)->funcid))
	{
		foreach(cell, ((FuncExpr *) expression)->args)
			tests = add_column_tests(tests, relation, lfirst(cell));
	}
	return tests;
}

/*
 * The query for the surplus rows.  It returns the given columns, which may use the
 * window w of a key's rows.
 *
 * A key with a NULL is ruled out after the ranking.  Testing an expression before it
 * would evaluate it once more, and also for rows that the condition leaves out.
 */
static char *
surplus_sql(const BloomCleanup *cleanup, List *columns)
{
	const BloomTable *table = &cleanup->table;
	List *before = list_make1(cleanup->condition ? cleanup->condition : "true");
	List *after = list_make1("true");
	List *inner = NIL;
	List *outer = NIL;
	ListCell *cell;

	foreach(cell, table->nulls_distinct ? table->key : NIL)
	{
		BloomField *field = lfirst(cell);

		before = add_column_tests(before, table->relation, field->expression);
		if (!IsA(field->expression, Var))
			after = lappend(after, bloom_is_not_null_sql(field->sql));
	}
	foreach(cell, columns)
	{
		char *name = psprintf("c%d", foreach_current_index(cell));

		inner = lappend(inner, psprintf(", %s AS %s", (char *) lfirst(cell), name));
		outer = lappend(outer, name);
	}

	return psprintf(
		"SELECT %s FROM (SELECT pg_catalog.row_number() OVER w AS n, %s AS has_key%s"
		" FROM %s t WHERE %s"
		" WINDOW w AS (PARTITION BY %s ORDER BY %s ROWS UNBOUNDED PRECEDING)) ranked"
		" WHERE has_key AND n OPERATOR(pg_catalog.>) 1",
		bloom_join_sql(outer, ", "), bloom_join_sql(after, " AND "),
		bloom_join_sql(inner, ""), table->name, bloom_join_sql(before, " AND "),
		bloom_key_sql(table),
		bloom_join_sql(lappend(list_copy(cleanup->order), "t.tableoid, t.ctid"), ", "));
}

uint64
bloom_count_surplus(const BloomCleanup *cleanup)
{
	return bloom_run(&cleanup->table, surplus_sql(cleanup, NIL),
					 (BloomRun){.unindexed = cleanup->table.members});
}

/* Adds each surplus row to the tuplestore, beside the row that is kept in its place. */
void
bloom_list_surplus(const BloomCleanup *cleanup, Tuplestorestate *pairs)
{
	char *row = psprintf(
		"t.*::%s", format_type_be_qualified(cleanup->table.relation->rd_rel->reltype));

	(void) bloom_run(
		&cleanup->table,
		surplus_sql(
			cleanup,
			list_make2(row, psprintf("pg_catalog.first_value(%s) OVER w", row))),
		(BloomRun){.receiver = bloom_receiver_for(pairs),
				   .unindexed = cleanup->table.members,
				   .keeps_snapshot = true});
}

static BloomStore
create_surplus_store(void)
{
	TupleDesc columns = CreateTemplateTupleDesc(4);

	TupleDescInitEntry(columns, 1, "rel", OIDOID, -1, 0);
	TupleDescInitEntry(columns, 2, "tid", TIDOID, -1, 0);
	TupleDescInitEntry(columns, 3, "kept_rel", OIDOID, -1, 0);
	TupleDescInitEntry(columns, 4, "kept_tid", TIDOID, -1, 0);
	return bloom_store_create(BLOOM_SURPLUS, columns);
}

/*
 * Stores where each surplus row lies, in that order, and where its kept row does.  The
 * lock on the table keeps others from moving them.
 */
void
bloom_store_surplus(BloomCleanup *cleanup)
{
	char *sql =
		surplus_sql(cleanup, list_make4("t.tableoid", "t.ctid",
										"pg_catalog.first_value(t.tableoid) OVER w",
										"pg_catalog.first_value(t.ctid) OVER w"));

	cleanup->surplus = create_surplus_store();
	bloom_store_fill(&cleanup->table, cleanup->surplus,
					 psprintf("%s ORDER BY 1, 2", sql),
					 (BloomRun){.unindexed = cleanup->table.members});
}

/* Returns false if the row was deleted, or has moved to another partition. */
static bool
find_latest_version(Oid relid, ItemPointer tid)
{
	Relation table = table_open(relid, NoLock);
	TableScanDesc scan = table_beginscan_tid(table, GetActiveSnapshot());
	TupleTableSlot *row = table_slot_create(table, NULL);
	bool exists;

	table_tuple_get_latest_tid(scan, tid);
	exists = table_tuple_fetch_row_version(table, tid, GetActiveSnapshot(), row);
	ExecDropSingleTupleTableSlot(row);
	table_endscan(scan);
	table_close(table, NoLock);
	return exists;
}

/*
 * Takes the surplus row's place and then the kept row's.  Without the kept row, the key
 * would be lost.  A surplus row may be gone, unless it may only have moved.
 */
static void
follow_pair(Relation table, Datum *places)
{
	bool has_surplus = find_latest_version(DatumGetObjectId(places[0]),
										   (ItemPointer) DatumGetPointer(places[1]));
	bool has_kept = find_latest_version(DatumGetObjectId(places[2]),
										(ItemPointer) DatumGetPointer(places[3]));

	if (!has_kept ||
		(!has_surplus && table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE))
		ereport(
			ERROR, errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
			errmsg("moving the references has removed a row of table \"%s\"",
				   RelationGetRelationName(table)),
			errdetail(
				"A duplicate or its kept row was deleted, or moved to another partition."),
			errhint("Check the triggers of the referencing tables."), errtable(table));
}

/* Corrects the stored places after our own transaction may have updated those rows. */
void
bloom_follow_updates(BloomCleanup *cleanup)
{
	BloomStore old = cleanup->surplus;
	TupleTableSlot *row =
		MakeSingleTupleTableSlot(old->md.tupdesc, &TTSOpsMinimalTuple);

	cleanup->surplus = create_surplus_store();
	PushActiveSnapshot(GetTransactionSnapshot());
	tuplestore_select_read_pointer(old->reldata, 0);
	tuplestore_rescan(old->reldata);
	while (tuplestore_gettupleslot(old->reldata, true, true, row))
	{
		CHECK_FOR_INTERRUPTS();
		slot_getallattrs(row);
		follow_pair(cleanup->table.relation, row->tts_values);
		tuplestore_putvalues(cleanup->surplus->reldata, old->md.tupdesc,
							 row->tts_values, row->tts_isnull);
	}
	PopActiveSnapshot();
	ExecDropSingleTupleTableSlot(row);
	bloom_store_drop(&cleanup->table, old);
	bloom_store_publish(&cleanup->table, cleanup->surplus);
}
