/*
 * dedup.c
 *	  The table, its key and its lock, for both table functions.
 *
 * They write SQL and run it as the caller, so privileges, row security and
 * triggers all apply.  Every name in it is qualified.  That makes search_path
 * harmless without changing it under the table's own triggers and defaults.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "dedup.h"
#include "keytype.h"
#include "twins.h"

void
bloom_require_argument(FunctionCallInfo fcinfo, int argno, const char *name)
{
	if (PG_ARGISNULL(argno))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("%s must not be null", name));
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

char *
bloom_relation_name(Relation relation)
{
	return quote_qualified_identifier(
		get_namespace_name(RelationGetNamespace(relation)),
		RelationGetRelationName(relation));
}

static Form_pg_attribute
match_column(Relation relation, const char *name,
			 int (*compare)(const char *, const char *))
{
	for (int i = 0; i < RelationGetNumberOfAttributes(relation); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(relation), i);

		/* A copy, since taking a lock may rebuild the relation's description. */
		if (!column->attisdropped && compare(NameStr(column->attname), name) == 0)
			return memcpy(palloc0(sizeof(*column)), column, ATTRIBUTE_FIXED_PART_SIZE);
	}
	return NULL;
}

Form_pg_attribute
bloom_find_column(Relation relation, const char *name)
{
	return match_column(relation, name, strcmp);
}

Form_pg_attribute
bloom_require_column(Relation relation, const char *name)
{
	Form_pg_attribute column = bloom_find_column(relation, name);

	if (column)
		return column;
	column = match_column(relation, name, pg_strcasecmp);
	ereport(
		ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
		errmsg("column \"%s\" of relation \"%s\" does not exist", name,
			   RelationGetRelationName(relation)),
		column ? errhint("Perhaps you meant \"%s\": case matters here.",
						 NameStr(column->attname))
		: strpbrk(name, ",\" ")
			? errhint("Give each name as it is, without SQL quotes: ARRAY['a', 'b'].")
			: 0);
}

Form_pg_attribute
bloom_require_sortable(Relation relation, const char *name)
{
	Form_pg_attribute column = bloom_require_column(relation, name);

	if (!OidIsValid(lookup_type_cache(column->atttypid, TYPECACHE_LT_OPR)->lt_opr))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("values of column \"%s\" cannot be compared", name),
				errdetail("Type %s has no default btree operator class.",
						  format_type_be(column->atttypid)));
	return column;
}

static void
resolve_key(BloomTable *table, ArrayType *names)
{
	Bitmapset *seen = NULL;
	Datum *elements;
	int count;

	if (array_contains_nulls(names))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("key_columns must not contain nulls"));
	deconstruct_array(names, TEXTOID, -1, false, TYPALIGN_INT, &elements, NULL, &count);
	if (count == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("key_columns must name at least one column"));

	table->key = NIL;
	table->can_filter = count <= BLOOM_MAX_FIELDS;
	for (int i = 0; i < count; i++)
	{
		Form_pg_attribute column =
			bloom_require_sortable(table->relation, TextDatumGetCString(elements[i]));

		if (bms_is_member(column->attnum, seen))
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
					errmsg("column \"%s\" appears twice in key_columns",
						   NameStr(column->attname)));
		seen = bms_add_member(seen, column->attnum);
		table->key = lappend(table->key, column);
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
 * Waits for other writers to finish and keeps them out until the transaction
 * ends.  A statement that starts afterwards sees every row there will be.
 */
static void
exclude_writers(Oid relid, AclMode privilege)
{
	ListCell *cell;

	if (!isTempNamespace(get_rel_namespace(relid)))
		PreventCommandIfReadOnly(privilege == ACL_INSERT ? "INSERT" : "DELETE");
	if (IsolationUsesXactSnapshot())
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("exact deduplication needs the READ COMMITTED isolation level"),
			errdetail("At this level, rows that others commit after the transaction's "
					  "first query would not be seen."),
			errhint("Start with BEGIN ISOLATION LEVEL READ COMMITTED."));

	/* Who may not write must not get to block those who may. */
	if (pg_class_aclcheck(relid, GetUserId(), privilege) != ACLCHECK_OK &&
		pg_attribute_aclcheck_all(relid, GetUserId(), privilege, ACLMASK_ANY) !=
			ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, get_rel_name(relid));

	LockRelationOid(relid, ShareRowExclusiveLock);
	foreach(cell, find_all_inheritors(relid, ShareRowExclusiveLock, NULL))
		require_local_table(lfirst_oid(cell));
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
				 AclMode privilege)
{
	Oid relid = PG_GETARG_OID(0);

	bloom_require_argument(fcinfo, 0, "the table");
	bloom_require_argument(fcinfo, key_argno, "key_columns");
	require_local_table(relid);
	if (privilege != ACL_NO_RIGHTS)
		exclude_writers(relid, privilege);

	table->relation = bloom_open_relation(relid);
	table->name = bloom_relation_name(table->relation);
	table->extension_schema = get_func_namespace(fcinfo->flinfo->fn_oid);
	resolve_key(table, PG_GETARG_ARRAYTYPE_P(key_argno));
}

/* alias.a, alias.b */
char *
bloom_column_list(const char *alias, List *columns)
{
	StringInfoData list;
	ListCell *cell;

	initStringInfo(&list);
	foreach(cell, columns)
		appendStringInfo(
			&list, "%s%s%s", list.len > 0 ? ", " : "", alias,
			quote_identifier(NameStr(((Form_pg_attribute) lfirst(cell))->attname)));
	return list.data;
}
