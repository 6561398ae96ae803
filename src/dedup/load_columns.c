/*
 * load_columns.c
 *	  Which column of a load's source fills which column of its target.
 *
 * A source column with nowhere to go is an error.  To skip it would lose its
 * values for good, since a second run finds their keys already loaded.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteHandler.h"

#include "dedup/load.h"

#define column_name(column) NameStr((column)->attname)

/* The target's column for a source column, unless another has exactly its name. */
static Form_pg_attribute
find_destination(Relation target, Form_pg_attribute given, List *givens)
{
	Form_pg_attribute column = bloom_find_column(target, column_name(given));
	ListCell *cell;

	if (column == NULL || strcmp(column_name(column), column_name(given)) == 0)
		return column;
	foreach(cell, givens)
	{
		if (strcmp(column_name(column),
				   column_name((Form_pg_attribute) lfirst(cell))) == 0)
			return NULL;
	}
	return column;
}

/* For each of the target's column numbers, the source column that fills it, or NULL. */
static Form_pg_attribute *
match_columns(Relation target, Relation source, List *ignored)
{
	Form_pg_attribute *filled_by = palloc0((RelationGetNumberOfAttributes(target) + 1) *
										   sizeof(Form_pg_attribute));
	List *givens = bloom_columns(source);
	ListCell *cell;

	foreach(cell, givens)
	{
		if (bloom_has_column(ignored, lfirst(cell)))
			givens = foreach_delete_current(givens, cell);
	}

	foreach(cell, givens)
	{
		Form_pg_attribute given = lfirst(cell);
		Form_pg_attribute column = find_destination(target, given, givens);

		if (column == NULL)
			ereport(
				ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("source column \"%s\" does not exist in target \"%s\"",
					   column_name(given), RelationGetRelationName(target)),
				errhint(
					"Rename the column, or name it in ignore_columns to leave it out."));
		if (filled_by[column->attnum] != NULL)
			ereport(
				ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
				errmsg(
					"source columns \"%s\" and \"%s\" both match column \"%s\" of the target",
					column_name(filled_by[column->attnum]), column_name(given),
					column_name(column)),
				errhint("Name one of them in ignore_columns."));
		filled_by[column->attnum] = given;
	}
	return filled_by;
}

static void
report_unfilled_key(Form_pg_attribute column, Relation source, List *ignored)
{
	Form_pg_attribute given = bloom_find_column(source, column_name(column));

	if (given != NULL && bloom_has_column(ignored, given))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("key column \"%s\" cannot be in ignore_columns",
					   column_name(given)));
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("key column \"%s\" does not exist in source \"%s\"",
				   column_name(column), RelationGetRelationName(source)));
}

typedef struct KeyColumns
{
	const BloomLoad *load;
	List *ignored;
	Bitmapset *used; /* positions among the filled columns */
} KeyColumns;

static char *
generation_sql(Relation table, const char *name)
{
	return bloom_expression_sql(
		table, build_column_default(table, bloom_require_column(table, name)->attnum));
}

/* How the target computes a column, which a partition may do in its own way. */
static Node *
generation_expression(Relation target, Form_pg_attribute column)
{
	const char *name = column_name(column);
	ListCell *cell;

	foreach(cell,
			target->rd_rel->relkind == RELKIND_PARTITIONED_TABLE
				? find_all_inheritors(RelationGetRelid(target), AccessShareLock, NULL)
				: NIL)
	{
		Relation partition = table_open(lfirst_oid(cell), NoLock);

		if (!bloom_require_column(partition, name)->attgenerated ||
			strcmp(generation_sql(partition, name), generation_sql(target, name)) != 0)
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg(
					"key column \"%s\" is generated in another way in partition \"%s\"",
					name, RelationGetRelationName(partition)));
		table_close(partition, NoLock);
	}
	return build_column_default(target, column->attnum);
}

/* Rewrites an expression on the target to one on a row of the filled columns. */
static Node *
on_filled_columns(Node *node, KeyColumns *key)
{
	Relation target = key->load->target.relation;
	Form_pg_attribute column;
	Var *value;
	ListCell *cell;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, on_filled_columns, key);

	value = copyObject((Var *) node);
	if (value->varattno <= 0)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("the key of a load cannot use a system column or the whole row"));

	/* The source's own value need not be the one that the target computes. */
	column = bloom_column_at(target, value->varattno);
	if (column->attgenerated)
		return on_filled_columns(generation_expression(target, column), key);

	foreach(cell, key->load->filled)
	{
		if (((Form_pg_attribute) lfirst(cell))->attnum != column->attnum)
			continue;
		key->used = bms_add_member(key->used, foreach_current_index(cell));
		value->varattno = (AttrNumber) (foreach_current_index(cell) + 1);
		return (Node *) value;
	}
	report_unfilled_key(column, key->load->source, key->ignored);
	return NULL;
}

/* A key must be stored as it is given.  For another column, new values may be meant. */
static void
check_identity_columns(const BloomLoad *load, const Bitmapset *in_key)
{
	ListCell *cell;

	foreach(cell, load->filled)
	{
		Form_pg_attribute column = lfirst(cell);

		if (column->attidentity == ATTRIBUTE_IDENTITY_ALWAYS &&
			!bms_is_member(foreach_current_index(cell), in_key))
			ereport(
				ERROR, errcode(ERRCODE_GENERATED_ALWAYS),
				errmsg("cannot copy into identity column \"%s\"", column_name(column)),
				errdetail(
					"The target defines it as GENERATED ALWAYS, and it is not in the key."),
				errhint(
					"Name it in ignore_columns to get new values, or make it GENERATED BY DEFAULT."));
	}
}

/* Pairs the columns by name, apart from the ignored ones of the source, and sets the
 * key. */
void
bloom_match_columns(BloomLoad *load, const BloomKeyArguments *key, List *ignored)
{
	Relation target = load->target.relation;
	Form_pg_attribute *filled_by = match_columns(target, load->source, ignored);
	KeyColumns key_columns = {load, ignored};
	ListCell *cell;

	foreach(cell, bloom_columns(target))
	{
		Form_pg_attribute column = lfirst(cell);

		if (filled_by[column->attnum] != NULL && !column->attgenerated)
		{
			load->given = lappend(load->given, filled_by[column->attnum]);
			load->filled = lappend(load->filled, column);
		}
	}

	bloom_set_key(&load->target, key, load->filled);
	foreach(cell, load->target.key)
		load->key_of_row = lappend(
			load->key_of_row,
			on_filled_columns(((BloomField *) lfirst(cell))->expression, &key_columns));
	if (key_columns.used == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the key does not depend on any column of source \"%s\"",
					   RelationGetRelationName(load->source)));
	check_identity_columns(load, key_columns.used);
}
