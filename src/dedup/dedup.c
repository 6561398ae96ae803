/*
 * dedup.c
 *	  The table and its key, for both table functions.
 *
 * They write SQL and run it as the caller, so privileges, row security and
 * triggers all apply.  Every name in it is qualified.  That makes search_path
 * harmless without changing it under the table's own triggers and defaults.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_class.h"
#include "utils/lsyscache.h"

#include "dedup/dedup.h"
#include "functions/build_agg.h"

void
bloom_require_argument(FunctionCallInfo fcinfo, int argno, const char *name)
{
	if (PG_ARGISNULL(argno))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("%s must not be null", name));
}

/*
 * Whether the call has an argument that version 1.1 added, which must then not
 * be null.  Until ALTER EXTENSION UPDATE, the catalog still has 1.0's arguments.
 */
bool
bloom_has_argument(FunctionCallInfo fcinfo, int argno, const char *name)
{
	if (argno >= PG_NARGS())
		return false;
	bloom_require_argument(fcinfo, argno, name);
	return true;
}

static void
report_missing_relation(Oid relid)
{
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
			errmsg("relation with OID %u does not exist", relid));
}

Relation
bloom_open_relation(Oid relid)
{
	Relation relation = try_relation_open(relid, AccessShareLock);

	if (relation == NULL)
		report_missing_relation(relid);
	return relation;
}

static void
resolve_key(BloomTable *table, ArrayType *names)
{
	ListCell *cell;

	table->key = bloom_require_columns(table->relation, names, "key_columns");
	if (table->key == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("key_columns must name at least one column"));

	table->can_filter = list_length(table->key) <= BLOOM_MAX_FIELDS;
	foreach(cell, table->key)
	{
		Form_pg_attribute column = lfirst(cell);

		bloom_require_sortable(column);
		table->can_filter &= bloom_type_is_hashable(column->atttypid);
	}
}

/* Only a local table can be kept from other writers. */
static void
require_local_table(Oid relid)
{
	char relkind = get_rel_relkind(relid);

	if (relkind == '\0')
		report_missing_relation(relid);
	if (relkind != RELKIND_RELATION && relkind != RELKIND_PARTITIONED_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a local table", get_rel_name(relid)),
				errdetail_relkind_not_supported(relkind));
}

/*
 * Opens the table in the function's first argument, to be changed with that
 * privilege or, with ACL_NO_RIGHTS, only read.
 *
 * Call it before locking anything else.  A weaker lock held during the wait
 * would deadlock with a writer that goes on to truncate the table or the source.
 */
void
bloom_table_open(BloomTable *table, FunctionCallInfo fcinfo, int key_argno,
				 int nulls_argno, AclMode privilege)
{
	Oid relid = PG_GETARG_OID(0);
	ListCell *cell;

	bloom_require_argument(fcinfo, 0, "the table");
	bloom_require_argument(fcinfo, key_argno, "key_columns");
	*table = (BloomTable){.nulls_distinct = true};
	if (bloom_has_argument(fcinfo, nulls_argno, "nulls_distinct"))
		table->nulls_distinct = PG_GETARG_BOOL(nulls_argno);

	require_local_table(relid);
	if (privilege != ACL_NO_RIGHTS)
		table->members = bloom_lock_table(relid, privilege);
	foreach(cell, table->members)
		require_local_table(lfirst_oid(cell));

	table->relation = bloom_open_relation(relid);
	table->name = bloom_relation_name(table->relation);
	table->extension_schema = get_func_namespace(fcinfo->flinfo->fn_oid);
	resolve_key(table, PG_GETARG_ARRAYTYPE_P(key_argno));
	if (table->can_filter)
		bloom_lock_enums(table->key);
}
