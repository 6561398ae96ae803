/*
 * page_columns.h
 *	  Takes some columns out of many tuples of a heap page.
 */
#ifndef BLOOM_PAGE_COLUMNS_H
#define BLOOM_PAGE_COLUMNS_H

#include "access/htup_details.h"

#include "key/key_batch.h"

typedef struct BloomPageColumns BloomPageColumns;

extern BloomPageColumns *bloom_columns_create(TupleDesc table, List *numbers);
extern BloomColumn *const *bloom_columns_read(BloomPageColumns *columns, Page page,
											  const OffsetNumber *rows, int nrows);

static inline HeapTupleHeader
bloom_page_row(Page page, OffsetNumber row)
{
	return (HeapTupleHeader) PageGetItem(page, PageGetItemId(page, row));
}

#endif
