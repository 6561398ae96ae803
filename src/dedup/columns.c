/*
 * columns.c
 *	  From the names that the table functions are given to columns.
 *
 * The columns returned are copies, since taking a lock may rebuild a
 * relation's description.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/formatting.h"
#include "utils/typcache.h"

#include "dedup/dedup.h"

Form_pg_attribute
bloom_column_at(Relation relation, AttrNumber number)
{
	Form_pg_attribute copy = palloc0(sizeof(*copy));

	Assert(number >= 1 && number <= RelationGetNumberOfAttributes(relation));
	return memcpy(copy, TupleDescAttr(RelationGetDescr(relation), number - 1),
				  ATTRIBUTE_FIXED_PART_SIZE);
}

/* The column as an expression on its table. */
Node *
bloom_column_value(Form_pg_attribute column)
{
	return (Node *) makeVar(1, column->attnum, column->atttypid, column->atttypmod,
							column->attcollation, 0);
}

/* All the columns that SELECT * gives. */
List *
bloom_columns(Relation relation)
{
	List *columns = NIL;

	for (int i = 0; i < RelationGetNumberOfAttributes(relation); i++)
	{
		if (!TupleDescAttr(RelationGetDescr(relation), i)->attisdropped)
			columns = lappend(columns, bloom_column_at(relation, (AttrNumber) (i + 1)));
	}
	return columns;
}

/* Whether the column is in a list of columns of the same relation. */
bool
bloom_has_column(List *columns, Form_pg_attribute column)
{
	ListCell *cell;

	foreach(cell, columns)
	{
		Form_pg_attribute other = lfirst(cell);

		Assert(other->attrelid == column->attrelid);
		if (other->attnum == column->attnum)
			return true;
	}
	return false;
}

static bool
same_name(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

static bool
same_but_for_case(const char *a, const char *b)
{
	char *lower_a = str_tolower(a, strlen(a), DEFAULT_COLLATION_OID);
	char *lower_b = str_tolower(b, strlen(b), DEFAULT_COLLATION_OID);

	/* ASCII's rules count too: a Turkish locale does not lower ID to id. */
	bool same = same_name(lower_a, lower_b) || pg_strcasecmp(a, b) == 0;

	pfree(lower_a);
	pfree(lower_b);
	return same;
}

static Form_pg_attribute
only_match(Relation relation, const char *name,
		   bool (*matches)(const char *, const char *))
{
	Form_pg_attribute found = NULL;

	for (int i = 0; i < RelationGetNumberOfAttributes(relation); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(relation), i);

		if (column->attisdropped || !matches(NameStr(column->attname), name))
			continue;
		if (found)
			ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
					errmsg("column name \"%s\" is ambiguous in relation \"%s\"", name,
						   RelationGetRelationName(relation)),
					errdetail("It differs only in case from both \"%s\" and \"%s\".",
							  NameStr(found->attname), NameStr(column->attname)));
		found = bloom_column_at(relation, column->attnum);
	}
	return found;
}

/* The column of that name, or else the one whose name differs only in case, or NULL. */
Form_pg_attribute
bloom_find_column(Relation relation, const char *name)
{
	Form_pg_attribute exact = only_match(relation, name, same_name);

	return exact ? exact : only_match(relation, name, same_but_for_case);
}

Form_pg_attribute
bloom_require_column(Relation relation, const char *name)
{
	Form_pg_attribute column = bloom_find_column(relation, name);

	if (column == NULL)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("column \"%s\" of relation \"%s\" does not exist", name,
				   RelationGetRelationName(relation)),
			strpbrk(name, ",\" ")
				? errhint(
					  "Give each name as it is, without SQL quotes: ARRAY['a', 'b'].")
				: 0);
	return column;
}

/* The columns that an argument of type text[] names. */
List *
bloom_require_columns(Relation relation, ArrayType *names, const char *argument)
{
	List *columns = NIL;
	Datum *elements;
	int count;

	if (array_contains_nulls(names))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("%s must not contain nulls", argument));
	deconstruct_array(names, TEXTOID, -1, false, TYPALIGN_INT, &elements, NULL, &count);

	for (int i = 0; i < count; i++)
	{
		Form_pg_attribute column =
			bloom_require_column(relation, TextDatumGetCString(elements[i]));

		if (bloom_has_column(columns, column))
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
					errmsg("column \"%s\" appears twice in %s",
						   NameStr(column->attname), argument));
		columns = lappend(columns, column);
	}
	return columns;
}

bool
bloom_is_sortable(Oid type)
{
	return OidIsValid(lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr);
}

void
bloom_require_sortable(Form_pg_attribute column)
{
	if (!bloom_is_sortable(column->atttypid))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("values of column \"%s\" cannot be compared",
					   NameStr(column->attname)),
				errdetail("Type %s has no default btree operator class.",
						  format_type_be(column->atttypid)));
}
