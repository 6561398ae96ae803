/*
 * insert_new.c
 *	  bloom_insert_new(): inserts the source's rows whose key is new.
 *
 * It reads the source into a batch, finds the rows to skip, and inserts the others in
 * their order.  A lock keeps other writers from adding keys meanwhile.
 *
 * A unique index on the key makes that lock needless, since ON CONFLICT then skips what
 * others add.  Often it makes all steps but the INSERT needless too.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/pg_class.h"
#include "utils/resowner.h"

#include "dedup/load.h"

enum
{
	ARG_TARGET,
	ARG_SOURCE,
	ARG_KEY_COLUMNS,
	ARG_KEY_SQL,
	ARG_ORDER_BY,
	ARG_NULLS_DISTINCT,
	ARG_IGNORE_COLUMNS,
};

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

static BloomLoad
open_load(FunctionCallInfo fcinfo, const BloomKeyArguments *key, List *members)
{
	BloomLoad load = {.order_by = bloom_text_argument(fcinfo, ARG_ORDER_BY)};
	List *ignored = NIL;

	load.target = bloom_table_open(PG_GETARG_OID(ARG_TARGET), members);
	load.source = open_source(PG_GETARG_OID(ARG_SOURCE));
	if (bloom_has_argument(fcinfo, ARG_IGNORE_COLUMNS, "ignore_columns"))
		ignored = bloom_require_columns(
			load.source, PG_GETARG_ARRAYTYPE_P(ARG_IGNORE_COLUMNS), "ignore_columns");
	bloom_match_columns(&load, key, ignored);
	return load;
}

static void
lock_and_open_load(BloomLoad *load, FunctionCallInfo fcinfo,
				   const BloomKeyArguments *key)
{
	Oid relid = PG_GETARG_OID(ARG_TARGET);

	bloom_check_may_write(relid, ACL_INSERT);
	bloom_lock_as_writer(relid);
	*load = open_load(fcinfo, key, list_make1_oid(relid));
	load->conflict_target = bloom_conflict_target(&load->target);
	if (load->conflict_target)
		return;

	/* The tables may change while we wait without a lock, so start over afterwards. */
	relation_close(load->source, AccessShareLock);
	relation_close(load->target.relation, AccessShareLock);
	bloom_unlock_as_writer(relid);
	*load = open_load(fcinfo, key, bloom_lock_table(relid, ACL_INSERT));
}

/* OVERRIDING lets an identity column in the key keep its values.  No other is filled.
 */
static uint64
insert(const BloomLoad *load, const char *query, BloomRun options)
{
	const char *on_conflict = "";

	if (load->conflict_target)
		on_conflict = psprintf(" ON CONFLICT (%s) DO NOTHING", load->conflict_target);
	options.refuses_rules = true;
	return bloom_run(&load->target,
					 psprintf("INSERT INTO %s AS t (%s) OVERRIDING SYSTEM VALUE %s%s",
							  load->target.name, bloom_column_list("", load->filled),
							  query, on_conflict),
					 options);
}

static bool
is_bad_row_error(int sqlstate)
{
	return ERRCODE_TO_CATEGORY(sqlstate) == ERRCODE_DATA_EXCEPTION ||
		   sqlstate == ERRCODE_NOT_NULL_VIOLATION ||
		   sqlstate == ERRCODE_CHECK_VIOLATION;
}

/*
 * Returns false, with nothing done, if a row is bad.  ON CONFLICT checks even the rows
 * that it skips, and a failed cast does not name its column.
 */
static bool
insert_directly(const BloomLoad *load, uint64 *inserted)
{
	char *query = psprintf("SELECT %s FROM %s t", bloom_column_list("", load->given),
						   bloom_relation_name(load->source));
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	volatile bool is_done = false;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(context);
	PG_TRY();
	{
		*inserted = insert(load, query, bloom_source_options(load));
		ReleaseCurrentSubTransaction();
		is_done = true;
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
		CurrentResourceOwner = owner;
		if (!is_bad_row_error(error->sqlerrcode))
			ReThrowError(error);
	}
	PG_END_TRY();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;
	return is_done;
}

static uint64
insert_batch(BloomLoad *load)
{
	List *columns = NIL;
	bytea *skipped;
	uint64 inserted;

	bloom_read_batch(load);
	skipped = bloom_find_skipped_rows(load);
	bloom_store_drop(&load->target, load->keys);

	for (int i = 1; i <= list_length(load->filled); i++)
		columns = lappend(columns, psprintf("c%d", i));
	inserted =
		insert(load,
			   psprintf("SELECT %s FROM " BLOOM_BATCH
						" WHERE pg_catalog.get_bit($1, n) OPERATOR(pg_catalog.=) 0",
						bloom_join_sql(columns, ", ")),
			   (BloomRun){.parameter = skipped});
	bloom_store_drop(&load->target, load->rows);
	return inserted;
}

PG_FUNCTION_INFO_V1(bloom_insert_new);
Datum
bloom_insert_new(PG_FUNCTION_ARGS)
{
	BloomKeyArguments key =
		bloom_key_arguments(fcinfo, ARG_KEY_COLUMNS, ARG_KEY_SQL, ARG_NULLS_DISTINCT);
	BloomLoad load;
	uint64 inserted;

	bloom_require_argument(fcinfo, ARG_TARGET, "the table");
	bloom_require_argument(fcinfo, ARG_SOURCE, "the source");
	lock_and_open_load(&load, fcinfo, &key);
	if (!bloom_may_insert_directly(&load) || !insert_directly(&load, &inserted))
		inserted = insert_batch(&load);

	relation_close(load.source, NoLock);
	relation_close(load.target.relation, NoLock);
	PG_RETURN_INT64((int64) inserted);
}
