/*
 * table_key.c
 *	  The key that a table function is given: columns, expressions or the whole row.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"

#include "dedup/clauses.h"
#include "dedup/dedup.h"

static bool
means_whole_row(ArrayType *names)
{
	return ArrayGetNItems(ARR_NDIM(names), ARR_DIMS(names)) == 1 &&
		   !ARR_HASNULL(names) &&
		   strcmp(text_to_cstring((text *) ARR_DATA_PTR(names)), "*") == 0;
}

BloomKeyArguments
bloom_key_arguments(FunctionCallInfo fcinfo, int columns_argno, int sql_argno,
					int nulls_argno)
{
	BloomKeyArguments arguments = {.sql = bloom_text_argument(fcinfo, sql_argno),
								   .nulls_distinct = true};

	bloom_require_argument(fcinfo, columns_argno, "key_columns");
	if (!means_whole_row(PG_GETARG_ARRAYTYPE_P(columns_argno)))
		arguments.columns = PG_GETARG_ARRAYTYPE_P(columns_argno);
	if (arguments.columns && arguments.sql)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("key_columns and key_sql cannot both be given"));
	if (bloom_has_argument(fcinfo, nulls_argno, "nulls_distinct"))
		arguments.nulls_distinct = PG_GETARG_BOOL(nulls_argno);
	return arguments;
}

static void
add_field(BloomTable *table, Node *expression)
{
	BloomField *field = palloc(sizeof(BloomField));

	field->expression = expression;
	field->sql = bloom_expression_sql(table->relation, expression);
	table->key = lappend(table->key, field);
}

static Node *
column_as_text(Form_pg_attribute column)
{
	CollateExpr *bytewise = makeNode(CollateExpr);

	bytewise->arg = (Expr *) coerce_to_target_type(
		NULL, bloom_column_value(column), column->atttypid, TEXTOID, -1,
		COERCION_EXPLICIT, COERCE_EXPLICIT_CAST, -1);
	bytewise->collOid = C_COLLATION_OID;
	bytewise->location = -1;
	return (Node *) bytewise;
}

static void
add_whole_row(BloomTable *table, List *columns)
{
	ListCell *cell;

	table->nulls_distinct = false;
	foreach(cell, columns)
	{
		Form_pg_attribute column = lfirst(cell);
		bool is_sortable = bloom_is_sortable(column->atttypid);

		add_field(table,
				  is_sortable ? bloom_column_value(column) : column_as_text(column));
		table->compares_text |= !is_sortable;
	}
}

/* The last argument has the columns that "*" stands for. */
void
bloom_set_key(BloomTable *table, const BloomKeyArguments *arguments, List *whole_row)
{
	ListCell *cell;

	table->nulls_distinct = arguments->nulls_distinct;
	if (arguments->sql)
	{
		foreach(cell,
				bloom_parse_key(bloom_table_scope(table->relation), arguments->sql))
			add_field(table, lfirst(cell));
	}
	else if (arguments->columns)
	{
		foreach(cell, bloom_require_columns(table->relation, arguments->columns,
											"key_columns"))
		{
			bloom_require_sortable(lfirst(cell));
			add_field(table, bloom_column_value(lfirst(cell)));
		}
	}
	else
		add_whole_row(table, whole_row);

	if (table->key == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("key_columns must name at least one column"));
}

/* The fields as a list in SQL. */
char *
bloom_key_sql(const BloomTable *table)
{
	List *fields = NIL;
	ListCell *cell;

	foreach(cell, table->key)
		fields = lappend(fields, ((BloomField *) lfirst(cell))->sql);
	return bloom_join_sql(fields, ", ");
}
