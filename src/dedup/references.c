/*
 * references.c
 *	  Keeps a cleanup from losing rows by way of foreign keys.
 *
 * A foreign key acts on rows that the caller may not be able to see.  So, as in
 * the server's own checks, each query here runs as the owner of the one table that
 * it reads, and without row security.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "catalog/pg_collation.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/syscache.h"

#include "dedup/foreign_keys.h"
#include "dedup/references.h"
#include "dedup/surplus.h"

/* The surplus rows' values in the referenced columns, as a table for SQL. */
#define REFERENCED_VALUES "bloom_referenced"

typedef struct Identity
{
	Oid user;
	int context;
} Identity;

/* Returns the identity to go back to.  After an error, the abort does that. */
static Identity
become_owner(Relation relation)
{
	Identity caller;

	GetUserIdAndSecContext(&caller.user, &caller.context);
	SetUserIdAndSecContext(relation->rd_rel->relowner,
						   caller.context | SECURITY_LOCAL_USERID_CHANGE |
							   SECURITY_RESTRICTED_OPERATION | SECURITY_NOFORCE_RLS);
	return caller;
}

/* Counts the rows of a FROM clause that reads this relation. */
static int64
count_as_owner(BloomTable *table, Relation relation, const char *from)
{
	Identity caller = become_owner(relation);
	char *sql = psprintf("SELECT pg_catalog.count(*) FROM %s", from);
	bool isnull;

	(void) bloom_run(bloom_plan(sql, table, NULL), NULL);
	SetUserIdAndSecContext(caller.user, caller.context);

	Assert(SPI_processed == 1);
	return DatumGetInt64(
		SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &isnull));
}

/* Counts the table's rows, with those that row security hides from the caller. */
int64
bloom_count_all_rows(BloomTable *table)
{
	return count_as_owner(table, table->relation, table->name);
}

/* A foreign key covers a table's partitions, but not its inheritance children. */
static char *
constrained_rows_sql(Relation relation)
{
	return psprintf(
		"%s%s", relation->rd_rel->relkind == RELKIND_PARTITIONED_TABLE ? "" : "ONLY ",
		bloom_relation_name(relation));
}

/*
 * Fills REFERENCED_VALUES, and locks the surplus rows.  That waits for anyone who is
 * adding a reference to one, and makes later ones wait for us.
 */
static Tuplestorestate *
lock_referenced_values(BloomTable *table, Relation referenced, List *columns)
{
	TupleDesc desc = CreateTemplateTupleDesc(list_length(columns));
	char *sql =
		psprintf("SELECT %s FROM %s t, " BLOOM_SURPLUS_JOIN " FOR UPDATE OF t",
				 bloom_column_list("t.", columns), constrained_rows_sql(referenced));
	Tuplestorestate *values;
	Identity caller;
	ListCell *cell;

	foreach(cell, columns)
	{
		Form_pg_attribute column = lfirst(cell);
		AttrNumber number = (AttrNumber) (foreach_current_index(cell) + 1);

		TupleDescInitEntry(desc, number, NameStr(column->attname), column->atttypid,
						   column->atttypmod, 0);
		TupleDescInitEntryCollation(desc, number, column->attcollation);
	}

	caller = become_owner(referenced);
	values =
		bloom_run_into(bloom_plan_surplus_fetch(sql, table), REFERENCED_VALUES, desc);
	SetUserIdAndSecContext(caller.user, caller.context);
	return values;
}

static char *
collation_name(Oid collation)
{
	HeapTuple row = SearchSysCache1(COLLOID, ObjectIdGetDatum(collation));
	Form_pg_collation form;
	char *name;

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for collation %u", collation);
	form = (Form_pg_collation) GETSTRUCT(row);
	name = quote_qualified_identifier(get_namespace_name(form->collnamespace),
									  NameStr(form->collname));
	ReleaseSysCache(row);
	return name;
}

/*
 * The referenced value, in the collation that a cascade would compare with: its own
 * if that is nondeterministic, and otherwise the referencing column's.
 */
static char *
referenced_value_sql(Form_pg_attribute referenced, Form_pg_attribute referencing)
{
	char *value = bloom_column_sql("v.", referenced);
	Oid own = referenced->attcollation;
	Oid other = referencing->attcollation;

	if (own == other || !OidIsValid(own) || !OidIsValid(other))
		return value;
	return psprintf("(%s COLLATE %s)", value,
					collation_name(get_collation_isdeterministic(own) ? other : own));
}

/* The rows that reference a surplus row, and are not surplus themselves. */
static char *
references_sql(const BloomForeignKey *key, Relation referencing, List *columns)
{
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql,
					 "%s t WHERE NOT EXISTS (SELECT FROM " BLOOM_SURPLUS_JOIN ")"
					 " AND EXISTS (SELECT FROM " REFERENCED_VALUES " v WHERE true",
					 constrained_rows_sql(referencing));
	for (int i = 0; i < key->ncolumns; i++)
	{
		Form_pg_attribute to = list_nth(columns, i);
		Form_pg_attribute from =
			bloom_column_at(referencing, key->referencing_columns[i]);

		appendStringInfo(&sql, " AND %s",
						 bloom_equals_sql(referenced_value_sql(to, from), to,
										  key->equals[i], bloom_column_sql("t.", from),
										  from));
	}
	appendStringInfoChar(&sql, ')');
	return sql.data;
}

static bool
caller_sees_all_rows(Oid relid)
{
	return pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK &&
		   check_enable_rls(relid, InvalidOid, true) != RLS_ENABLED;
}

static void
report_references(const BloomForeignKey *key, Relation referencing, int64 count)
{
	const char *constraint = get_constraint_name(key->constraint);
	const char *name = RelationGetRelationName(referencing);

	ereport(
		ERROR, errcode(ERRCODE_FOREIGN_KEY_VIOLATION),
		caller_sees_all_rows(key->referencing)
			? errmsg_plural(
				  "%lld row of table \"%s\" references a duplicate through foreign key constraint \"%s\"",
				  "%lld rows of table \"%s\" reference duplicates through foreign key constraint \"%s\"",
				  count, (long long) count, name, constraint)
			: errmsg(
				  "table \"%s\" references duplicates through foreign key constraint \"%s\"",
				  name, constraint),
		errhint(
			"Point the references at the rows to keep, or pass foreign_keys => 'cascade' to apply the constraint's ON DELETE action."),
		errtableconstraint(referencing, constraint));
}

static void
check_foreign_key(BloomTable *table, const BloomForeignKey *key)
{
	Relation referenced = bloom_open_relation(key->referenced);
	Relation referencing = bloom_open_relation(key->referencing);
	List *columns = NIL;
	Tuplestorestate *values;
	int64 count;

	for (int i = 0; i < key->ncolumns; i++)
		columns =
			lappend(columns, bloom_column_at(referenced, key->referenced_columns[i]));

	/* The count has a later snapshot, which sees those whom the lock waited for. */
	values = lock_referenced_values(table, referenced, columns);
	count =
		count_as_owner(table, referencing, references_sql(key, referencing, columns));
	if (count > 0)
		report_references(key, referencing, count);

	SPI_unregister_relation(REFERENCED_VALUES);
	tuplestore_end(values);
	relation_close(referencing, NoLock);
	relation_close(referenced, NoLock);
}

/* Raises an error if a surplus row is referenced, and keeps it from becoming so. */
void
bloom_refuse_references(BloomTable *table)
{
	List *keys = bloom_foreign_keys_to(table->members);
	ListCell *cell;

	Assert(table->members != NIL);
	foreach(cell, keys)
		check_foreign_key(table, lfirst(cell));
}
