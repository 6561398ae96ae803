/*
 * page_reader.c
 *	  From a heap page to the hashes of its keys.
 *
 * The executor spends more on handing a row from node to node than we do on
 * hashing it.  So this takes all rows of a page at once, from the list of visible
 * tuples that a heap scan keeps.  A key that has only columns is read straight from
 * the page.  Any other goes through the executor's expressions.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "pgstat.h"
#include "storage/bufmgr.h"

#include "compat.h"
#include "key/page_columns.h"
#include "key/page_reader.h"

struct BloomPageKey
{
	BloomKey key;
	BloomKeyForm form;
	List *expressions;		   /* of ExprStates */
	NullableDatum *fields;	   /* their values for one row */
	BloomPageColumns *columns; /* NULL unless the key has only columns */
	bool cannot_fail;		   /* to hash, once it is read */
};

/* Takes all rows of the page.  The scan must have just returned the first. */
void
bloom_page_load(BloomPage *page, ScanState *node)
{
	HeapScanDesc scan = (HeapScanDesc) node->ss_currentScanDesc;
	Page contents = BufferGetPage(scan->rs_cbuf);

	Assert((scan->rs_base.rs_flags & SO_ALLOW_PAGEMODE) && scan->rs_cindex == 0);

	page->scan = scan;
	page->econtext = node->ps.ps_ExprContext;
	page->slot = page->econtext->ecxt_scantuple = node->ss_ScanTupleSlot;
	page->tuple = scan->rs_ctup;
	page->nrows = (int) scan->rs_ntuples;
	memcpy(page->rows, scan->rs_vistuples, page->nrows * sizeof(OffsetNumber));

	/* On an all-visible page, nothing has touched the tuples yet. */
	for (int i = 0; i < page->nrows; i++)
		__builtin_prefetch(bloom_page_row(contents, page->rows[i]));
}

/* Tells the statistics of rows that were read here, and not returned by the scan. */
void
bloom_page_count_read(const BloomPage *page, int nrows)
{
	Relation table = page->scan->rs_base.rs_rd;

	if (pgstat_should_count_relation(table))
		BLOOM_TUPLES_RETURNED(table->pgstat_info) += nrows;
}

/* Puts a row into the slot, and frees what expressions made of the last one. */
static inline void
visit_row(BloomPage *page, Page contents, OffsetNumber row)
{
	CHECK_FOR_INTERRUPTS();
	if (!page->econtext->ecxt_per_tuple_memory->isReset)
		ResetExprContext(page->econtext);
	page->tuple.t_data = bloom_page_row(contents, row);
	page->tuple.t_len = ItemIdGetLength(PageGetItemId(contents, row));
	ItemPointerSetOffsetNumber(&page->tuple.t_self, row);
	ExecStoreBufferHeapTuple(&page->tuple, page->slot, page->scan->rs_cbuf);
}

/* Keeps only the rows that pass. */
void
bloom_page_select(BloomPage *page, ExprState *qual)
{
	Page contents = BufferGetPage(page->scan->rs_cbuf);
	int kept = 0;

	if (qual == NULL)
		return;
	for (int i = 0; i < page->nrows; i++)
	{
		visit_row(page, contents, page->rows[i]);
		page->rows[kept] = page->rows[i];
		kept += ExecQual(qual, page->econtext);
	}
	page->nrows = kept;
}

/* The key's column numbers, or NIL if it has anything but columns. */
static List *
column_numbers(List *expressions)
{
	List *numbers = NIL;
	ListCell *cell;

	foreach(cell, expressions)
	{
		Node *field = lfirst(cell);

		while (IsA(field, RelabelType))
			field = (Node *) ((RelabelType *) field)->arg;
		if (!IsA(field, Var) || ((Var *) field)->varattno <= 0)
			return NIL;
		numbers = lappend_int(numbers, ((Var *) field)->varattno);
	}
	return numbers;
}

/* The expressions are those of the scan node.  The key lives in the current context. */
BloomPageKey *
bloom_page_key_create(List *expressions, BloomKeyForm form, ScanState *node)
{
	BloomPageKey *key = palloc0(sizeof(BloomPageKey));
	List *numbers = column_numbers(expressions);
	ListCell *cell;

	bloom_key_init_expressions(&key->key, expressions, form);
	key->form = form;
	key->expressions = ExecInitExprList(expressions, &node->ps);
	key->fields = palloc(list_length(expressions) * sizeof(NullableDatum));
	if (numbers != NIL)
		key->columns =
			bloom_columns_create(RelationGetDescr(node->ss_currentRelation), numbers);

	key->cannot_fail = true;
	foreach(cell, expressions)
		key->cannot_fail &=
			bloom_hash_cannot_fail(exprType(lfirst(cell)), exprCollation(lfirst(cell)));
	return key;
}

static bool
hash_columns(BloomPage *page, BloomPageKey *key, BloomKeyBatch *batch)
{
	BloomColumn *const *fields;

	bloom_batch_clear(batch);
	if (key->columns == NULL)
		return false;
	fields = bloom_columns_read(key->columns, BufferGetPage(page->scan->rs_cbuf),
								page->rows, page->nrows);
	if (fields == NULL)
		return false;
	bloom_key_refresh(&key->key);
	return bloom_batch_add_columns(batch, &key->key, key->form, fields, page->nrows);
}

/* Fills the batch with the key of each row. */
void
bloom_page_hash(BloomPage *page, BloomPageKey *key, BloomKeyBatch *batch)
{
	MemoryContext caller = MemoryContextSwitchTo(page->econtext->ecxt_per_tuple_memory);
	Page contents = BufferGetPage(page->scan->rs_cbuf);
	bool done = hash_columns(page, key, batch);

	Assert(batch->context != CurrentMemoryContext);
	for (int i = 0; !done && i < page->nrows; i++)
	{
		ListCell *cell;

		visit_row(page, contents, page->rows[i]);
		foreach(cell, key->expressions)
		{
			NullableDatum *field = &key->fields[foreach_current_index(cell)];

			field->value = ExecEvalExpr(lfirst(cell), page->econtext, &field->isnull);
		}
		bloom_key_refresh(&key->key);
		bloom_batch_add(batch, &key->key, key->fields, key->form);
	}
	MemoryContextSwitchTo(caller);
}

/* The same for a probe, if no row can raise an error.  Otherwise returns false. */
bool
bloom_page_hash_safely(BloomPage *page, BloomPageKey *key, BloomKeyBatch *batch)
{
	BloomKind both;

	Assert(batch->use == BLOOM_BATCH_PROBE);
	if (key->columns == NULL || !key->cannot_fail)
		return false;
	bloom_key_refresh(&key->key);
	return bloom_kind_unify(batch->kind, key->key.kind, true, &both) == BLOOM_FITS &&
		   strstr(batch->kind.name, BLOOM_KIND_MIXED) == NULL &&
		   hash_columns(page, key, batch);
}
