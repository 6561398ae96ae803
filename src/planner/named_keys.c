/*
 * named_keys.c
 *	  Scans for keys that the statement names, as in WHERE id = $1.
 */
#include "postgres.h"

#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "executor/index_scan.h"
#include "executor/table_access.h"
#include "planner/index_match.h"
#include "planner/named_keys.h"
#include "planner/node_paths.h"
#include "planner/planning.h"

/* What a scan's conditions say: each field equals its value, or an element of that. */
typedef struct NamedKey
{
	List *fields;
	List *equalities;
	List *values;
	List *are_arrays; /* of integers */
} NamedKey;

static void
add_field(NamedKey *key, Node *field, Oid operator, Oid collation, Node *value,
		  bool is_array)
{
	if (!OidIsValid(operator) || contain_var_clause(value) || !op_strict(operator))
		return;
	key->fields = lappend(key->fields, field);
	key->equalities = lappend(key->equalities, bloom_equality(operator, collation));
	key->values = lappend(key->values, value);
	key->are_arrays = lappend_int(key->are_arrays, is_array);
}

/* Whether an operator is an = is left to the indexes. */
static NamedKey
find_named_key(const RelOptInfo *table)
{
	NamedKey key = {0};
	ListCell *cell;

	foreach(cell, table->baserestrictinfo)
	{
		Node *clause = (Node *) lfirst_node(RestrictInfo, cell)->clause;
		OpExpr *one = (OpExpr *) clause;
		ScalarArrayOpExpr *any = (ScalarArrayOpExpr *) clause;

		if (IsA(clause, OpExpr) && list_length(one->args) == 2)
		{
			add_field(&key, linitial(one->args), one->opno, one->inputcollid,
					  lsecond(one->args), false);
			add_field(&key, lsecond(one->args), get_commutator(one->opno),
					  one->inputcollid, linitial(one->args), false);
		}
		else if (IsA(clause, ScalarArrayOpExpr) && any->useOr)
			add_field(&key, linitial(any->args), any->opno, any->inputcollid,
					  lsecond(any->args), true);
	}
	return key;
}

/* Keeps the fields with these numbers, in that order.  Only the first array can stay.
 */
static NamedKey
select_fields(const NamedKey *key, List *numbers)
{
	NamedKey selected = {0};
	ListCell *cell;

	foreach(cell, numbers)
	{
		int i = lfirst_int(cell);
		BloomEquality *equality = list_nth(key->equalities, i);
		bool is_array = list_nth_int(key->are_arrays, i);

		if (!is_array || !list_member_int(selected.are_arrays, true))
			add_field(&selected, list_nth(key->fields, i), equality->operator,
					  equality->collation, list_nth(key->values, i), is_array);
	}
	return selected;
}

/* A BloomIndexScan in place of the scan, or NULL. */
Path *
bloom_scan_for_named_keys(const BloomSite *site, Path *scan, BloomIndexUse *use)
{
	NamedKey key = find_named_key(scan->parent);
	List *access = bloom_match_indexes(scan->parent, key.fields, key.equalities,
									   use->param, false);
	int array = -1;
	CustomPath *path;
	ListCell *cell;

	if (access == NIL)
		return NULL;

	/* The values of other conditions are not to be evaluated ahead of the rows. */
	key = select_fields(&key, list_nth(access, BLOOM_ACCESS_FIELDS));
	access = bloom_plan_access(site, &scan, key.fields, key.equalities, use);
	if (access == NIL)
		return NULL;

	foreach(cell, key.are_arrays)
		array = lfirst_int(cell) ? foreach_current_index(cell) : array;
	path = (CustomPath *) bloom_scan_node_path(
		scan, &bloom_index_scan_methods,
		list_make2(list_make2_int(array, bloom_always()), access), key.values);
	path->flags |= CUSTOMPATH_SUPPORT_BACKWARD_SCAN;
	return &path->path;
}
