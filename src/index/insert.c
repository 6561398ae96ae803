/*
 * insert.c
 *	  The keys of a statement's new rows, on their way to an index.
 *
 * A WAL record for each row would cost more than the row.  So a statement collects its
 * hashes, and writes them when it ends, when they fill work_mem, or when this process
 * is about to read any such index.
 *
 * They must not wait any longer.  The next statement could give the index another file,
 * as TRUNCATE does, or give its file to another index, as ALTER TABLE does.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "lib/ilist.h"
#include "miscadmin.h"
#include "nodes/execnodes.h"
#include "storage/predicate.h"
#include "utils/memutils.h"

#include "index/add.h"
#include "index/index_key.h"
#include "index/insert.h"

#define FIRST_HASHES 16

/* Sorting more at once would leave the processor's cache. */
#define MAX_HASHES (256 * 1024)

/* What one statement has for one index.  It lives as long as their IndexInfo. */
typedef struct Inserts
{
	Oid index;
	BloomIndexKey key;
	MemoryContextCallback at_end;

	/* It has an array, and is in the list of those waiting, just while count > 0. */
	uint64 *hashes;
	int count;
	int size;
	dlist_node node;
} Inserts;

static dlist_head waiting = DLIST_STATIC_INIT(waiting);
static Size waiting_bytes;

/* For writing the hashes of one Inserts. */
static MemoryContext scratch;

/* Another extension's callback can insert rows after ours has run. */
static bool is_committing;

static void
forget(Inserts *inserts)
{
	dlist_delete(&inserts->node);
	waiting_bytes -= inserts->size * sizeof(uint64);
	pfree(inserts->hashes);
	inserts->count = inserts->size = 0;
}

/* If this fails in a subtransaction, the hashes still wait, and are written again. */
static void
flush(Inserts *inserts)
{
	/* The executor may have closed the index, but still has its lock on the table. */
	Relation index = try_relation_open(inserts->index, RowExclusiveLock);

	if (index)
	{
		MemoryContext caller = MemoryContextSwitchTo(scratch);

		bloom_index_add(index, inserts->key.fingerprint, inserts->hashes,
						inserts->count);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(scratch);

		/* A reader may have come since the server's own check, and missed the keys. */
		CheckForSerializableConflictIn(index, NULL, InvalidBlockNumber);
		relation_close(index, RowExclusiveLock);
	}
	forget(inserts);
}

/* Lets every reader find the keys that this process has inserted. */
void
bloom_flush_inserts(void)
{
	while (!dlist_is_empty(&waiting))
		flush(dlist_head_element(Inserts, node, &waiting));
}

/* Before 17, an index hears of a statement's end only in this way. */
static void
end_statement(void *arg)
{
	Inserts *inserts = arg;

	/* In an abort, the statement's rows are dead. */
	if (inserts->count > 0 && !IsTransactionState())
		forget(inserts);
	if (inserts->count == 0)
		return;

	/* The memory is about to go, whether or not this works. */
	PG_TRY();
	{
		flush(inserts);
	}
	PG_CATCH();
	{
		forget(inserts);
		PG_RE_THROW();
	}
	PG_END_TRY();
}

/*
 * Some callers keep their IndexInfo past the commit, as CREATE INDEX CONCURRENTLY does.
 */
static void
end_transaction(XactEvent event, void *unused)
{
	is_committing = event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE;
	if (is_committing)
		bloom_flush_inserts();
	while (!dlist_is_empty(&waiting))
	{
		Assert(event == XACT_EVENT_ABORT);
		forget(dlist_head_element(Inserts, node, &waiting));
	}
}

void
bloom_inserts_init(void)
{
	scratch = AllocSetContextCreate(TopMemoryContext, "bloom index inserts",
									ALLOCSET_DEFAULT_SIZES);
	RegisterXactCallback(end_transaction, NULL);
}

static Inserts *
begin_statement(Relation index, IndexInfo *info)
{
	MemoryContext caller = MemoryContextSwitchTo(info->ii_Context);
	Inserts *inserts = palloc0(sizeof(Inserts));

	inserts->index = RelationGetRelid(index);
	bloom_index_key_init(&inserts->key, bloom_index_hashers(index));
	inserts->at_end = (MemoryContextCallback){end_statement, inserts};
	MemoryContextRegisterResetCallback(info->ii_Context, &inserts->at_end);
	MemoryContextSwitchTo(caller);
	return inserts;
}

static void
make_room(Inserts *inserts, MemoryContext context)
{
	int size;

	if (inserts->count == MAX_HASHES)
		flush(inserts);
	if (waiting_bytes + inserts->size * sizeof(uint64) > (Size) work_mem * 1024)
		bloom_flush_inserts();

	size = Max(2 * inserts->size, FIRST_HASHES);
	if (inserts->count == 0)
	{
		inserts->hashes = MemoryContextAlloc(context, size * sizeof(uint64));
		dlist_push_tail(&waiting, &inserts->node);
	}
	else
		inserts->hashes = repalloc(inserts->hashes, size * sizeof(uint64));
	waiting_bytes += (size - inserts->size) * sizeof(uint64);
	inserts->size = size;
}

/* "is_unchanged" is only a hint: a trigger may have changed the key after all. */
bool
bloom_index_insert(Relation index, Datum *values, bool *isnull, ItemPointer row,
				   Relation table, IndexUniqueCheck check, bool is_unchanged,
				   IndexInfo *info)
{
	Inserts *inserts;
	uint64 hash;

	if (info->ii_AmCache == NULL)
		info->ii_AmCache = begin_statement(index, info);
	inserts = info->ii_AmCache;

	hash = bloom_index_key_hash(&inserts->key, values, isnull);

	if (inserts->count == inserts->size)
		make_room(inserts, info->ii_Context);
	inserts->hashes[inserts->count++] = hash;
	if (unlikely(is_committing))
		flush(inserts);
	return false;
}
