/*
 * expressions.c
 *	  From the columns of one path to those of another.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

#include "planner/expressions.h"

typedef struct Translation
{
	List *from;
	List *to;
	bool has_failed;
} Translation;

/* Whether only an input can give the expression's value. */
static bool
is_column(const Node *node)
{
	return IsA(node, Var) || IsA(node, PlaceHolderVar) || IsA(node, Aggref) ||
		   IsA(node, WindowFunc) || IsA(node, GroupingFunc);
}

/* A column's typmod is not always that of what a subquery computes for it. */
static bool
is_same(const Node *a, const Node *b)
{
	const Var *x = (const Var *) a;
	const Var *y = (const Var *) b;
	Var as_x;

	if (!IsA(a, Var) || !IsA(b, Var))
		return equal(a, b);
	as_x = *y;
	as_x.vartypmod = x->vartypmod;
	return equal(x, &as_x);
}

static Node *
translate(Node *node, Translation *translation)
{
	ListCell *from;
	ListCell *to;

	if (node == NULL || IsA(node, Const))
		return node;
	forboth(from, translation->from, to, translation->to)
	{
		Node *column = lfirst(to);

		/* A branch of a UNION ALL may have a collation other than the union's. */
		if (is_same(node, lfirst(from)))
			return applyRelabelType(copyObject(column), exprType(node),
									exprTypmod(column), exprCollation(node),
									COERCE_IMPLICIT_CAST, -1, true);
	}
	if (!is_column(node))
		return expression_tree_mutator(node, translate, translation);
	translation->has_failed = true;
	return node;
}

/*
 * Copies the expressions with each member of "from" replaced by the same one of "to".
 * Returns NIL if they need any other column.
 */
List *
bloom_translate(List *expressions, List *from, List *to)
{
	Translation translation = {from, to};
	List *result = (List *) translate((Node *) expressions, &translation);

	return translation.has_failed ? NIL : result;
}

/* The same, from the columns of a subquery to what it computes for them. */
List *
bloom_translate_to_subquery(List *expressions, const SubqueryScanPath *scan)
{
	List *outputs = scan->subpath->pathtarget->exprs;
	List *columns = NIL;
	ListCell *cell;

	foreach(cell, outputs)
		columns =
			lappend(columns, makeVar((int) scan->path.parent->relid,
									 (AttrNumber) (foreach_current_index(cell) + 1),
									 exprType(lfirst(cell)), exprTypmod(lfirst(cell)),
									 exprCollation(lfirst(cell)), 0));
	return bloom_translate(expressions, columns, outputs);
}
