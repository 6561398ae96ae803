/*
 * index_match.c
 *	  Which of a table's indexes can answer for a key.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "optimizer/paths.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "executor/table_access.h"
#include "index/access_method.h"
#include "key/comparison.h"
#include "key/own_hash_kind.h"
#include "planner/index_match.h"

/*
 * Whether a table of the query, or of a subquery in its FROM, has a bloom_filter index.
 */
bool
bloom_query_has_index(PlannerInfo *root)
{
	ListCell *cell;

	for (int i = 1; i < root->simple_rel_array_size; i++)
	{
		RelOptInfo *rel = root->simple_rel_array[i];

		if (rel && rel->subroot && bloom_query_has_index(rel->subroot))
			return true;
		foreach(cell, rel ? rel->indexlist : NIL)
		{
			if (bloom_is_filter_index_info(lfirst(cell)))
				return true;
		}
	}
	return false;
}

BloomEquality *
bloom_equality(Oid operator, Oid collation, Oid value_type)
{
	BloomEquality *equality = palloc(sizeof(BloomEquality));

	*equality = (BloomEquality){operator, collation, value_type};
	return equality;
}

static bool
has_all_rows(const IndexOptInfo *index)
{
	return (index->indpred == NIL || index->predOK) && !index->hypothetical;
}

/* Whether the comparison calls equal just what the type's own = does in the index. */
static bool
is_own_equality(const BloomEquality *equality, Oid type, Oid collation)
{
	TypeCacheEntry *cache = lookup_type_cache(type, TYPECACHE_HASH_OPFAMILY);

	return OidIsValid(cache->hash_opf) &&
		   op_in_opfamily(equality->operator, cache->hash_opf) &&
		   OidIsValid(equality->collation) == OidIsValid(collation) &&
		   (equality->collation == collation ||
			!(bloom_collation_decides(equality->collation) ||
			  bloom_collation_decides(collation)));
}

/* How to hash the values for a column of a bloom_filter index, or NIL. */
static List *
hasher_for(IndexOptInfo *index, int column, const BloomEquality *equality)
{
	Oid type = getBaseType(get_atttype(index->indexoid, (AttrNumber) (column + 1)));
	Oid collation = index->indexcollations[column];
	Oid left;
	Oid right;

	if (!is_own_equality(equality, type, collation))
		return NIL;
	op_input_types(equality->operator, & left, &right);

	/*
	 * The = of records takes rows of any two types, which need not be laid out alike.
	 */
	if (get_typtype(right) == TYPTYPE_PSEUDO &&
		getBaseType(equality->value_type) != type)
		return NIL;
	if (left == right)
		return bloom_lasting_hasher(type, collation);
	return bloom_types_hash_alike(type, right, collation)
			   ? bloom_lasting_hasher(right, collation)
			   : NIL;
}

/* Finds a field for each column of the index, or returns false. */
static bool
match_filter_index(IndexOptInfo *index, List *fields, List *equalities, List **numbers,
				   List **hashers)
{
	*numbers = *hashers = NIL;
	for (int column = 0; column < index->nkeycolumns; column++)
	{
		List *hasher = NIL;
		int i = -1;

		while (hasher == NIL && ++i < list_length(fields))
		{
			if (match_index_to_operand(list_nth(fields, i), column, index))
				hasher = hasher_for(index, column, list_nth(equalities, i));
		}
		if (hasher == NIL)
			return false;
		*numbers = lappend_int(*numbers, i);
		*hashers = lappend(*hashers, hasher);
	}
	return true;
}

/* As BLOOM_ACCESS_LOOKUP has it for one column, or NIL. */
static List *
match_btree_column(IndexOptInfo *btree, int column, List *fields, List *equalities)
{
	for (int i = 0; i < list_length(fields); i++)
	{
		BloomEquality *equality = list_nth(equalities, i);
		int strategy;
		Oid left;
		Oid right;

		if (!match_index_to_operand(list_nth(fields, i), column, btree) ||
			equality->collation != btree->indexcollations[column] ||
			get_op_opfamily_strategy(equality->operator, btree->opfamily[column]) !=
				BTEqualStrategyNumber)
			continue;
		get_op_opfamily_properties(equality->operator, btree->opfamily[column], false,
								   &strategy, &left, &right);
		return list_make3_oid(i, get_opcode(equality->operator), right);
	}
	return NIL;
}

/* Finds the btree that starts with the most fields.  Returns its columns, or NIL. */
static List *
match_btree(RelOptInfo *table, List *fields, List *equalities, Oid *best)
{
	List *most = NIL;
	ListCell *cell;

	foreach(cell, table->indexlist)
	{
		IndexOptInfo *index = lfirst(cell);
		List *columns = NIL;
		List *column;

		if (index->relam != BTREE_AM_OID || !has_all_rows(index))
			continue;
		while (list_length(columns) < index->nkeycolumns &&
			   (column = match_btree_column(index, list_length(columns), fields,
											equalities)))
			columns = lappend(columns, column);
		if (list_length(columns) > list_length(most))
		{
			most = columns;
			*best = index->indexoid;
		}
	}
	return most;
}

/*
 * All but the last setting of an access (table_access.h) for a key with these fields,
 * or NIL if no bloom_filter index has only such fields.  The index with the most
 * columns wins.
 */
List *
bloom_match_indexes(RelOptInfo *table, List *fields, List *equalities, int param,
					bool may_look_up)
{
	List *indexes = NIL;
	List *best_numbers = NIL;
	List *best_hashers = NIL;
	List *lookup = NIL;
	Oid btree = InvalidOid;
	ListCell *cell;

	Assert(list_length(fields) == list_length(equalities));
	foreach(cell, table->indexlist)
	{
		IndexOptInfo *index = lfirst(cell);
		List *numbers;
		List *hashers;

		if (bloom_is_filter_index_info(index) && has_all_rows(index) &&
			index->nkeycolumns > list_length(best_numbers) &&
			match_filter_index(index, fields, equalities, &numbers, &hashers))
		{
			indexes = list_make1_oid(index->indexoid);
			best_numbers = numbers;
			best_hashers = hashers;
		}
	}
	if (indexes == NIL)
		return NIL;

	if (may_look_up && (lookup = match_btree(table, fields, equalities, &btree)))
		indexes = lappend_oid(indexes, btree);
	return list_make5(makeInteger(param), indexes, best_numbers, best_hashers, lookup);
}
