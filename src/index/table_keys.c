/*
 * table_keys.c
 *	  The hashes of all keys that a new index must have.
 *
 * The server's scan for an index works out which row each entry points to, which takes
 * most of its time.  We need no row addresses, and an extra key does no harm.  So for a
 * key of plain columns we read the pages ourselves, and take every row that is not
 * dead.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "commands/progress.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "storage/procarray.h"

#include "index/table_keys.h"
#include "key/page_columns.h"
#include "key/page_reader.h"
#include "key/text_folding.h"

typedef struct Reader
{
	Relation table;
	IndexInfo *info;
	BloomIndexKey *key;
	BloomPartitions *hashes;

	/* Our own lower() and trim() are several times as fast as the server's. */
	BloomFolding *foldings[INDEX_MAX_KEYS];
	List *expressions; /* the index's, without those calls */
	List *numbers;	   /* of the table's columns, if the key needs nothing else */

	BloomPageColumns *columns;
	BloomKeyBatch batch;
	TransactionId horizon;
	double live_rows;
} Reader;

static void
take_row(Relation index, ItemPointer row, Datum *values, bool *isnull, bool is_alive,
		 void *arg)
{
	Reader *reader = arg;
	MemoryContext caller = MemoryContextSwitchTo(reader->key->scratch);

	for (int i = 0; i < reader->info->ii_NumIndexKeyAttrs; i++)
	{
		if (reader->foldings[i] && !isnull[i])
			values[i] = bloom_fold(reader->foldings[i], values[i]);
	}
	MemoryContextSwitchTo(caller);
	bloom_partitions_add(reader->hashes,
						 bloom_index_key_hash(reader->key, values, isnull));
}

static HeapTupleData
tuple_at(const Reader *reader, Buffer buffer, OffsetNumber row)
{
	Page page = BufferGetPage(buffer);
	HeapTupleData tuple = {.t_len = ItemIdGetLength(PageGetItemId(page, row)),
						   .t_tableOid = RelationGetRelid(reader->table),
						   .t_data = bloom_page_row(page, row)};

	ItemPointerSet(&tuple.t_self, BufferGetBlockNumber(buffer), row);
	return tuple;
}

/* Lists the rows that some transaction may yet see.  The pin keeps them in place. */
static int
list_rows(Reader *reader, Buffer buffer, OffsetNumber *rows)
{
	Page page = BufferGetPage(buffer);
	int nrows = 0;
	int live = 0;
	OffsetNumber last;

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	last = PageGetMaxOffsetNumber(page);
	for (OffsetNumber row = FirstOffsetNumber; row <= last; row++)
	{
		HTSV_Result state = HEAPTUPLE_LIVE;

		if (!ItemIdIsNormal(PageGetItemId(page, row)))
			continue;
		if (!PageIsAllVisible(page))
		{
			HeapTupleData tuple = tuple_at(reader, buffer, row);

			state = HeapTupleSatisfiesVacuum(&tuple, reader->horizon, buffer);
		}
		if (state != HEAPTUPLE_DEAD)
			rows[nrows++] = row;
		live += state == HEAPTUPLE_LIVE || state == HEAPTUPLE_INSERT_IN_PROGRESS;
	}
	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
	reader->live_rows += live;
	return nrows;
}

/* For values that must be detoasted. */
static void
take_rows(Reader *reader, Buffer buffer, const OffsetNumber *rows, int nrows)
{
	Datum values[INDEX_MAX_KEYS] = {0};
	bool isnull[INDEX_MAX_KEYS] = {0};

	for (int n = 0; n < nrows; n++)
	{
		HeapTupleData tuple = tuple_at(reader, buffer, rows[n]);

		for (int i = 0; i < reader->info->ii_NumIndexKeyAttrs; i++)
			values[i] = heap_getattr(&tuple, list_nth_int(reader->numbers, i),
									 RelationGetDescr(reader->table), &isnull[i]);
		take_row(NULL, &tuple.t_self, values, isnull, true, reader);
	}
}

static void
take_page(Reader *reader, Buffer buffer)
{
	BloomIndexKey *key = reader->key;
	OffsetNumber rows[MaxHeapTuplesPerPage];
	int nrows = list_rows(reader, buffer, rows);
	BloomColumn *const *fields =
		bloom_columns_read(reader->columns, BufferGetPage(buffer), rows, nrows);
	MemoryContext caller = MemoryContextSwitchTo(key->scratch);
	bool is_done;

	if (fields)
		fields = bloom_fold_columns(reader->foldings, fields,
									list_length(reader->numbers), nrows);
	bloom_batch_clear(&reader->batch);
	is_done = fields && bloom_batch_add_columns(&reader->batch, &key->key,
												BLOOM_KEY_FIELDS, fields, nrows);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(key->scratch);

	if (is_done)
		bloom_partitions_add_many(reader->hashes, reader->batch.hashes, nrows);
	else
		take_rows(reader, buffer, rows, nrows);
}

static double
read_pages(Reader *reader)
{
	BlockNumber blocks = RelationGetNumberOfBlocks(reader->table);
	BufferAccessStrategy ring = GetAccessStrategy(BAS_BULKREAD);

	reader->columns =
		bloom_columns_create(RelationGetDescr(reader->table), reader->numbers);
	reader->horizon = GetOldestNonRemovableTransactionId(reader->table);
	bloom_batch_init(&reader->batch, BLOOM_BATCH_BUILD, bloom_kind(""),
					 MaxHeapTuplesPerPage);

	pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_TOTAL, blocks);
	for (BlockNumber block = 0; block < blocks; block++)
	{
		Buffer buffer =
			ReadBufferExtended(reader->table, MAIN_FORKNUM, block, RBM_NORMAL, ring);

		take_page(reader, buffer);
		ReleaseBuffer(buffer);
		pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_DONE, block + 1);
		CHECK_FOR_INTERRUPTS();
	}
	FreeAccessStrategy(ring);
	return reader->live_rows;
}

static double
read_rows(Reader *reader, Relation index)
{
	List *given = reader->info->ii_Expressions;
	double rows;

	reader->info->ii_Expressions = reader->expressions;
	rows = table_index_build_scan(reader->table, index, reader->info, true, true,
								  take_row, reader, NULL);
	reader->info->ii_Expressions = given;
	return rows;
}

/* Returns how many rows the table has. */
double
bloom_hash_table_keys(Relation table, Relation index, IndexInfo *info,
					  BloomIndexKey *key, BloomPartitions *hashes)
{
	Reader reader = {table, info, key, hashes};

	for (int i = 0; i < info->ii_NumIndexKeyAttrs; i++)
	{
		AttrNumber number = info->ii_IndexAttrNumbers[i];

		if (number == 0)
		{
			Node *expression =
				list_nth(info->ii_Expressions, list_length(reader.expressions));

			reader.foldings[i] = bloom_take_folding(&expression);
			reader.expressions = lappend(reader.expressions, expression);
			number = bloom_column_number(expression);
		}
		reader.numbers = lappend_int(reader.numbers, number);
	}

	if (table->rd_tableam == GetHeapamTableAmRoutine() && !info->ii_Concurrent &&
		info->ii_Predicate == NIL && !list_member_int(reader.numbers, 0))
		return read_pages(&reader);
	return read_rows(&reader, index);
}
