/*
 * clauses.c
 *	  The arguments that are SQL: key_sql, order_by and only_where.
 *
 * Each is parsed on its own, as just its kind of clause.  The caller's text never goes
 * into a statement; what the server prints for the parsed expressions does.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_clause.h"
#include "parser/parse_collate.h"
#include "parser/parse_expr.h"
#include "parser/parse_oper.h"
#include "parser/parse_relation.h"
#include "parser/parser.h"
#include "rewrite/rewriteManip.h"
#include "storage/lockdefs.h"
#include "utils/builtins.h"

#include "dedup/clauses.h"

typedef struct Clause
{
	const char *argument;
	const char *prefix; /* makes a statement of it */
	const char *kind;
	const char *text;
	ParseState *scope;
	ErrorContextCallback callback;
} Clause;

/* The names that a clause on the table may use. */
ParseState *
bloom_table_scope(Relation table)
{
	ParseState *scope = make_parsestate(NULL);

	addNSItemToQuery(
		scope,
		addRangeTableEntryForRelation(scope, table, AccessShareLock, NULL, false, true),
		false, true, true);
	return scope;
}

/* The same for rows that are in no table. */
ParseState *
bloom_row_scope(const char *name, TupleDesc columns)
{
	ParseState *scope = make_parsestate(NULL);
	EphemeralNamedRelation rows = palloc0(sizeof(EphemeralNamedRelationData));

	rows->md.name = pstrdup(name);
	rows->md.enrtype = ENR_NAMED_TUPLESTORE;
	rows->md.tupdesc = columns;
	scope->p_queryEnv = create_queryEnv();
	register_ENR(scope->p_queryEnv, rows);
	addNSItemToQuery(
		scope,
		addRangeTableEntryForENR(scope, makeRangeVar(NULL, rows->md.name, -1), true),
		false, true, true);
	return scope;
}

/* Makes an error point into the argument. */
static void
locate_error(void *arg)
{
	const Clause *clause = arg;
	int position = geterrposition();

	if (position > 0)
	{
		errposition(0);
		internalerrposition(Max(position - (int) strlen(clause->prefix), 1));
		internalerrquery(clause->text);
	}
	errcontext("argument %s", clause->argument);
}

static void
report_other_sql(const Clause *clause)
{
	ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
			errmsg("%s must be %s, and nothing more", clause->argument, clause->kind));
}

/* Returns the statement that the clause makes.  Errors are the clause's until it ends.
 */
static SelectStmt *
begin_clause(Clause *clause)
{
	List *statements;

	clause->callback =
		(ErrorContextCallback){error_context_stack, locate_error, clause};
	error_context_stack = &clause->callback;
	clause->scope->p_sourcetext = psprintf("%s%s", clause->prefix, clause->text);
	statements = raw_parser(clause->scope->p_sourcetext, RAW_PARSE_DEFAULT);

	/* A statement has a length only if a semicolon ends it. */
	if (linitial_node(RawStmt, statements)->stmt_len != 0)
		report_other_sql(clause);
	return castNode(SelectStmt, linitial_node(RawStmt, statements)->stmt);
}

/* Takes the statement once the clause has been removed from it. */
static void
require_nothing_else(const Clause *clause, SelectStmt *rest)
{
	if (!equal(rest, makeNode(SelectStmt)))
		report_other_sql(clause);
}

static void
end_clause(Clause *clause)
{
	error_context_stack = clause->callback.previous;
}

static void
refuse(const Clause *clause, Node *expression, int sqlstate, const char *what)
{
	ereport(ERROR, errcode(sqlstate),
			errmsg("%s cannot have %s", clause->argument, what),
			parser_errposition(clause->scope, exprLocation(expression)));
}

/* An expression that gives one value for each row, and can be sorted by. */
static Node *
analyze_value(const Clause *clause, Node *raw)
{
	ParseState *scope = clause->scope;
	Node *value = transformExpr(scope, raw, EXPR_KIND_SELECT_TARGET);

	assign_expr_collations(scope, value);
	if (scope->p_hasAggs)
		refuse(clause, value, ERRCODE_GROUPING_ERROR, "an aggregate function");
	if (scope->p_hasWindowFuncs)
		refuse(clause, value, ERRCODE_WINDOWING_ERROR, "a window function");
	if (scope->p_hasTargetSRFs)
		refuse(clause, value, ERRCODE_FEATURE_NOT_SUPPORTED,
			   "a set-returning function");

	/* A column's number or its name in quotes would make all rows equal. */
	if (!contain_vars_of_level(value, 0) && !contain_volatile_functions(value))
		refuse(clause, value, ERRCODE_INVALID_PARAMETER_VALUE,
			   "an item that uses no column");
	get_sort_group_operators(exprType(value), true, true, false, NULL, NULL, NULL,
							 NULL);
	return value;
}

static bool
is_star(Node *raw)
{
	List *names = IsA(raw, ColumnRef)		? ((ColumnRef *) raw)->fields
				  : IsA(raw, A_Indirection) ? ((A_Indirection *) raw)->indirection
											: NIL;

	return names != NIL && IsA(llast(names), A_Star);
}

static List *
analyze_fields(const Clause *clause, Node *raw)
{
	List *fields = NIL;
	Node *field;
	ListCell *cell;

	/* A list may stand in parentheses.  As one row value, it would match its NULLs. */
	if (IsA(raw, RowExpr) && ((RowExpr *) raw)->row_format == COERCE_IMPLICIT_CAST)
	{
		foreach(cell, ((RowExpr *) raw)->args)
			fields = list_concat(fields, analyze_fields(clause, lfirst(cell)));
		return fields;
	}

	if (is_star(raw))
		report_other_sql(clause);
	field = analyze_value(clause, raw);
	if (checkExprHasSubLink(field))
		refuse(clause, field, ERRCODE_FEATURE_NOT_SUPPORTED, "a subquery");
	if (contain_volatile_functions(field))
		refuse(clause, field, ERRCODE_INVALID_PARAMETER_VALUE, "a volatile function");
	return list_make1(field);
}

/* Returns the expressions. */
List *
bloom_parse_key(ParseState *scope, const char *sql)
{
	Clause clause = {"key_sql", "SELECT ", "a list of expressions", sql, scope};
	SelectStmt *statement = begin_clause(&clause);
	List *items = statement->targetList;
	List *fields = NIL;
	ListCell *cell;

	statement->targetList = NIL;
	require_nothing_else(&clause, statement);
	foreach(cell, items)
	{
		/* Without its comma, the second of two columns would be a name for the first.
		 */
		if (lfirst_node(ResTarget, cell)->name)
			report_other_sql(&clause);
	}
	foreach(cell, items)
		fields = list_concat(
			fields, analyze_fields(&clause, lfirst_node(ResTarget, cell)->val));
	if (fields == NIL)
		report_other_sql(&clause);
	end_clause(&clause);
	return fields;
}

static char *
direction_sql(const SortBy *item)
{
	const char *nulls = item->sortby_nulls == SORTBY_NULLS_FIRST  ? " NULLS FIRST"
						: item->sortby_nulls == SORTBY_NULLS_LAST ? " NULLS LAST"
																  : "";
	const char *schema = "";

	if (item->sortby_dir != SORTBY_USING)
		return psprintf("%s%s", item->sortby_dir == SORTBY_DESC ? "DESC" : "ASC",
						nulls);
	if (list_length(item->useOp) > 1)
		schema = psprintf("%s.", quote_identifier(strVal(list_nth(
									 item->useOp, list_length(item->useOp) - 2))));
	return psprintf("USING OPERATOR(%s%s)%s", schema, strVal(llast(item->useOp)),
					nulls);
}

/* Returns BloomOrderings. */
List *
bloom_parse_order(ParseState *scope, const char *sql)
{
	Clause clause = {"order_by", "SELECT ORDER BY ", "a list as in ORDER BY", sql,
					 scope};
	SelectStmt *statement = begin_clause(&clause);
	List *items = statement->sortClause;
	List *order = NIL;
	ListCell *cell;

	statement->sortClause = NIL;
	require_nothing_else(&clause, statement);
	foreach(cell, items)
	{
		BloomOrdering *ordering = palloc(sizeof(BloomOrdering));

		ordering->expression = analyze_value(&clause, lfirst_node(SortBy, cell)->node);
		ordering->direction = direction_sql(lfirst(cell));
		order = lappend(order, ordering);
	}
	end_clause(&clause);
	return order;
}

Node *
bloom_parse_condition(ParseState *scope, const char *sql)
{
	Clause clause = {"only_where", "SELECT WHERE ", "one condition", sql, scope};
	SelectStmt *statement = begin_clause(&clause);
	Node *condition = statement->whereClause;

	statement->whereClause = NULL;
	require_nothing_else(&clause, statement);
	condition =
		transformWhereClause(scope, condition, EXPR_KIND_WHERE, clause.argument);
	assign_expr_collations(scope, condition);
	end_clause(&clause);
	return condition;
}
