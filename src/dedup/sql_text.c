/*
 * sql_text.c
 *	  Pieces of SQL that mean the same under any search_path.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "dedup/dedup.h"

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

/* alias.a, alias.b */
char *
bloom_column_list(const char *alias, List *columns)
{
	StringInfoData list;
	ListCell *cell;

	initStringInfo(&list);
	foreach(cell, columns)
		appendStringInfo(&list, "%s%s", list.len > 0 ? ", " : "",
						 bloom_column_sql(alias, lfirst(cell)));
	return list.data;
}

/* Plain IS NULL would also be true of a composite value whose fields are all NULL. */
char *
bloom_is_null_sql(const char *value)
{
	return psprintf("%s IS NOT DISTINCT FROM NULL", value);
}

/* A domain or a typmod would break the cast to anyenum or anyarray. */
static const char *
operand_sql(const char *value, Form_pg_attribute column, Oid declared_type)
{
	Oid base_type = getBaseType(column->atttypid);

	if (!IsPolymorphicType(declared_type) ||
		(base_type == column->atttypid && column->atttypmod < 0))
		return value;
	return psprintf(
		"%s::%s", value,
		format_type_extended(base_type, -1,
							 FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY));
}

/* Compares two values, each of its column's type, with just that operator. */
char *
bloom_equals_sql(const char *left, Form_pg_attribute left_column, Oid equals,
				 const char *right, Form_pg_attribute right_column)
{
	StringInfoData sql;
	Oid left_type;
	Oid right_type;

	op_input_types(equals, &left_type, &right_type);
	initStringInfo(&sql);
	generate_operator_clause(
		&sql, operand_sql(left, left_column, left_type), left_column->atttypid, equals,
		operand_sql(right, right_column, right_type), right_column->atttypid);
	return sql.data;
}
