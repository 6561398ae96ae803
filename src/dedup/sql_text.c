/*
 * sql_text.c
 *	  Pieces of SQL that no search_path can turn into something else.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "dedup/statements.h"

char *
bloom_relation_name(Relation relation)
{
	return quote_qualified_identifier(
		get_namespace_name(RelationGetNamespace(relation)),
		RelationGetRelationName(relation));
}

/* The alias is empty or ends in a dot. */
char *
bloom_column_sql(const char *alias, Form_pg_attribute column)
{
	return psprintf("%s%s", alias, quote_identifier(NameStr(column->attname)));
}

char *
bloom_join_sql(List *pieces, const char *separator)
{
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	foreach(cell, pieces)
		appendStringInfo(&sql, "%s%s", sql.len > 0 ? separator : "",
						 (char *) lfirst(cell));
	return sql.data;
}

/* alias.a, alias.b */
char *
bloom_column_list(const char *alias, List *columns)
{
	List *names = NIL;
	ListCell *cell;

	foreach(cell, columns)
		names = lappend(names, bloom_column_sql(alias, lfirst(cell)));
	return bloom_join_sql(names, ", ");
}

/* Plain IS NULL would also be true of a composite value whose fields are all NULL. */
char *
bloom_is_null_sql(const char *value)
{
	return psprintf("%s IS NOT DISTINCT FROM NULL", value);
}

char *
bloom_is_not_null_sql(const char *value)
{
	return psprintf("%s IS DISTINCT FROM NULL", value);
}

/* An expression on the table, as SQL for the alias t. */
char *
bloom_expression_sql(Relation table, Node *expression)
{
	int level = NewGUCNestLevel();
	char *sql;

	/* In other styles, a constant may not be read back as the same value. */
	bloom_set_for_now("datestyle", "ISO");
	bloom_set_for_now("intervalstyle", "postgres");
	bloom_set_for_now("extra_float_digits", "3");
	sql = deparse_expression(
		expression, deparse_context_for("t", RelationGetRelid(table)), true, false);
	AtEOXact_GUC(true, level);
	return psprintf("(%s)", sql);
}

/* A domain or a typmod would break the cast to anyenum or anyarray. */
static const char *
operand_sql(const char *value, Oid type, Oid declared_type)
{
	if (!IsPolymorphicType(declared_type))
		return value;
	return psprintf(
		"%s::%s", value,
		format_type_extended(getBaseType(type), -1,
							 FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY));
}

/* Compares two values of those types with just that operator. */
char *
bloom_equals_sql(const char *left, Oid left_type, Oid equals, const char *right,
				 Oid right_type)
{
	StringInfoData sql;
	Oid left_input;
	Oid right_input;

	op_input_types(equals, &left_input, &right_input);
	initStringInfo(&sql);
	generate_operator_clause(&sql, operand_sql(left, left_type, left_input), left_type,
							 equals, operand_sql(right, right_type, right_input),
							 right_type);
	return sql.data;
}
