/*
 * row_key.c
 *	  A plan node's key, read from one row at a time.
 */
#include "postgres.h"

#include "key/comparison.h"
#include "key/row_key.h"

/* The key lives in the current context.  For the comparison, see comparison.h. */
void
bloom_row_key_init(BloomRowKey *key, List *expressions, BloomKeyForm form,
				   List *comparison, PlanState *node)
{
	ListCell *cell;

	Assert(comparison == NIL || form == BLOOM_KEY_FIELDS);
	bloom_key_init_expressions(&key->key, expressions, form);
	key->key.comparison = comparison;
	key->form = form;
	key->ignores_nulls = bloom_comparison_ignores_nulls(comparison);

	/* In a statement, the server's own node checks the right to call the functions. */
	key->sources = list_copy(expressions);
	key->foldings = palloc0(list_length(expressions) * sizeof(BloomFolding *));
	foreach(cell, comparison ? key->sources : NIL)
		key->foldings[foreach_current_index(cell)] =
			bloom_take_folding((Node **) &lfirst(cell));
	key->expressions = ExecInitExprList(key->sources, node);
	key->values = palloc(list_length(expressions) * sizeof(NullableDatum));
}
