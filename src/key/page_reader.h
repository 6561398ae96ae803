/*
 * page_reader.h
 *	  From a heap page to the hashes of its keys.
 */
#ifndef BLOOM_PAGE_READER_H
#define BLOOM_PAGE_READER_H

#include "access/heapam.h"
#include "nodes/execnodes.h"

#include "key/key_batch.h"

/* Some of the visible rows on the page that a scan has reached. */
typedef struct BloomPage
{
	HeapScanDesc scan;
	int nrows;
	OffsetNumber rows[MaxHeapTuplesPerPage];

	/* For expressions: the scan node's context and slot, and the row that is in it. */
	ExprContext *econtext;
	TupleTableSlot *slot;
	HeapTupleData tuple;

	int pages_until_prefetch;
} BloomPage;

typedef struct BloomPageKey BloomPageKey;

extern void bloom_page_load(BloomPage *page, ScanState *node);
extern void bloom_page_count_read(const BloomPage *page, int nrows);
extern void bloom_page_finish(const BloomPage *page);
extern void bloom_page_visit(BloomPage *page, int n);

extern List *bloom_take_null_tests(List **clauses);
extern void bloom_page_test_nulls(BloomPage *page, List *tests);
extern void bloom_page_select(BloomPage *page, ExprState *qual);

extern Node *bloom_without_relabeling(Node *expression);
extern AttrNumber bloom_column_number(Node *expression);
extern List *bloom_column_numbers(List *expressions);
extern BloomPageKey *bloom_page_key_create(List *expressions, BloomKeyForm form,
										   List *comparison, ScanState *node);
extern void bloom_page_hash(BloomPage *page, BloomPageKey *key, BloomKeyBatch *batch);
extern bool bloom_page_hash_safely(BloomPage *page, BloomPageKey *key,
								   BloomKeyBatch *batch);

#endif
