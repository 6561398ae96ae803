/*
 * unique_index.c
 *	  Whether a load can leave it to a unique index to skip known keys.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/typcache.h"

#include "compat.h"
#include "dedup/load.h"
#include "planner/expressions.h"

/* The form in which the server keeps the expressions of an index. */
static Node *
simplified(Node *expression)
{
	expression = eval_const_expressions(NULL, copyObject(expression));
	fix_opfuncids(expression);
	return bloom_without_relabeling(expression);
}

static List *
index_fields(Relation table, Relation index)
{
	List *expressions = RelationGetIndexExpressions(index);
	List *fields = NIL;
	int used = 0;

	for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); i++)
	{
		AttrNumber number = index->rd_index->indkey.values[i];

		fields = lappend(fields,
						 number > 0
							 ? bloom_column_value(bloom_column_at(table, number))
							 : bloom_without_relabeling(list_nth(expressions, used++)));
	}
	return fields;
}

static bool
collations_agree(Oid a, Oid b)
{
	return a == b ||
		   (OidIsValid(a) && OidIsValid(b) && get_collation_isdeterministic(a) &&
			get_collation_isdeterministic(b));
}

/* Whether the index's column takes the same values for equal as the field does. */
static bool
compares_alike(const BloomTable *table, const BloomField *field, Relation index,
			   int column)
{
	Node *value = field->expression;
	bool is_never_null =
		IsA(value, Var) && bloom_column_is_not_null(RelationGetDescr(table->relation),
													((Var *) value)->varattno);

	return op_in_opfamily(lookup_type_cache(exprType(value), TYPECACHE_EQ_OPR)->eq_opr,
						  index->rd_opfamily[column]) &&
		   collations_agree(exprCollation(value), index->rd_indcollation[column]) &&
		   (is_never_null ||
			table->nulls_distinct != index->rd_index->indnullsnotdistinct);
}

typedef enum Fit
{
	FIT_OTHER_KEY,
	FIT_EXACT,
	FIT_MISLEADING, /* ON CONFLICT would take it for an index on the key */
} Fit;

static Fit
fit_of(const BloomTable *table, List *key, Relation index)
{
	List *fields;
	ListCell *own;
	ListCell *theirs;

	if (!index->rd_index->indisunique || !index->rd_index->indisvalid ||
		RelationGetIndexPredicate(index) != NIL)
		return FIT_OTHER_KEY;
	fields = index_fields(table->relation, index);
	if (list_difference(fields, key) != NIL || list_difference(key, fields) != NIL)
		return FIT_OTHER_KEY;

	if (!index->rd_index->indimmediate || index->rd_rel->relam != BTREE_AM_OID)
		return FIT_MISLEADING;
	foreach(own, key)
	{
		foreach(theirs, fields)
		{
			if (equal(lfirst(own), lfirst(theirs)) &&
				!compares_alike(table, list_nth(table->key, foreach_current_index(own)),
								index, foreach_current_index(theirs)))
				return FIT_MISLEADING;
		}
	}
	return FIT_EXACT;
}

/* Whether ON CONFLICT on the key's fields skips just the keys that the table has. */
bool
bloom_has_unique_index(const BloomTable *table)
{
	Relation relation = table->relation;
	List *key = NIL;
	Fit fit = FIT_OTHER_KEY;
	ListCell *cell;

	/* No index covers inheritance children, and ON CONFLICT does not go with rules. */
	if (relation->rd_rules != NULL ||
		(relation->rd_rel->relkind == RELKIND_RELATION &&
		 find_inheritance_children(RelationGetRelid(relation), NoLock) != NIL))
		return false;

	foreach(cell, table->key)
		key = lappend(key, simplified(((BloomField *) lfirst(cell))->expression));
	foreach(cell, RelationGetIndexList(relation))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);

		fit = Max(fit, fit_of(table, key, index));
		index_close(index, AccessShareLock);
	}
	return fit == FIT_EXACT;
}

static bool
has_before_trigger(Oid relid)
{
	Relation table = table_open(relid, NoLock);
	bool has_one = table->trigdesc && table->trigdesc->trig_insert_before_row;

	table_close(table, NoLock);
	return has_one;
}

/*
 * Whether a row leaves a trace even if ON CONFLICT skips it.  By then it has passed the
 * table's policies and BEFORE triggers, and has taken numbers from its sequences.
 */
bool
bloom_skipping_shows(const BloomLoad *load)
{
	Relation target = load->target.relation;
	ListCell *cell;

	foreach(cell, find_all_inheritors(RelationGetRelid(target), AccessShareLock, NULL))
	{
		if (has_before_trigger(lfirst_oid(cell)))
			return true;
	}
	foreach(cell, bloom_columns(target))
	{
		Form_pg_attribute column = lfirst(cell);

		if (!bloom_has_column(load->filled, column) &&
			contain_volatile_functions(build_column_default(target, column->attnum)))
			return true;
	}
	return check_enable_rls(RelationGetRelid(target), InvalidOid, true) == RLS_ENABLED;
}
