/*
 * references.c
 *	  Keeps a cleanup from losing rows by way of foreign keys.
 *
 * A foreign key acts on rows that the caller may not be able to see.  So, as in
 * the server's own checks, each query here runs as the owner of the one table that
 * it reads, and without row security.  Only the caller changes rows.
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

/* The referenced columns of each surplus row, old1 ..., and of its kept row, new1 ...
 */
#define REFERENCED_VALUES "bloom_referenced"

/* A foreign key to the cleaned table, while it is being seen to. */
typedef struct References
{
	BloomCleanup *cleanup;
	const BloomForeignKey *key;
	Relation from;
	Relation to;
	List *from_columns;
	List *to_columns;
	BloomStore values;
} References;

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
static uint64
count_as_owner(const BloomTable *table, Relation relation, const char *from)
{
	Identity caller = become_owner(relation);
	uint64 count = bloom_run(table, psprintf("SELECT FROM %s", from), (BloomRun){0});

	SetUserIdAndSecContext(caller.user, caller.context);
	return count;
}

/* Counts the table's rows, with those that row security hides from the caller. */
uint64
bloom_count_all_rows(const BloomTable *table)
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
static void
lock_referenced_values(References *references)
{
	int ncolumns = references->key->ncolumns;
	TupleDesc columns = CreateTemplateTupleDesc(2 * ncolumns);
	char *rows = constrained_rows_sql(references->to);
	char *sql =
		psprintf("SELECT %s, %s FROM " BLOOM_SURPLUS " s JOIN %s t ON " BLOOM_IS_SURPLUS
				 " LEFT JOIN %s kept ON kept.ctid OPERATOR(pg_catalog.=) s.kept_tid"
				 " AND kept.tableoid OPERATOR(pg_catalog.=) s.kept_rel FOR UPDATE OF t",
				 bloom_column_list("t.", references->to_columns),
				 bloom_column_list("kept.", references->to_columns), rows, rows);
	Identity caller;

	for (int i = 0; i < 2 * ncolumns; i++)
		bloom_add_column(
			columns, i + 1,
			psprintf("%s%d", i < ncolumns ? "old" : "new", i % ncolumns + 1),
			bloom_column_value(list_nth(references->to_columns, i % ncolumns)));
	references->values = bloom_store_create(REFERENCED_VALUES, columns);

	caller = become_owner(references->to);
	bloom_store_fill(&references->cleanup->table, references->values, sql,
					 (BloomRun){.fetches_by_tid = true});
	SetUserIdAndSecContext(caller.user, caller.context);
}

static References
open_references(BloomCleanup *cleanup, const BloomForeignKey *key)
{
	References references = {cleanup, key, bloom_open_relation(key->referencing),
							 bloom_open_relation(key->referenced)};

	Assert(key->ncolumns > 0);
	for (int i = 0; i < key->ncolumns; i++)
	{
		references.from_columns =
			lappend(references.from_columns,
					bloom_column_at(references.from, key->referencing_columns[i]));
		references.to_columns =
			lappend(references.to_columns,
					bloom_column_at(references.to, key->referenced_columns[i]));
	}
	lock_referenced_values(&references);
	return references;
}

static void
close_references(References *references)
{
	bloom_store_drop(&references->cleanup->table, references->values);
	relation_close(references->from, NoLock);
	relation_close(references->to, NoLock);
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
referenced_value_sql(char *value, Form_pg_attribute referenced,
					 Form_pg_attribute referencing)
{
	Oid own = referenced->attcollation;
	Oid other = referencing->attcollation;

	if (own == other || !OidIsValid(own) || !OidIsValid(other))
		return value;
	return psprintf("(%s COLLATE %s)", value,
					collation_name(get_collation_isdeterministic(own) ? other : own));
}

/* A condition that the row t references the "old" or the "new" values of the row v. */
static char *
references_values_sql(const References *references, const char *which)
{
	List *equalities = NIL;

	for (int i = 0; i < references->key->ncolumns; i++)
	{
		Form_pg_attribute to = list_nth(references->to_columns, i);
		Form_pg_attribute from = list_nth(references->from_columns, i);
		char *value = referenced_value_sql(psprintf("v.%s%d", which, i + 1), to, from);

		equalities =
			lappend(equalities,
					bloom_equals_sql(value, to->atttypid, references->key->equals[i],
									 bloom_column_sql("t.", from), from->atttypid));
	}
	return bloom_join_sql(equalities, " AND ");
}

/*
 * The same for a reference that is to the surplus row and not to the kept one.  It can
 * be to both where a unique index is damaged.
 */
static char *
references_only_old_sql(const References *references)
{
	return psprintf("%s AND (%s) IS NOT TRUE", references_values_sql(references, "old"),
					references_values_sql(references, "new"));
}

#define IS_SURPLUS "EXISTS (SELECT FROM " BLOOM_SURPLUS " s WHERE " BLOOM_IS_SURPLUS ")"

static bool
may_come_from_surplus(const References *references)
{
	return references->from->rd_rel->relkind == RELKIND_PARTITIONED_TABLE ||
		   list_member_oid(references->cleanup->table.members,
						   references->key->referencing);
}

/* A condition that the referencing row t is not to be deleted itself. */
static const char *
stays_sql(const References *references)
{
	return may_come_from_surplus(references) ? "NOT " IS_SURPLUS : "true";
}

/* This has a later snapshot than the lock, and so sees those whom that waited for. */
static uint64
count_references_from(const References *references, const char *condition)
{
	/* Any other action would be taken even though the kept row has the same values. */
	char *match = references->key->on_delete == FKCONSTR_ACTION_NOACTION
					  ? references_only_old_sql(references)
					  : references_values_sql(references, "old");

	return count_as_owner(
		&references->cleanup->table, references->from,
		psprintf("%s t WHERE %s AND EXISTS (SELECT FROM " REFERENCED_VALUES
				 " v WHERE %s)",
				 constrained_rows_sql(references->from), condition, match));
}

/* Counts those from rows that stay, and notes whether there are others. */
static uint64
count_references(const References *references)
{
	if (may_come_from_surplus(references) &&
		count_references_from(references, IS_SURPLUS) > 0)
		references->cleanup->has_inner_references = true;
	return count_references_from(references, stays_sql(references));
}

static bool
caller_sees_all_rows(Oid relid)
{
	return pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK &&
		   check_enable_rls(relid, InvalidOid, true) != RLS_ENABLED;
}

static void
report_references(const References *references, uint64 count, bool were_moved)
{
	const char *constraint = get_constraint_name(references->key->constraint);
	const char *name = RelationGetRelationName(references->from);

	ereport(
		ERROR, errcode(ERRCODE_FOREIGN_KEY_VIOLATION),
		caller_sees_all_rows(references->key->referencing)
			? errmsg_plural(
				  "%lld row of table \"%s\" references a duplicate through foreign key constraint \"%s\"",
				  "%lld rows of table \"%s\" reference duplicates through foreign key constraint \"%s\"",
				  count, (long long) count, name, constraint)
			: errmsg(
				  "table \"%s\" references duplicates through foreign key constraint \"%s\"",
				  name, constraint),
		were_moved
			? errdetail(
				  "These references could not be moved. The kept row may have a NULL or the same values in the referenced columns, or row security or a trigger may prevent the update.")
			: errhint(
				  "Pass foreign_keys => 'repoint' to move the references to the kept rows, or 'cascade' to apply the constraint's ON DELETE action."),
		errtableconstraint(references->from, constraint));
}

static void
refuse_references(BloomCleanup *cleanup, List *keys, bool were_moved)
{
	ListCell *cell;

	foreach(cell, keys)
	{
		References references = open_references(cleanup, lfirst(cell));
		uint64 count = count_references(&references);

		if (count > 0)
			report_references(&references, count, were_moved);
		close_references(&references);
	}
}

/* Raises an error if a surplus row is referenced, and keeps it from becoming so. */
void
bloom_refuse_references(BloomCleanup *cleanup)
{
	refuse_references(cleanup, bloom_foreign_keys_to(cleanup->table.members), false);
}

static void
update_references(const References *references)
{
	const BloomTable *table = &references->cleanup->table;
	List *conditions =
		list_make2((char *) stays_sql(references), references_only_old_sql(references));
	List *assignments = NIL;

	/* Checks the caller's right to read the values, which the owner has fetched. */
	(void) bloom_run(table,
					 psprintf("SELECT %s FROM %s WHERE false",
							  bloom_column_list("", references->to_columns),
							  references->to->rd_rel->relispartition
								  ? table->name
								  : bloom_relation_name(references->to)),
					 (BloomRun){0});

	/* A period is the referencing row's own, and only has to lie within the kept row's.
	 */
	for (int i = 0; i < references->key->ncolumns - references->key->has_period; i++)
	{
		Form_pg_attribute to = list_nth(references->to_columns, i);
		Form_pg_attribute from = list_nth(references->from_columns, i);
		char *value = psprintf("v.new%d", i + 1);
		char *stored = psprintf("(%s::%s)", value,
								format_type_extended(from->atttypid, from->atttypmod,
													 FORMAT_TYPE_TYPEMOD_GIVEN |
														 FORMAT_TYPE_FORCE_QUALIFY));

		assignments = lappend(assignments,
							  psprintf("%s = %s", bloom_column_sql("", from), value));

		/* A NULL, or a value that the column rounds, would not reference the kept row.
		 */
		conditions = lappend(conditions,
							 bloom_equals_sql(referenced_value_sql(value, to, from),
											  to->atttypid, references->key->equals[i],
											  stored, from->atttypid));
	}
	(void) bloom_run(table,
					 psprintf("UPDATE %s t SET %s FROM " REFERENCED_VALUES
							  " v WHERE %s",
							  constrained_rows_sql(references->from),
							  bloom_join_sql(assignments, ", "),
							  bloom_join_sql(conditions, " AND ")),
					 (BloomRun){0});
}

/* Points each reference to a surplus row at its kept row, or raises an error. */
void
bloom_move_references(BloomCleanup *cleanup)
{
	List *keys = bloom_foreign_keys_to(cleanup->table.members);
	bool has_updated = false;
	ListCell *cell;

	foreach(cell, keys)
	{
		References references = open_references(cleanup, lfirst(cell));

		/* The caller needs no right on a table that has nothing to move. */
		if (count_references(&references) > 0)
		{
			update_references(&references);
			has_updated = true;

			/* The table may reference itself, or a trigger may keep totals in it. */
			bloom_follow_updates(cleanup);
		}
		close_references(&references);
	}
	if (has_updated)
		refuse_references(cleanup, keys, true);
}
