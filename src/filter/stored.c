/*
 * stored.c
 *	  From a Datum to a filter, reading no more of it than is needed.
 *
 * A filter in a TOAST table is first probed by slices.  Once those have cost as
 * much as reading all of it would, it is read into a cache.  So no pattern of
 * probes costs much more than twice the better of the two ways.
 *
 * The cache is keyed by what a value is, never by where it lies: by its TOAST
 * pointer or by its compressed bytes.  One cache serves all call sites, so a
 * scan of a hundred partitions holds one copy.  It ends with the transaction.
 *
 * Once the OID counter has wrapped, the pointer of a removed value can go to a
 * new one.  So the cache also ends when a value may have been removed: by
 * VACUUM once our xmin has moved, or by TRUNCATE.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/heaptoast.h"
#include "access/table.h"
#include "access/tableam.h"
#include "lib/ilist.h"
#include "miscadmin.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "filter/expanded.h"
#include "filter/filter.h"
#include "filter/alloc.h"
#include "filter/stored.h"

/* Fetching a slice takes about as long as reading this much in sequence. */
#define SLICE_COST_BYTES 16384

#define PROBE_BATCH_SIZE 4096

typedef struct CacheEntry
{
	varatt_external id; /* for a compressed value, a hash of its bytes */
	dlist_node recency;
	MemoryContext context;
	size_t bytes; /* as counted against the bound */

	const BloomFilter *filter; /* the head, or if whole is set all of it */
	bool whole;
	size_t slice_cost;
	struct varlena *compressed;
} CacheEntry;

typedef struct Cache
{
	MemoryContext context;
	MemoryContextCallback forget;
	HTAB *entries;
	dlist_head by_recency;
	CacheEntry *latest;
	size_t bytes;

	TransactionId xmin; /* the cache is good while TransactionXmin is this */
	List *toast_tables;
} Cache;

int bloom_cache_size;

static Cache *cache;

static void
check_stored(const BloomFilter *filter, size_t size)
{
	const char *problem = bloom_check_layout(filter, size);

	if (problem)
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("stored bloom filter is damaged"), errdetail("%s", problem));
}

static varatt_external
toast_pointer(const struct varlena *value)
{
	varatt_external pointer;

	VARATT_EXTERNAL_GET_POINTER(pointer, value);
	return pointer;
}

static bool
can_slice(const struct varlena *value)
{
	return VARATT_IS_EXTERNAL_ONDISK(value) &&
		   !VARATT_EXTERNAL_IS_COMPRESSED(toast_pointer(value));
}

/* Detoasts straight into memory of the caller's choice. */
static BloomFilter *
read_into(void *memory, struct varlena *value, size_t size)
{
	if (can_slice(value))
	{
		varatt_external pointer = toast_pointer(value);
		Relation toast = table_open(pointer.va_toastrelid, AccessShareLock);
		int32 length = (int32) (size - VARHDRSZ);

		SET_VARSIZE(memory, size);
		table_relation_fetch_toast_slice(toast, pointer.va_valueid, length, 0, length,
										 memory);
		table_close(toast, AccessShareLock);
	}
	else
	{
		struct varlena *plain = pg_detoast_datum(value);

		bloom_fill(memory, plain, size);
		if (plain != value)
			pfree(plain);
	}
	check_stored(memory, size);
	return memory;
}

/* A copy that the caller owns. */
BloomFilter *
bloom_stored_copy(Datum value, MemoryContext context)
{
	size_t size;

	if (VARATT_IS_EXTERNAL_EXPANDED(DatumGetPointer(value)))
		return bloom_filter_copy(bloom_stored_whole(value), context);
	size = toast_raw_datum_size(value);
	return read_into(bloom_alloc(context, size),
					 (struct varlena *) DatumGetPointer(value), size);
}

/* The whole filter, for reading once.  Bypasses the cache. */
const BloomFilter *
bloom_stored_whole(Datum value)
{
	if (VARATT_IS_EXTERNAL_EXPANDED(DatumGetPointer(value)))
		return ((BloomExpanded *) DatumGetEOHP(value))->filter;
	if (VARATT_IS_EXTENDED(DatumGetPointer(value)))
		return bloom_stored_copy(value, CurrentMemoryContext);
	return (const BloomFilter *) DatumGetPointer(value);
}

/* Reads the head into the current context.  One TOAST chunk nearly always holds it. */
static const BloomFilter *
read_head(struct varlena *value, size_t size)
{
	const BloomFilter *head =
		(const BloomFilter *) detoast_attr_slice(value, 0, TOAST_MAX_CHUNK_SIZE);

	if (size >= sizeof(BloomFilter) && bloom_head_size(head) > VARSIZE(head))
		head = (const BloomFilter *) detoast_attr_slice(
			value, 0, (int32) (Min(bloom_head_size(head), size) - VARHDRSZ));
	check_stored(head, size);
	return head;
}

static void
forget_cache(void *arg)
{
	cache = NULL;
}

/* A reader may be open, so this frees nothing. */
static void
expire_cache(Datum arg, Oid table)
{
	if (cache && (!OidIsValid(table) || list_member_oid(cache->toast_tables, table)))
		cache->xmin = InvalidTransactionId;
}

static void
watch_table(Oid table)
{
	static bool registered;
	MemoryContext caller;

	if (!registered)
		CacheRegisterRelcacheCallback(expire_cache, (Datum) 0);
	registered = true;

	caller = MemoryContextSwitchTo(cache->context);
	cache->toast_tables = list_append_unique_oid(cache->toast_tables, table);
	MemoryContextSwitchTo(caller);
}

static void
create_cache(void)
{
	MemoryContext context = AllocSetContextCreate(TopTransactionContext, "bloom cache",
												  ALLOCSET_DEFAULT_SIZES);
	Cache *fresh = MemoryContextAllocZero(context, sizeof(Cache));
	HASHCTL control = {.keysize = sizeof(varatt_external),
					   .entrysize = sizeof(CacheEntry),
					   .hcxt = context};

	fresh->context = context;
	fresh->xmin = TransactionXmin;
	fresh->entries = hash_create("bloom cache entries", 16, &control,
								 HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	dlist_init(&fresh->by_recency);
	fresh->forget.func = forget_cache;
	MemoryContextRegisterResetCallback(context, &fresh->forget);
	cache = fresh;
}

static void
evict(CacheEntry *entry)
{
	if (cache->latest == entry)
		cache->latest = NULL;
	Assert(cache->bytes >= entry->bytes);
	cache->bytes -= entry->bytes;
	dlist_delete(&entry->recency);
	MemoryContextDelete(entry->context);
	hash_search(cache->entries, &entry->id, HASH_REMOVE, NULL);
}

/* Evicts until that much more fits, or nothing is left. */
static void
make_room(size_t bytes)
{
	while (cache->bytes + bytes > (size_t) bloom_cache_size * 1024 &&
		   !dlist_is_empty(&cache->by_recency))
		evict(dlist_tail_element(CacheEntry, recency, &cache->by_recency));
}

static varatt_external
cache_id(const struct varlena *value)
{
	varatt_external id = {0};
	uint64 hash;

	if (VARATT_IS_EXTERNAL_ONDISK(value))
		return toast_pointer(value);
	hash = XXH64(value, VARSIZE(value), 0);
	id.va_extinfo = (uint32) (hash >> 32);
	id.va_valueid = (Oid) hash;
	return id;
}

static inline bool
entry_holds(const CacheEntry *entry, const struct varlena *value)
{
	if (VARATT_IS_EXTERNAL(value))
		return memcmp(&entry->id, VARDATA_EXTERNAL(value), sizeof(entry->id)) == 0;
	return entry->compressed != NULL && VARSIZE(entry->compressed) == VARSIZE(value) &&
		   memcmp(entry->compressed, value, VARSIZE(value)) == 0;
}

/* Reads the value or its head into the cache, in place of any entry with its id. */
static CacheEntry *
load(struct varlena *value, bool whole)
{
	CacheEntry loaded = {.id = cache_id(value), .whole = whole};
	size_t size = toast_raw_datum_size(PointerGetDatum(value));
	CacheEntry *entry = hash_search(cache->entries, &loaded.id, HASH_FIND, NULL);
	const BloomFilter *head = NULL;

	if (VARATT_IS_EXTERNAL(value))
		watch_table(loaded.id.va_toastrelid);

	/* The head of a large filter tells where to align its blocks. */
	if (!whole || (can_slice(value) && size > BLOOM_CACHED_BYTES))
		head = read_head(value, size);
	if (!whole)
		size = bloom_head_size(head);

	if (entry)
		evict(entry);
	make_room(size);

	/* Until it is complete, an error frees the copy with the caller's memory. */
	loaded.context = AllocSetContextCreate(CurrentMemoryContext, "cached bloom",
										   ALLOCSET_SMALL_SIZES);
	if (whole)
		loaded.filter = read_into(
			bloom_alloc_aligned(loaded.context, size, head ? bloom_head_size(head) : 0),
			value, size);
	else
		loaded.filter = memcpy(MemoryContextAlloc(loaded.context, size), head, size);
	if (!VARATT_IS_EXTERNAL(value))
		loaded.compressed = memcpy(MemoryContextAlloc(loaded.context, VARSIZE(value)),
								   value, VARSIZE(value));
	loaded.bytes =
		sizeof(CacheEntry) + MemoryContextMemAllocated(loaded.context, false);

	entry = hash_search(cache->entries, &loaded.id, HASH_ENTER, NULL);
	*entry = loaded;
	MemoryContextSetParent(entry->context, cache->context);
	dlist_push_head(&cache->by_recency, &entry->recency);
	cache->bytes += entry->bytes;
	return entry;
}

static CacheEntry *
find_entry(struct varlena *value, size_t nprobes)
{
	varatt_external id = cache_id(value);
	CacheEntry *entry;

	if (cache == NULL)
		create_cache();
	entry = hash_search(cache->entries, &id, HASH_FIND, NULL);
	if (entry == NULL || !entry_holds(entry, value))
		return load(value, !can_slice(value) || (size_t) id.va_rawsize <=
													(1 + nprobes) * SLICE_COST_BYTES);
	dlist_move_head(&cache->by_recency, &entry->recency);
	return entry;
}

BloomReader
bloom_reader_open_toasted(Datum datum, size_t nprobes)
{
	struct varlena *value = (struct varlena *) DatumGetPointer(datum);
	CacheEntry *entry;

	if (!VARATT_IS_EXTERNAL_ONDISK(value) && !VARATT_IS_COMPRESSED(value))
		return (BloomReader){VARATT_IS_EXTERNAL(value)
								 ? bloom_stored_whole(datum)
								 : (const BloomFilter *) detoast_attr(value),
							 NULL};

	if (cache && unlikely(cache->xmin != TransactionXmin))
		MemoryContextDelete(cache->context);

	entry = cache ? cache->latest : NULL;
	if (entry == NULL || !entry_holds(entry, value))
		entry = find_entry(value, nprobes);
	if (!entry->whole)
	{
		entry->slice_cost += nprobes * entry->filter->nlayers * SLICE_COST_BYTES;
		if (entry->slice_cost >= (size_t) entry->id.va_rawsize)
			entry = load(value, true);
	}
	cache->latest = entry;
	return (BloomReader){entry->filter, entry->whole ? NULL : value};
}

/* The layer's blocks start at this offset in the filter. */
static bool
sliced_layer_contains(struct varlena *value, const BloomLayer *layer, size_t start,
					  uint64 hash)
{
	static const BloomLayer one_block = {.nblocks = 1, .blocks_per_key = 1};
	bool found = true;

	for (int j = 0; j < layer->blocks_per_key && found; j++)
	{
		uint64 nth = bloom_nth_hash(hash, j);
		size_t offset =
			start + bloom_block_index(nth, layer->nblocks) * sizeof(BloomBlock);
		struct varlena *block =
			detoast_attr_slice(value, (int32) (offset - VARHDRSZ), sizeof(BloomBlock));

		Assert(VARSIZE(block) == VARHDRSZ + sizeof(BloomBlock));
		found = bloom_kernel->contains(&one_block, (const BloomBlock *) VARDATA(block),
									   nth);
		pfree(block);
	}
	return found;
}

bool
bloom_reader_contains_sliced(BloomReader reader, bool new_hash, uint64 hash)
{
	size_t start = bloom_filter_size(reader.filter);

	/* The last layer is the largest, and the likeliest to hold the key. */
	for (int i = reader.filter->nlayers - 1; i >= 0; i--)
	{
		const BloomLayer *layer = &reader.filter->layers[i];

		CHECK_FOR_INTERRUPTS();
		start -= bloom_layer_bytes(layer);
		if (layer->new_hash == new_hash &&
			sliced_layer_contains(reader.sliced, layer, start, hash))
			return true;
	}
	return false;
}

/* As bloom_filter_probe(), for any number of hashes. */
void
bloom_reader_probe(BloomReader reader, bool new_hash, const uint64 *hashes, size_t n,
				   bool *found)
{
	size_t step = reader.sliced ? 1 : PROBE_BATCH_SIZE;

	for (size_t i = 0; i < n; i += step)
	{
		if (reader.sliced)
			found[i] |= bloom_reader_contains_sliced(reader, new_hash, hashes[i]);
		else
			bloom_filter_probe(reader.filter, new_hash, &hashes[i], Min(n - i, step),
							   &found[i]);
	}
}
