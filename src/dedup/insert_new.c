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
#include "catalog/pg_class.h"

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

/* Takes the locks that the load needs.  Returns whether the key has a unique index. */
static bool
lock_and_open_load(BloomLoad *load, FunctionCallInfo fcinfo,
				   const BloomKeyArguments *key)
{
	Oid relid = PG_GETARG_OID(ARG_TARGET);

	bloom_check_may_write(relid, ACL_INSERT);
	bloom_lock_as_writer(relid);
	*load = open_load(fcinfo, key, list_make1_oid(relid));
	if (bloom_has_unique_index(&load->target))
		return true;

	/* The tables may change while we wait without a lock, so start over afterwards. */
	relation_close(load->source, AccessShareLock);
	relation_close(load->target.relation, AccessShareLock);
	bloom_unlock_as_writer(relid);
	*load = open_load(fcinfo, key, bloom_lock_table(relid, ACL_INSERT));
	return false;
}

/* An identity column that is filled is part of the key, and so keeps the given values.
 */
static uint64
insert(const BloomLoad *load, const char *query, bool has_index, BloomRun options)
{
	const BloomTable *target = &load->target;

	options.refuses_rules = true;
	return bloom_run(target,
					 psprintf("INSERT INTO %s AS t (%s) OVERRIDING SYSTEM VALUE %s%s",
							  target->name, bloom_column_list("", load->filled), query,
							  has_index ? psprintf(" ON CONFLICT (%s) DO NOTHING",
												   bloom_key_sql(target))
										: ""),
					 options);
}

static uint64
insert_source(const BloomLoad *load)
{
	return insert(load,
				  psprintf("SELECT %s FROM %s", bloom_column_list("", load->given),
						   bloom_relation_name(load->source)),
				  true, bloom_source_options(load));
}

static uint64
insert_batch(BloomLoad *load, bool has_index, bool searches_target)
{
	List *columns = NIL;
	bytea *skipped;
	uint64 inserted;

	bloom_read_batch(load);
	skipped = bloom_find_skipped_rows(load, searches_target);
	bloom_store_drop(&load->target, load->keys);

	for (int i = 1; i <= list_length(load->filled); i++)
		columns = lappend(columns, psprintf("c%d", i));
	inserted =
		insert(load,
			   psprintf("SELECT %s FROM " BLOOM_BATCH
						" WHERE pg_catalog.get_bit($1, n) OPERATOR(pg_catalog.=) 0",
						bloom_join_sql(columns, ", ")),
			   has_index, (BloomRun){.parameter = skipped});
	bloom_store_drop(&load->target, load->rows);
	return inserted;
}

static bool
converts_values(const BloomLoad *load)
{
	ListCell *given;
	ListCell *column;

	forboth(given, load->given, column, load->filled)
	{
		if (bloom_needs_conversion(lfirst(given), lfirst(column)))
			return true;
	}
	return false;
}

PG_FUNCTION_INFO_V1(bloom_insert_new);
Datum
bloom_insert_new(PG_FUNCTION_ARGS)
{
	BloomKeyArguments key =
		bloom_key_arguments(fcinfo, ARG_KEY_COLUMNS, ARG_KEY_SQL, ARG_NULLS_DISTINCT);
	BloomLoad load;
	bool has_index;
	bool searches_target;
	uint64 inserted;

	bloom_require_argument(fcinfo, ARG_TARGET, "the table");
	bloom_require_argument(fcinfo, ARG_SOURCE, "the source");
	has_index = lock_and_open_load(&load, fcinfo, &key);
	searches_target = !has_index || bloom_skipping_shows(&load);

	if (searches_target || load.order_by || converts_values(&load))
		inserted = insert_batch(&load, has_index, searches_target);
	else
		inserted = insert_source(&load);

	relation_close(load.source, NoLock);
	relation_close(load.target.relation, NoLock);
	PG_RETURN_INT64((int64) inserted);
}
