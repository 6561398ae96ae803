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

/* The columns and expressions that the index is unique on. */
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
						 number > 0 ? bloom_column_value(bloom_column_at(table, number))
									: list_nth(expressions, used++));
	}
	return fields;
}

static char *
index_fields_sql(Relation table, Relation index)
{
	List *fields = NIL;
	ListCell *cell;

	foreach(cell, index_fields(table, index))
		fields = lappend(fields, bloom_expression_sql(table, lfirst(cell)));
	return bloom_join_sql(fields, ", ");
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
	FIT_OTHER_RULES, /* has the key's fields, so ON CONFLICT would go by it too */
} Fit;

static Fit
fit_of(const BloomTable *table, List *key, Relation index)
{
	List *fields = NIL;
	ListCell *own;
	ListCell *theirs;

	if (!index->rd_index->indisunique || !index->rd_index->indisvalid ||
		RelationGetIndexPredicate(index) != NIL)
		return FIT_OTHER_KEY;
	foreach(theirs, index_fields(table->relation, index))
		fields = lappend(fields, bloom_without_relabeling(lfirst(theirs)));
	if (list_difference(fields, key) != NIL || list_difference(key, fields) != NIL)
		return FIT_OTHER_KEY;

	if (!index->rd_index->indimmediate || index->rd_rel->relam != BTREE_AM_OID)
		return FIT_OTHER_RULES;
	foreach(own, key)
	{
		foreach(theirs, fields)
		{
			if (equal(lfirst(own), lfirst(theirs)) &&
				!compares_alike(table, list_nth(table->key, foreach_current_index(own)),
								index, foreach_current_index(theirs)))
				return FIT_OTHER_RULES;
		}
	}
	return FIT_EXACT;
}

/* What to write after ON CONFLICT to skip just the keys that the table has, or NULL. */
char *
bloom_conflict_target(const BloomTable *table)
{
	Relation relation = table->relation;
	Oid relid = RelationGetRelid(relation);
	List *key = NIL;
	char *target = NULL;
	ListCell *cell;

	/*
	 * No index covers inheritance children.  ON CONFLICT does not go with rules, and
	 * would make new rows pass the policies for reading too.
	 */
	if (relation->rd_rules != NULL ||
		check_enable_rls(relid, InvalidOid, true) == RLS_ENABLED ||
		(relation->rd_rel->relkind == RELKIND_RELATION &&
		 find_inheritance_children(relid, NoLock) != NIL))
		return NULL;

	foreach(cell, table->key)
		key = lappend(key, simplified(((BloomField *) lfirst(cell))->expression));
	foreach(cell, RelationGetIndexList(relation))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);
		Fit fit = fit_of(table, key, index);

		if (fit == FIT_EXACT)
			target = index_fields_sql(relation, index);
		index_close(index, AccessShareLock);
		if (fit == FIT_OTHER_RULES)
			return NULL;
	}
	return target;
}

static bool
has_before_trigger(Oid relid)
{
	Relation table = table_open(relid, NoLock);
	bool has_one = table->trigdesc && table->trigdesc->trig_insert_before_row;

	table_close(table, NoLock);
	return has_one;
}

/* A row that ON CONFLICT skips has run BEFORE triggers, and taken numbers from
 * sequences. */
static bool
skipped_rows_have_effects(const BloomLoad *load)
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
	return false;
}

/*
 * Whether the load can be one INSERT from its source.  If that meets a bad row, the
 * source is read again, and so must be an ordinary table.
 */
bool
bloom_may_insert_directly(const BloomLoad *load)
{
	ListCell *given;
	ListCell *column;

	if (load->conflict_target == NULL || load->order_by != NULL ||
		load->source->rd_rel->relkind != RELKIND_RELATION ||
		load->source->rd_rel->relhassubclass)
		return false;
	forboth(given, load->given, column, load->filled)
	{
		if (!bloom_insert_converts(lfirst(given), lfirst(column)))
			return false;
	}
	return !skipped_rows_have_effects(load);
}
