/*
 * row_key.h
 *	  A plan node's key, read from one row at a time.
 */
#ifndef BLOOM_ROW_KEY_H
#define BLOOM_ROW_KEY_H

#include "executor/executor.h"

#include "key/key.h"
#include "key/text_folding.h"

typedef struct BloomRowKey
{
	BloomKey key;
	BloomKeyForm form;
	bool ignores_nulls;
	List *sources;			 /* the expressions, without the calls that are folded */
	List *expressions;		 /* an ExprState for each of those */
	BloomFolding **foldings; /* for each, the calls that were taken off it, or NULL */
	NullableDatum *values;	 /* theirs, for the row last read */
} BloomRowKey;

extern void bloom_row_key_init(BloomRowKey *key, List *expressions, BloomKeyForm form,
							   List *comparison, PlanState *node);

/*
 * Evaluates the key, in the current memory context, and makes it ready to be hashed.
 * Returns false if it has a NULL and so equals no other.  As in a hash join, the
 * fields after the NULL are then not evaluated.
 */
static inline bool
bloom_row_key_read(BloomRowKey *key, ExprContext *econtext)
{
	ListCell *cell;

	foreach(cell, key->expressions)
	{
		NullableDatum *field = &key->values[foreach_current_index(cell)];
		const BloomFolding *folding = key->foldings[foreach_current_index(cell)];

		field->value = ExecEvalExpr(lfirst(cell), econtext, &field->isnull);
		if (field->isnull && key->ignores_nulls)
			return false;
		if (folding && !field->isnull)
			field->value = bloom_fold(folding, field->value);
	}
	bloom_key_refresh(&key->key);
	return true;
}

#endif
