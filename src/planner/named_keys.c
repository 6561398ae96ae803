/*
 * named_keys.c
 *	  Scans for keys that the statement names, as in WHERE id = $1.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "executor/index_scan.h"
#include "executor/table_access.h"
#include "planner/index_match.h"
#include "planner/named_keys.h"
#include "planner/node_paths.h"

/* A scan's condition that a field equals a value, or an element of that. */
typedef struct Named
{
	Node *condition;
	Node *field;
	Node *value;
	Oid operator; /* the field is on its left */
	Oid collation;
} Named;

static bool
is_array(const Named *named)
{
	return IsA(named->condition, ScalarArrayOpExpr);
}

static List *
add_named(List *all, Named named)
{
	if (!OidIsValid(named.operator) || contain_var_clause(named.value) ||
		!op_strict(named.operator))
		return all;
	return lappend(all, memcpy(palloc(sizeof(Named)), &named, sizeof(Named)));
}

/* Whether an operator is an = is left to the indexes. */
static List *
find_named(const RelOptInfo *table)
{
	List *all = NIL;
	ListCell *cell;

	foreach(cell, table->baserestrictinfo)
	{
		Node *clause = (Node *) lfirst_node(RestrictInfo, cell)->clause;
		OpExpr *one = (OpExpr *) clause;
		ScalarArrayOpExpr *any = (ScalarArrayOpExpr *) clause;

		if (IsA(clause, OpExpr) && list_length(one->args) == 2)
		{
			all =
				add_named(all, (Named){clause, linitial(one->args), lsecond(one->args),
									   one->opno, one->inputcollid});
			all =
				add_named(all, (Named){clause, lsecond(one->args), linitial(one->args),
									   get_commutator(one->opno), one->inputcollid});
		}
		else if (IsA(clause, ScalarArrayOpExpr) && any->useOr)
			all =
				add_named(all, (Named){clause, linitial(any->args), lsecond(any->args),
									   any->opno, any->inputcollid});
	}
	return all;
}

/* Some of those, as the lists that others take. */
typedef struct NamedKey
{
	List *conditions;
	List *fields;
	List *values;
	List *equalities;
	int array; /* the field whose value is an array, or -1 */
} NamedKey;

static void
add_field(NamedKey *key, const Named *named)
{
	Oid type = exprType(named->value);

	if (is_array(named))
	{
		key->array = list_length(key->fields);
		type = get_base_element_type(type);
	}
	key->conditions = lappend(key->conditions, named->condition);
	key->fields = lappend(key->fields, named->field);
	key->values = lappend(key->values, named->value);
	key->equalities = lappend(key->equalities,
							  bloom_equality(named->operator, named->collation, type));
}

static List *
tested_by_btree(const NamedKey *key, List *access)
{
	List *conditions = NIL;
	ListCell *cell;

	foreach(cell, (List *) list_nth(access, BLOOM_ACCESS_LOOKUP))
		conditions = lappend(
			conditions, list_nth(key->conditions,
								 (int) list_nth_oid(lfirst(cell), BLOOM_LOOKUP_FIELD)));
	return conditions;
}

/* A BloomIndexScan in place of the scan, or NULL. */
Path *
bloom_scan_for_named_keys(const BloomSite *site, Path *scan, BloomIndexUse *use)
{
	List *named = find_named(scan->parent);
	NamedKey all = {0};
	NamedKey key = {.array = -1};
	CustomPath *path;
	List *access;
	ListCell *cell;

	foreach(cell, named)
		add_field(&all, lfirst(cell));
	access = bloom_match_indexes(scan->parent, all.fields, all.equalities, use->param,
								 false);
	if (access == NIL)
		return NULL;

	/* The values of other conditions are not to be evaluated ahead of the rows. */
	foreach(cell, (List *) list_nth(access, BLOOM_ACCESS_FIELDS))
	{
		if (key.array >= 0 && is_array(list_nth(named, lfirst_int(cell))))
			return NULL;
		add_field(&key, list_nth(named, lfirst_int(cell)));
	}
	access =
		bloom_plan_access(site, &scan, key.fields, key.equalities, key.conditions, use);
	if (access == NIL)
		return NULL;

	path = (CustomPath *) bloom_scan_node_path(
		scan, &bloom_index_scan_methods, list_make2(makeInteger(key.array), access),
		list_make2(key.values, tested_by_btree(&key, access)));
	path->flags |= CUSTOMPATH_SUPPORT_BACKWARD_SCAN;
	return &path->path;
}
