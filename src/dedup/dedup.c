/*
 * dedup.c
 *	  The arguments and the table of a table function.
 *
 * They write SQL and run it as the caller, so privileges, row security and
 * triggers all apply.  Every name in it is qualified.  That makes search_path
 * harmless without changing it under the table's own triggers and defaults.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "dedup/dedup.h"
#include "planner/citus.h"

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

/* NULL if the argument is null, or the catalog does not have it yet. */
char *
bloom_text_argument(FunctionCallInfo fcinfo, int argno)
{
	if (argno >= PG_NARGS() || PG_ARGISNULL(argno))
		return NULL;
	return text_to_cstring(PG_GETARG_TEXT_PP(argno));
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

/* Only a local table can be kept from other writers. */
void
bloom_require_local_table(Oid relid)
{
	char relkind = get_rel_relkind(relid);

	if (relkind == '\0')
		report_missing_relation(relid);
	if (relkind != RELKIND_RELATION && relkind != RELKIND_PARTITIONED_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a local table", get_rel_name(relid)),
				errdetail_relkind_not_supported(relkind));
	if (bloom_is_citus_table(relid))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a local table", get_rel_name(relid)),
				errdetail("Citus keeps its rows in shards."),
				errhint("Use the queries for Citus in the manual's page on shards."));
}

/* Takes the members that a lock has returned, or NIL if the table is only read. */
BloomTable
bloom_table_open(Oid relid, List *members)
{
	BloomTable table = {.relation = bloom_open_relation(relid),
						.stores = create_queryEnv()};
	ListCell *cell;

	table.name = bloom_relation_name(table.relation);
	table.members =
		members ? members : find_all_inheritors(relid, AccessShareLock, NULL);
	foreach(cell, table.members)
		bloom_require_local_table(lfirst_oid(cell));
	return table;
}
