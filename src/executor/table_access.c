/*
 * table_access.c
 *	  How a scan reads a table that has a bloom_filter index.
 *
 * A search (index_search.c) decides on one of three ways: to skip the table, to fetch
 * the rows that a btree has for a few keys, or to scan it.  Those rows are fetched in
 * the table's order, each once, and must pass the scan's conditions like any other.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "executor/executor.h"
#include "lib/qunique.h"
#include "pgstat.h"
#include "utils/lsyscache.h"

#include "executor/heap_scan.h"
#include "executor/table_access.h"

#define FIRST_ROOM 64

/* The node must have all its conditions in its qual. */
void
bloom_access_begin(BloomAccessScan *scan, List *settings)
{
	PlanState *node = &scan->css.ss.ps;
	ParamExecData *slot =
		&node->state
			 ->es_param_exec_vals[intVal(list_nth(settings, BLOOM_ACCESS_PARAM))];

	scan->access = palloc(sizeof(BloomAccess));
	*scan->access = (BloomAccess){.node = &scan->css.ss, .settings = settings};
	slot->value =
		PointerGetDatum(lappend((List *) DatumGetPointer(slot->value), scan->access));
}

/* Those that have begun so far. */
List *
bloom_accesses_of(EState *estate, int param)
{
	return (List *) DatumGetPointer(estate->es_param_exec_vals[param].value);
}

/* With the lock that an index scan would take.  Close it with NoLock. */
Relation
bloom_access_open(const BloomAccess *access, int which)
{
	const PlanState *node = &access->node->ps;

	return index_open(
		list_nth_oid(bloom_access_setting(access, BLOOM_ACCESS_INDEXES), which),
		exec_rt_fetch(((Scan *) node->plan)->scanrelid, node->state)->rellockmode);
}

static void
add_row(BloomAccess *access, ItemPointerData row)
{
	if (access->nrows == access->room)
	{
		Size bytes;

		access->room = Max(2 * access->room, FIRST_ROOM);
		bytes = access->room * sizeof(ItemPointerData);
		access->rows =
			access->rows
				? repalloc_huge(access->rows, bytes)
				: MemoryContextAlloc(access->node->ps.state->es_query_cxt, bytes);
	}
	access->rows[access->nrows++] = row;
}

/* Adds the key's rows, but stops once the access has more than max_rows. */
void
bloom_access_look_up(BloomAccess *access, IndexScanDesc btree, const NullableDatum *key,
					 int64 max_rows)
{
	List *columns = bloom_access_setting(access, BLOOM_ACCESS_LOOKUP);
	ScanKeyData conditions[INDEX_MAX_KEYS];
	ItemPointer row;
	ListCell *cell;

	foreach(cell, columns)
	{
		List *column = lfirst(cell);
		int i = foreach_current_index(cell);
		NullableDatum value = key[list_nth_oid(column, BLOOM_LOOKUP_FIELD)];

		ScanKeyEntryInitialize(
			&conditions[i], value.isnull ? SK_ISNULL | SK_SEARCHNULL : 0,
			(AttrNumber) (i + 1), BTEqualStrategyNumber,
			list_nth_oid(column, BLOOM_LOOKUP_TYPE),
			btree->indexRelation->rd_indcollation[i],
			list_nth_oid(column, BLOOM_LOOKUP_FUNCTION), value.value);
	}
	index_rescan(btree, conditions, list_length(columns), NULL, 0);
	while (access->nrows <= max_rows &&
		   (row = index_getnext_tid(btree, ForwardScanDirection)) != NULL)
		add_row(access, *row);
}

static int
compare_rows(const void *a, const void *b)
{
	return ItemPointerCompare((ItemPointer) a, (ItemPointer) b);
}

void
bloom_access_decide(BloomAccess *access)
{
	if (access->nrows > 0)
	{
		qsort(access->rows, access->nrows, sizeof(ItemPointerData), compare_rows);
		access->nrows = (int64) qunique(access->rows, access->nrows,
										sizeof(ItemPointerData), compare_rows);
	}
	access->is_decided = true;
}

void
bloom_access_forget_rows(BloomAccess *access)
{
	if (access->rows)
		pfree(access->rows);
	access->rows = NULL;
	access->nrows = access->room = access->position = 0;
}

static bool
fetch_row(BloomAccess *access, ItemPointerData row)
{
	ScanState *node = access->node;
	TupleTableSlot *slot = node->ss_ScanTupleSlot;
	bool has_more_versions = false;

	if (access->fetch == NULL)
		access->fetch = table_index_fetch_begin(node->ss_currentRelation);
	if (!table_index_fetch_tuple(access->fetch, &row, node->ps.state->es_snapshot, slot,
								 &has_more_versions, NULL))
		return false;
	pgstat_count_heap_fetch(node->ss_currentRelation);
	return !ItemPointerIsValid(&access->returned) ||
		   !ItemPointerEquals(&slot->tts_tid, &access->returned);
}

static TupleTableSlot *
next_row(ScanState *node)
{
	BloomAccess *access = ((BloomAccessScan *) node)->access;
	int step = ScanDirectionIsBackward(node->ps.state->es_direction) ? -1 : 1;

	do
	{
		CHECK_FOR_INTERRUPTS();
		access->position = Max(Min(access->position + step, access->nrows + 1), 0);
		if (access->position == 0 || access->position > access->nrows)
			return ExecClearTuple(node->ss_ScanTupleSlot);
	} while (!fetch_row(access, access->rows[access->position - 1]));
	return node->ss_ScanTupleSlot;
}

/* The node's next row, where the access spares it the scan. */
TupleTableSlot *
bloom_access_exec(BloomAccessScan *scan)
{
	Assert(bloom_access_spares_scan(scan->access));
	return ExecScan(&scan->css.ss, next_row, bloom_heap_recheck);
}

/* The decision stays. */
void
bloom_access_rescan(BloomAccessScan *scan)
{
	if (scan->access)
	{
		scan->access->position = 0;
		ItemPointerSetInvalid(&scan->access->returned);
	}
	bloom_heap_rescan(&scan->css);
}

void
bloom_access_end(CustomScanState *node)
{
	BloomAccess *access = ((BloomAccessScan *) node)->access;

	if (access && access->fetch)
		table_index_fetch_end(access->fetch);
	bloom_heap_end(node);
}

void
bloom_access_explain(const BloomAccess *access, ExplainState *es)
{
	static const char *const ways[] = {"skip", "lookup", "scan"};
	List *indexes;

	if (access == NULL)
		return;
	indexes = bloom_access_setting(access, BLOOM_ACCESS_INDEXES);
	ExplainPropertyText("Bloom Index", get_rel_name(linitial_oid(indexes)), es);
	if (list_length(indexes) > BLOOM_BTREE)
		ExplainPropertyText("Lookup Index", get_rel_name(llast_oid(indexes)), es);
	if (!access->is_decided)
		return;
	ExplainPropertyText(
		"Access", access->index_is_stale ? "scan, until REINDEX" : ways[access->way],
		es);
	if (access->way == BLOOM_WAY_LOOKUP)
		ExplainPropertyInteger("Candidates", NULL, access->candidates, es);
}
