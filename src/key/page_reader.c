/*
 * page_reader.c
 *	  From a heap page to the hashes of its keys.
 *
 * The executor spends more on handing a row from node to node than we do on
 * hashing it.  So this takes all rows of a page at once, from the list of visible
 * tuples that a heap scan keeps.  A key that has only columns, perhaps under lower()
 * or trim(), is read straight from the page.  Any other goes through the executor's
 * expressions.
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
#include "key/row_key.h"

#define CACHE_LINE_BYTES 64
#define PAGES_AFTER_MISS 256

struct BloomPageKey
{
	BloomRowKey row;
	BloomPageColumns *columns; /* NULL unless the key has only columns */
	List *null_tests;		   /* for those columns, if NULLs are ignored */
	bool cannot_fail;		   /* to hash, once it is read */
};

/*
 * Brings the scan's next page into the processor's cache, if it is in shared buffers.
 * The server would otherwise wait for memory at each row whose visibility it checks.
 */
static void
prefetch_next_page(BloomPage *page)
{
	BlockNumber next = page->scan->rs_cblock + 1;
	Buffer buffer;

	if (next >= page->scan->rs_nblocks || --page->pages_until_prefetch > 0)
		return;
	buffer =
		PrefetchBuffer(page->scan->rs_base.rs_rd, MAIN_FORKNUM, next).recent_buffer;

	/*
	 * Asking for a page that is on disk costs a system call, and reading it fills the
	 * cache.
	 */
	page->pages_until_prefetch = BufferIsValid(buffer) ? 0 : PAGES_AFTER_MISS;
	for (int at = 0; BufferIsValid(buffer) && at < BLCKSZ; at += CACHE_LINE_BYTES)
		__builtin_prefetch((char *) BufferGetBlock(buffer) + at, 0, 2);
}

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
	prefetch_next_page(page);
}

/* Tells the statistics of rows that were read here, and not returned by the scan. */
void
bloom_page_count_read(const BloomPage *page, int nrows)
{
	Relation table = page->scan->rs_base.rs_rd;

	if (pgstat_should_count_relation(table))
		BLOOM_TUPLES_RETURNED(table->pgstat_info) += nrows;
}

/* Makes the scan go on with the next page. */
void
bloom_page_finish(const BloomPage *page)
{
	int visible = (int) page->scan->rs_ntuples;

	page->scan->rs_cindex = visible - 1;
	bloom_page_count_read(page, visible - 1);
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

void
bloom_page_visit(BloomPage *page, int n)
{
	Assert(n >= 0 && n < page->nrows);
	visit_row(page, BufferGetPage(page->scan->rs_cbuf), page->rows[n]);
}

Node *
bloom_without_relabeling(Node *expression)
{
	while (IsA(expression, RelabelType))
		expression = (Node *) ((RelabelType *) expression)->arg;
	return expression;
}

/* The number of the table's column that the expression is, or 0. */
AttrNumber
bloom_column_number(Node *expression)
{
	expression = bloom_without_relabeling(expression);
	return IsA(expression, Var) ? Max(((Var *) expression)->varattno, 0) : 0;
}

/*
 * Takes the tests of whether a column is NULL out of a scan's clauses, since a
 * tuple's header answers them.  Returns the columns' numbers, negative for IS NULL.
 */
List *
bloom_take_null_tests(List **clauses)
{
	List *tests = NIL;
	List *others = NIL;
	ListCell *cell;

	foreach(cell, *clauses)
	{
		NullTest *test = lfirst(cell);
		int column = IsA(test, NullTest) && !test->argisrow
						 ? bloom_column_number((Node *) test->arg)
						 : 0;

		if (column == 0)
			others = lappend(others, test);
		else
			tests =
				lappend_int(tests, test->nulltesttype == IS_NULL ? -column : column);
	}
	*clauses = others;
	return tests;
}

static void
test_column_for_nulls(BloomPage *page, int column, bool want_null)
{
	Page contents = BufferGetPage(page->scan->rs_cbuf);
	int nrows = page->nrows;
	int kept = 0;

	for (int i = 0; i < nrows; i++)
	{
		HeapTupleHeader tuple = bloom_page_row(contents, page->rows[i]);
		bool isnull;

		if (unlikely(column > (int) HeapTupleHeaderGetNatts(tuple)))
			(void) getmissingattr(page->slot->tts_tupleDescriptor, column, &isnull);
		else
			isnull = (tuple->t_infomask & HEAP_HASNULL) &&
					 att_isnull(column - 1, tuple->t_bits);
		page->rows[kept] = page->rows[i];
		kept += isnull == want_null;
	}
	page->nrows = kept;
}

/* Keeps only the rows that pass the tests from bloom_take_null_tests(). */
void
bloom_page_test_nulls(BloomPage *page, List *tests)
{
	ListCell *cell;

	foreach(cell, tests)
		test_column_for_nulls(page, abs(lfirst_int(cell)), lfirst_int(cell) < 0);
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
List *
bloom_column_numbers(List *expressions)
{
	List *numbers = NIL;
	ListCell *cell;

	foreach(cell, expressions)
	{
		if (bloom_column_number(lfirst(cell)) == 0)
			return NIL;
		numbers = lappend_int(numbers, bloom_column_number(lfirst(cell)));
	}
	return numbers;
}

/* As bloom_row_key_init(), for the expressions of a scan node. */
BloomPageKey *
bloom_page_key_create(List *expressions, BloomKeyForm form, List *comparison,
					  ScanState *node)
{
	BloomPageKey *key = palloc0(sizeof(BloomPageKey));
	List *numbers;
	ListCell *cell;

	bloom_row_key_init(&key->row, expressions, form, comparison, &node->ps);
	numbers = bloom_column_numbers(key->row.sources);
	if (numbers != NIL)
		key->columns =
			bloom_columns_create(RelationGetDescr(node->ss_currentRelation), numbers);
	if (key->row.ignores_nulls)
		key->null_tests = numbers;

	key->cannot_fail = true;
	foreach(cell, expressions)
		key->cannot_fail &=
			bloom_hash_cannot_fail(exprType(lfirst(cell)), exprCollation(lfirst(cell)));
	return key;
}

static BloomColumn *const *
read_columns(BloomPage *page, BloomPageKey *key)
{
	return bloom_columns_read(key->columns, BufferGetPage(page->scan->rs_cbuf),
							  page->rows, page->nrows);
}

static bool
any_may_be_null(BloomColumn *const *fields, int n)
{
	while (n > 0 && !fields[n - 1]->has_nulls)
		n--;
	return n > 0;
}

static bool
hash_columns(BloomPage *page, BloomPageKey *key, BloomKeyBatch *batch)
{
	BloomColumn *const *fields = key->columns ? read_columns(page, key) : NULL;

	bloom_batch_clear(batch);
	if (fields && any_may_be_null(fields, list_length(key->null_tests)))
	{
		bloom_page_test_nulls(page, key->null_tests);
		fields = read_columns(page, key);
	}
	if (fields == NULL)
		return false;
	fields = bloom_fold_columns(key->row.foldings, fields,
								list_length(key->row.sources), page->nrows);
	bloom_key_refresh(&key->row.key);
	return bloom_batch_add_columns(batch, &key->row.key, key->row.form, fields,
								   page->nrows);
}

static void
hash_rows(BloomPage *page, BloomRowKey *key, BloomKeyBatch *batch)
{
	Page contents = BufferGetPage(page->scan->rs_cbuf);

	for (int i = 0; i < page->nrows; i++)
	{
		visit_row(page, contents, page->rows[i]);
		page->rows[batch->count] = page->rows[i];
		if (bloom_row_key_read(key, page->econtext))
			bloom_batch_add(batch, &key->key, key->values, key->form);
	}
	page->nrows = batch->count;
}

/* Fills the batch with the key of each row.  Drops the rows whose key is ignored. */
void
bloom_page_hash(BloomPage *page, BloomPageKey *key, BloomKeyBatch *batch)
{
	MemoryContext caller = MemoryContextSwitchTo(page->econtext->ecxt_per_tuple_memory);

	Assert(batch->context != CurrentMemoryContext);
	if (!hash_columns(page, key, batch))
		hash_rows(page, &key->row, batch);
	Assert(batch->count == page->nrows);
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
	bloom_key_refresh(&key->row.key);
	return bloom_kind_unify(batch->kind, key->row.key.kind, true, &both) ==
			   BLOOM_FITS &&
		   strstr(batch->kind.name, BLOOM_KIND_MIXED) == NULL &&
		   hash_columns(page, key, batch);
}
