/*
 * expressions.h
 *	  From the columns of one path to those of another.
 */
#ifndef BLOOM_EXPRESSIONS_H
#define BLOOM_EXPRESSIONS_H

#include "nodes/pathnodes.h"

#include "key/page_reader.h"

extern List *bloom_translate(List *expressions, List *from, List *to);
extern List *bloom_translate_to_subquery(List *expressions,
										 const SubqueryScanPath *scan);

/* Whether a node above the path can evaluate the expressions. */
static inline bool
bloom_is_computable(List *expressions, const Path *path)
{
	List *columns = path->pathtarget->exprs;

	return expressions == NIL || bloom_translate(expressions, columns, columns) != NIL;
}

#endif
