/*
 * foreign_keys.c
 *	  The foreign keys that reference a table, as the catalog has them.
 *
 * The caller's lock on the table keeps new ones from being added.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_constraint.h"
#include "nodes/parsenodes.h"
#include "utils/fmgroids.h"
#include "utils/syscache.h"

#include "compat.h"
#include "dedup/foreign_keys.h"

#define constraint_form(row) ((Form_pg_constraint) GETSTRUCT((HeapTuple) (row)))

/* Copies of the pg_constraint rows of foreign keys from or to the members. */
static List *
constraints_touching(List *members)
{
	Relation catalog = table_open(ConstraintRelationId, AccessShareLock);
	List *rows = NIL;
	ScanKeyData is_foreign_key;
	SysScanDesc scan;
	HeapTuple row;

	/* No index covers confrelid. */
	ScanKeyInit(&is_foreign_key, Anum_pg_constraint_contype, BTEqualStrategyNumber,
				F_CHAREQ, CharGetDatum(CONSTRAINT_FOREIGN));
	scan = systable_beginscan(catalog, InvalidOid, false, NULL, 1, &is_foreign_key);
	while (HeapTupleIsValid(row = systable_getnext(scan)))
	{
		if (list_member_oid(members, constraint_form(row)->confrelid) ||
			list_member_oid(members, constraint_form(row)->conrelid))
			rows = lappend(rows, heap_copytuple(row));
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return rows;
}

/*
 * Each partition, on either side, has its own copy of a constraint.  Returns the
 * constraint that was declared, or InvalidOid if a constraint above this one
 * references a member too, and so covers its rows.
 */
static Oid
declared_unless_covered(Form_pg_constraint constraint, List *members)
{
	Oid declared = constraint->oid;
	Oid parent = constraint->conparentid;

	while (OidIsValid(parent))
	{
		HeapTuple row = SearchSysCache1(CONSTROID, ObjectIdGetDatum(parent));
		bool covers;

		if (!HeapTupleIsValid(row))
			elog(ERROR, "cache lookup failed for constraint %u", parent);
		covers = list_member_oid(members, constraint_form(row)->confrelid);
		declared = parent;
		parent = constraint_form(row)->conparentid;
		ReleaseSysCache(row);
		if (covers)
			return InvalidOid;
	}
	return declared;
}

static int
compare_constraints(const ListCell *a, const ListCell *b)
{
	Oid first = ((const BloomForeignKey *) lfirst(a))->constraint;
	Oid second = ((const BloomForeignKey *) lfirst(b))->constraint;

	return (first > second) - (first < second);
}

/* The BloomForeignKeys that reference any member, oldest first. */
List *
bloom_foreign_keys_to(List *members)
{
	List *rows = constraints_touching(members);
	List *keys = NIL;
	ListCell *cell;

	foreach(cell, rows)
	{
		Form_pg_constraint constraint = constraint_form(lfirst(cell));
		BloomForeignKey *key;
		Oid declared;

		if (!list_member_oid(members, constraint->confrelid))
			continue;
		declared = declared_unless_covered(constraint, members);
		if (!OidIsValid(declared))
			continue;

		key = palloc(sizeof(BloomForeignKey));
		key->constraint = declared;
		key->referencing = constraint->conrelid;
		key->referenced = constraint->confrelid;
		key->on_delete = constraint->confdeltype;
		key->has_period = BLOOM_HAS_PERIOD(constraint);
		DeconstructFkConstraintRow(lfirst(cell), &key->ncolumns,
								   key->referencing_columns, key->referenced_columns,
								   key->equals, NULL, NULL, NULL, NULL);
		keys = lappend(keys, key);
	}
	list_sort(keys, compare_constraints);
	return keys;
}

/*
 * Whether deleting rows of the members might, by way of foreign keys, delete
 * more of them.  That takes a reference to them, and a cascade that ends in them.
 */
bool
bloom_cascade_may_return(List *members)
{
	List *rows = constraints_touching(members);
	bool leaves = false;
	bool returns = false;
	ListCell *cell;

	foreach(cell, rows)
	{
		Form_pg_constraint constraint = constraint_form(lfirst(cell));

		leaves |= list_member_oid(members, constraint->confrelid);
		returns |= list_member_oid(members, constraint->conrelid) &&
				   constraint->confdeltype == FKCONSTR_ACTION_CASCADE;
	}
	return leaves && returns;
}
