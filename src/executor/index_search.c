/*
 * index_search.c
 *	  Putting keys to the bloom_filter indexes of some tables.
 *
 * The keys are taken in chunks that fit in memory.  A chunk is hashed and sorted once,
 * and then put to each table's index.  The keys that an index may hold are its
 * candidates.  They are looked up in the table's btree, for as long as that costs less
 * than a scan of the table.
 *
 * Costs are counted in pages of such a scan.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "storage/predicate.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "executor/index_search.h"
#include "index/index_key.h"
#include "index/probe.h"

/* Measured with all pages in memory.  From disk, lookups and scans both cost more. */
#define LOOKUP_COST 2
#define FETCH_COST 1

#define FIRST_ROOM 16

/* What a key takes beside its values: its hash twice, and its places in Hashed. */
#define BYTES_PER_KEY (2 * sizeof(uint64) + 4 * sizeof(int))

#define NO_KEY (-1)

/* A chunk, as some of the indexes hash it. */
typedef struct Hashed
{
	List *fields;
	List *hashers;
	uint64 fingerprint;
	BloomSortedHashes sorted;
	int *first_key; /* for each sorted hash */
	int *next_key;	/* for each key, the next other one with its hash */
} Hashed;

struct BloomIndexSearch
{
	List *accesses;
	BloomIndexSearchOptions options;
	double budget;
	double cost;
	int64 max_rows; /* that all accesses together may keep */
	int64 rows;
	int open_accesses; /* those that are not to scan */

	int nfields;
	int16 *lengths;
	bool *by_value;

	/* The chunk. */
	MemoryContext context;
	NullableDatum *values;
	int count;
	int room;
	Size bytes;
	List *hashed;
};

List *
bloom_types_of(List *expressions)
{
	List *types = NIL;
	ListCell *cell;

	foreach(cell, expressions)
		types = lappend_oid(types, exprType(lfirst(cell)));
	return types;
}

/* Takes the type of each field of the keys.  Lives in the current context. */
BloomIndexSearch *
bloom_index_search_create(List *accesses, List *types, BloomIndexSearchOptions options)
{
	BloomIndexSearch *search = palloc(sizeof(BloomIndexSearch));
	ListCell *cell;

	*search = (BloomIndexSearch){
		.accesses = list_copy(accesses),
		.options = options,
		.max_rows = (int64) (get_hash_memory_limit() / sizeof(ItemPointerData)),
		.open_accesses = list_length(accesses),
		.nfields = list_length(types),
		.lengths = palloc(list_length(types) * sizeof(int16)),
		.by_value = palloc(list_length(types)),
	};
	search->context = AllocSetContextCreate(CurrentMemoryContext, "bloom index search",
											ALLOCSET_DEFAULT_SIZES);
	foreach(cell, types)
		get_typlenbyval(lfirst_oid(cell), &search->lengths[foreach_current_index(cell)],
						&search->by_value[foreach_current_index(cell)]);
	foreach(cell, accesses)
	{
		BloomAccess *access = lfirst(cell);

		bloom_access_forget_rows(access);
		access->is_decided = access->index_is_stale = false;
		access->way = BLOOM_WAY_SKIP;
		access->candidates = 0;
		access->pages = RelationGetNumberOfBlocks(access->node->ss_currentRelation);
		search->budget += options.max_share * access->pages;
	}
	return search;
}

static const NullableDatum *
key_at(const BloomIndexSearch *search, int number)
{
	return &search->values[(Size) number * search->nfields];
}

static bool
are_same_keys(const BloomIndexSearch *search, int one, int other)
{
	const NullableDatum *a = key_at(search, one);
	const NullableDatum *b = key_at(search, other);

	for (int i = 0; i < search->nfields; i++)
	{
		if (a[i].isnull != b[i].isnull ||
			(!a[i].isnull && !datumIsEqual(a[i].value, b[i].value, search->by_value[i],
										   search->lengths[i])))
			return false;
	}
	return true;
}

/* Keys that differ can share a hash, and each must then be looked up. */
static void
link_keys(const BloomIndexSearch *search, Hashed *hashed, const uint64 *hashes)
{
	hashed->first_key = palloc(hashed->sorted.count * sizeof(int));
	hashed->next_key = palloc(search->count * sizeof(int));
	for (int i = 0; i < hashed->sorted.count; i++)
		hashed->first_key[i] = NO_KEY;
	for (int key = 0; key < search->count; key++)
	{
		int *first =
			&hashed->first_key[bloom_sorted_find(&hashed->sorted, hashes[key])];

		if (*first != NO_KEY && are_same_keys(search, *first, key))
			continue;
		hashed->next_key[key] = *first;
		*first = key;
	}
}

static void
hash_chunk(const BloomIndexSearch *search, Hashed *hashed)
{
	uint64 *hashes = palloc(search->count * sizeof(uint64));
	Datum values[INDEX_MAX_KEYS] = {0};
	bool isnull[INDEX_MAX_KEYS] = {0};
	BloomIndexKey key;
	ListCell *cell;

	bloom_index_key_init(&key, hashed->hashers);
	for (int i = 0; i < search->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		foreach(cell, hashed->fields)
		{
			values[foreach_current_index(cell)] =
				key_at(search, i)[lfirst_int(cell)].value;
			isnull[foreach_current_index(cell)] =
				key_at(search, i)[lfirst_int(cell)].isnull;
		}
		hashes[i] = bloom_index_key_hash(&key, values, isnull);
	}
	hashed->fingerprint = key.fingerprint;
	hashed->sorted = bloom_sort_hashes(hashes, search->count);
	link_keys(search, hashed, hashes);
}

/* The partitions of a table nearly always share one of these. */
static Hashed *
hashed_for(BloomIndexSearch *search, const BloomAccess *access)
{
	List *fields = bloom_access_setting(access, BLOOM_ACCESS_FIELDS);
	List *hashers = bloom_access_setting(access, BLOOM_ACCESS_HASHERS);
	Hashed *hashed;
	ListCell *cell;

	foreach(cell, search->hashed)
	{
		hashed = lfirst(cell);
		if (equal(hashed->fields, fields) && equal(hashed->hashers, hashers))
			return hashed;
	}
	hashed = palloc(sizeof(Hashed));
	*hashed = (Hashed){fields, hashers};
	hash_chunk(search, hashed);
	search->hashed = lappend(search->hashed, hashed);
	return hashed;
}

static double
lookups_cost(const BloomAccess *access)
{
	return (double) access->candidates * LOOKUP_COST +
		   (double) access->nrows * FETCH_COST;
}

static void
turn_to_scan(BloomIndexSearch *search, BloomAccess *access)
{
	search->cost += access->pages - lookups_cost(access);
	search->rows -= access->nrows;
	search->open_accesses--;
	bloom_access_forget_rows(access);
	access->way = BLOOM_WAY_SCAN;
}

/* How many more rows may be fetched before a scan would be better. */
static double
rows_to_spare(const BloomIndexSearch *search, const BloomAccess *access)
{
	double memory = (double) (search->max_rows - search->rows);

	if (boolVal(list_nth(access->settings, BLOOM_ACCESS_AVOIDS_SCAN)))
		return memory;
	return Min(memory, (access->pages - lookups_cost(access)) / FETCH_COST);
}

/* Returns the keys that are to be looked up, by their numbers. */
static List *
find_candidates(BloomIndexSearch *search, BloomAccess *access)
{
	bool has_btree = bloom_access_setting(access, BLOOM_ACCESS_LOOKUP) != NIL;
	Relation index = bloom_access_open(access, BLOOM_FILTER_INDEX);
	Hashed *hashed = hashed_for(search, access);
	bool *found = palloc(hashed->sorted.count);
	bool *end = found + hashed->sorted.count;
	List *keys = NIL;

	/* A writer whose key we miss then sees this lock, when it writes the key. */
	PredicateLockRelation(index, access->node->ps.state->es_snapshot);
	access->index_is_stale = !bloom_index_probe(index, hashed->fingerprint,
												&hashed->sorted, has_btree, found);
	index_close(index, NoLock);

	for (bool *at = found; !access->index_is_stale && (at = memchr(at, true, end - at));
		 at++)
	{
		for (int key = hashed->first_key[at - found]; key != NO_KEY;
			 key = hashed->next_key[key])
			keys = lappend_int(keys, key);
	}
	pfree(found);

	access->candidates += list_length(keys);
	search->cost += (double) list_length(keys) * LOOKUP_COST;
	if (keys == NIL && !access->index_is_stale)
		return NIL;

	access->way = BLOOM_WAY_LOOKUP;
	if (has_btree && keys != NIL && list_length(keys) <= rows_to_spare(search, access))
		return keys;
	list_free(keys);
	turn_to_scan(search, access);
	return NIL;
}

static void
look_up(BloomIndexSearch *search, BloomAccess *access, List *keys)
{
	int64 rows_before = access->nrows;
	int64 max_rows = rows_before + (int64) rows_to_spare(search, access);
	Relation btree = bloom_access_open(access, BLOOM_BTREE);
	IndexScanDesc scan = bloom_index_beginscan(
		access->node->ss_currentRelation, btree, access->node->ps.state->es_snapshot,
		list_length(bloom_access_setting(access, BLOOM_ACCESS_LOOKUP)));

	for (int i = 0; i < list_length(keys) && access->nrows <= max_rows; i++)
	{
		CHECK_FOR_INTERRUPTS();
		bloom_access_look_up(access, scan, key_at(search, list_nth_int(keys, i)),
							 max_rows);
	}
	index_endscan(scan);
	index_close(btree, NoLock);

	search->rows += access->nrows - rows_before;
	search->cost += (double) (access->nrows - rows_before) * FETCH_COST;
	if (access->nrows > max_rows)
		turn_to_scan(search, access);
}

static bool
is_within_budget(const BloomIndexSearch *search)
{
	return search->options.max_share == 0 || search->cost <= search->budget;
}

/* All indexes are asked first, so that no lookup is made for a search that gives up. */
static void
search_chunk(BloomIndexSearch *search)
{
	MemoryContext caller = MemoryContextSwitchTo(search->context);
	List *candidates = NIL;
	ListCell *cell;
	ListCell *keys;

	foreach(cell, search->count > 0 ? search->accesses : NIL)
	{
		BloomAccess *access = lfirst(cell);
		bool is_open = access->way != BLOOM_WAY_SCAN && access->pages > 0;

		if (is_within_budget(search))
			candidates =
				lappend(candidates, is_open ? find_candidates(search, access) : NIL);
	}
	forboth(cell, search->accesses, keys, candidates)
	{
		if (lfirst(keys) != NIL && is_within_budget(search))
			look_up(search, lfirst(cell), lfirst(keys));
	}

	MemoryContextSwitchTo(caller);
	MemoryContextReset(search->context);
	search->count = search->room = 0;
	search->bytes = 0;
	search->hashed = NIL;
}

static void
keep_key(BloomIndexSearch *search, const NullableDatum *key)
{
	MemoryContext caller = MemoryContextSwitchTo(search->context);
	Size key_bytes = search->nfields * sizeof(NullableDatum);
	NullableDatum *copy;

	if (search->count == search->room)
	{
		search->room = Max(2 * search->room, FIRST_ROOM);
		search->values = search->count > 0
							 ? repalloc(search->values, search->room * key_bytes)
							 : palloc(search->room * key_bytes);
	}
	copy = &search->values[(Size) search->count++ * search->nfields];
	for (int i = 0; i < search->nfields; i++)
	{
		copy[i] = key[i];
		if (key[i].isnull || search->by_value[i])
			continue;
		copy[i].value = datumCopy(key[i].value, false, search->lengths[i]);
		search->bytes += GetMemoryChunkSpace(DatumGetPointer(copy[i].value));
	}
	search->bytes += key_bytes + BYTES_PER_KEY;
	MemoryContextSwitchTo(caller);
}

/* Returns false once further keys can change nothing. */
bool
bloom_index_search_add(BloomIndexSearch *search, const NullableDatum *key)
{
	for (int i = 0; i < search->nfields && !search->options.nulls_are_equal; i++)
	{
		if (key[i].isnull)
			return true;
	}
	keep_key(search, key);
	if (search->bytes >= Min(get_hash_memory_limit(), MaxAllocSize / 4))
		search_chunk(search);
	return search->open_accesses > 0 && is_within_budget(search);
}

/* Ends the search, and leaves all its tables to be scanned. */
void
bloom_index_search_abandon(BloomIndexSearch *search)
{
	ListCell *cell;

	foreach(cell, search->accesses)
		bloom_access_forget_rows(lfirst(cell));
	MemoryContextDelete(search->context);
}

/* Ends the search.  Returns false if it gave up, and otherwise decides each access. */
bool
bloom_index_search_finish(BloomIndexSearch *search)
{
	ListCell *cell;

	search_chunk(search);
	if (!is_within_budget(search))
	{
		bloom_index_search_abandon(search);
		return false;
	}
	foreach(cell, search->accesses)
		bloom_access_decide(lfirst(cell));
	MemoryContextDelete(search->context);
	return true;
}
