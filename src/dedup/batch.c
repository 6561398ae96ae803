/*
 * batch.c
 *	  Reading a load's source, once.
 *
 * Its rows are converted and stored in their order.  Their keys are stored apart
 * from them, since the search for the rows to skip reads the keys several times.
 */
#include "postgres.h"

#include "catalog/heap.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteManip.h"

#include "dedup/clauses.h"
#include "dedup/load.h"

/*
 * A row here has the filled columns, and then the source's others for order_by.  Among
 * those are the given columns whose names differ from the target's.
 */
typedef struct Reader
{
	DestReceiver receiver;
	BloomLoad *load;
	int nfilled;
	List *others;

	BloomConversion **conversions; /* for each filled column, or NULL */
	int *copied_from; /* for each other: the filled one with its value, or -1 */
	TupleTableSlot *row;
	ExprContext *econtext;
	List *key_values; /* ExprStates of the key's fields, and then of the order */
	int64 count;

	/* Room for a row of either store. */
	Datum *values;
	bool *nulls;

	/* While a value is being converted. */
	BloomConversion *converting;
	NullableDatum unconverted;
} Reader;

static void
convert_row(Reader *reader, TupleTableSlot *given)
{
	TupleTableSlot *row = ExecClearTuple(reader->row);

	slot_getallattrs(given);
	for (int i = 0; i < given->tts_nvalid; i++)
	{
		NullableDatum value = {given->tts_values[i], given->tts_isnull[i]};
		int same = i < reader->nfilled ? -1 : reader->copied_from[i - reader->nfilled];

		if (same >= 0)
			value = (NullableDatum){row->tts_values[same], row->tts_isnull[same]};
		else if (i < reader->nfilled && reader->conversions[i])
		{
			reader->converting = reader->conversions[i];
			reader->unconverted = value;
			value = bloom_convert(reader->converting, value, reader->econtext);
			reader->converting = NULL;
		}
		row->tts_values[i] = value.value;
		row->tts_isnull[i] = value.isnull;
	}
	ExecStoreVirtualTuple(row);
}

static void
store_key(Reader *reader)
{
	BloomLoad *load = reader->load;
	bool has_null = false;
	ListCell *cell;

	foreach(cell, reader->key_values)
	{
		int i = foreach_current_index(cell) + 1;

		reader->values[i] =
			ExecEvalExpr(lfirst(cell), reader->econtext, &reader->nulls[i]);
		if (!reader->nulls[i] || i > list_length(load->key_of_row))
			continue;
		if (load->target.nulls_distinct)
			return;
		has_null = true;
	}
	load->null_keys += has_null;
	tuplestore_putvalues(load->keys->reldata, load->keys->md.tupdesc, reader->values,
						 reader->nulls);
}

static bool
receive_row(TupleTableSlot *given, DestReceiver *receiver)
{
	Reader *reader = (Reader *) receiver;
	BloomStore rows = reader->load->rows;
	MemoryContext caller =
		MemoryContextSwitchTo(reader->econtext->ecxt_per_tuple_memory);

	convert_row(reader, given);
	reader->values[0] = Int64GetDatum(reader->count++);
	memcpy(reader->values + 1, reader->row->tts_values,
		   reader->nfilled * sizeof(Datum));
	memcpy(reader->nulls + 1, reader->row->tts_isnull, reader->nfilled);
	tuplestore_putvalues(rows->reldata, rows->md.tupdesc, reader->values,
						 reader->nulls);
	store_key(reader);

	MemoryContextSwitchTo(caller);
	ResetExprContext(reader->econtext);
	return true;
}

static int
position_of(List *columns, Form_pg_attribute column, bool by_name)
{
	ListCell *cell;

	foreach(cell, columns)
	{
		Form_pg_attribute other = lfirst(cell);

		if (by_name ? strcmp(NameStr(other->attname), NameStr(column->attname)) == 0
					: other->attnum == column->attnum)
			return foreach_current_index(cell);
	}
	return -1;
}

/* The source's columns that order_by can use, beside the filled ones. */
static List *
other_columns(const BloomLoad *load)
{
	List *targets = bloom_columns(load->target.relation);
	List *others = NIL;
	ListCell *cell;

	foreach(cell, bloom_columns(load->source))
	{
		Form_pg_attribute given = lfirst(cell);
		int position = position_of(targets, given, true);

		/* The source's value of a generated column is not the one that will be stored.
		 */
		if (position_of(load->filled, given, true) < 0 &&
			(position < 0 ||
			 !((Form_pg_attribute) list_nth(targets, position))->attgenerated))
			others = lappend(others, given);
	}
	if (load->source->rd_rel->relkind == RELKIND_RELATION)
		others = lappend(others, unconstify(FormData_pg_attribute *,
											SystemAttributeDefinition(
												SelfItemPointerAttributeNumber)));
	return others;
}

static void
describe_row(Reader *reader)
{
	BloomLoad *load = reader->load;
	TupleDesc columns;
	ListCell *cell;

	reader->conversions = palloc0(reader->nfilled * sizeof(BloomConversion *));
	for (int i = 0; i < reader->nfilled; i++)
	{
		if (bloom_needs_conversion(list_nth(load->given, i), list_nth(load->filled, i)))
			reader->conversions[i] = bloom_conversion_create(list_nth(load->given, i),
															 list_nth(load->filled, i));
	}

	reader->others = load->order_by ? other_columns(load) : NIL;
	columns = CreateTemplateTupleDesc(reader->nfilled + list_length(reader->others));
	reader->copied_from = palloc(list_length(reader->others) * sizeof(int));
	foreach(cell, list_concat_copy(load->filled, reader->others))
	{
		Form_pg_attribute column = lfirst(cell);
		int i = foreach_current_index(cell);
		int same = i;

		if (i >= reader->nfilled)
			same = reader->copied_from[i - reader->nfilled] =
				position_of(load->given, column, false);
		bloom_add_column(
			columns, i + 1, NameStr(column->attname),
			bloom_column_value(same >= 0 ? list_nth(load->filled, same) : column));
	}
	reader->row = MakeSingleTupleTableSlot(columns, &TTSOpsVirtual);
}

static List *
parse_order(Reader *reader)
{
	BloomLoad *load = reader->load;
	List *expressions = NIL;
	ListCell *cell;

	if (load->order_by)
		load->order =
			bloom_parse_order(bloom_row_scope(RelationGetRelationName(load->source),
											  reader->row->tts_tupleDescriptor),
							  load->order_by);
	foreach(cell, load->order)
		expressions =
			lappend(expressions, ((BloomOrdering *) lfirst(cell))->expression);
	if (checkExprHasSubLink((Node *) expressions))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("order_by cannot have a subquery in a load"),
				errhint("Load from a view that has the subquery as a column."));
	return expressions;
}

/* A store with the column n, and then a numbered column for each expression. */
static BloomStore
create_store(const char *name, const char *prefix, List *expressions, List *order)
{
	TupleDesc columns =
		CreateTemplateTupleDesc(1 + list_length(expressions) + list_length(order));
	int number = 1;
	ListCell *cell;

	TupleDescInitEntry(columns, 1, "n", INT8OID, -1, 0);
	foreach(cell, expressions)
		bloom_add_column(columns, ++number,
						 psprintf("%s%d", prefix, foreach_current_index(cell) + 1),
						 lfirst(cell));
	foreach(cell, order)
		bloom_add_column(columns, ++number,
						 psprintf("o%d", foreach_current_index(cell) + 1),
						 lfirst(cell));
	return bloom_store_create(name, columns);
}

static void
create_stores(BloomLoad *load, List *order)
{
	List *columns = NIL;
	List *fields = NIL;
	ListCell *cell;

	foreach(cell, load->filled)
		columns = lappend(columns, bloom_column_value(lfirst(cell)));
	foreach(cell, load->target.key)
		fields = lappend(fields, ((BloomField *) lfirst(cell))->expression);
	load->rows = create_store(BLOOM_BATCH, "c", columns, NIL);
	load->keys = create_store(BLOOM_BATCH_KEYS, "k", fields, order);
}

/* The caller needs no right to read an ignored column, unless the order uses it. */
static char *
source_sql(const Reader *reader, List *order)
{
	List *columns = list_make1(bloom_column_list("", reader->load->given));
	Bitmapset *used = NULL;
	ListCell *cell;

	pull_varattnos((Node *) order, 1, &used);
	if (bms_is_member(-FirstLowInvalidHeapAttributeNumber, used))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("order_by cannot use the whole row in a load"));
	foreach(cell, reader->others)
	{
		int number = reader->nfilled + foreach_current_index(cell) + 1;

		columns = lappend(
			columns, bms_is_member(number - FirstLowInvalidHeapAttributeNumber, used)
						 ? bloom_column_sql("", lfirst(cell))
						 : "NULL");
	}
	return psprintf("SELECT %s FROM %s t", bloom_join_sql(columns, ", "),
					bloom_relation_name(reader->load->source));
}

/* For a statement that reads the source.  An index would give its rows in another
 * order. */
BloomRun
bloom_source_options(const BloomLoad *load)
{
	return (BloomRun){
		.unindexed =
			find_all_inheritors(RelationGetRelid(load->source), AccessShareLock, NULL),
		.keeps_order = true,
	};
}

static void
run_reader(Reader *reader, const char *sql)
{
	MemoryContext context = CurrentMemoryContext;
	BloomRun options = bloom_source_options(reader->load);

	options.receiver = &reader->receiver;
	PG_TRY();
	{
		(void) bloom_run(&reader->load->target, sql, options);
	}
	PG_CATCH();
	{
		ErrorData *error;

		if (reader->converting == NULL)
			PG_RE_THROW();
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		bloom_explain_failure(error, reader->converting, reader->unconverted);
		ReThrowError(error);
	}
	PG_END_TRY();
}

void
bloom_read_batch(BloomLoad *load)
{
	Reader *reader = palloc0(sizeof(Reader));
	EState *estate = CreateExecutorState();
	List *order;
	int width;

	reader->receiver = *None_Receiver;
	reader->receiver.receiveSlot = receive_row;
	reader->load = load;
	reader->nfilled = list_length(load->filled);
	describe_row(reader);
	order = parse_order(reader);
	create_stores(load, order);

	reader->econtext = GetPerTupleExprContext(estate);
	reader->econtext->ecxt_scantuple = reader->row;
	reader->key_values =
		ExecPrepareExprList(list_concat_copy(load->key_of_row, order), estate);
	width = Max(load->rows->md.tupdesc->natts, load->keys->md.tupdesc->natts);
	reader->values = palloc0(width * sizeof(Datum));
	reader->nulls = palloc0(width);

	run_reader(reader, source_sql(reader, order));
	bloom_store_publish(&load->target, load->rows);
	bloom_store_publish(&load->target, load->keys);
	ExecDropSingleTupleTableSlot(reader->row);
	FreeExecutorState(estate);
}
