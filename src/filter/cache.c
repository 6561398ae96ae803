/*
 * cache.c
 *	  The stored filters that a transaction probes.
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
#include "lib/ilist.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "filter/alloc.h"
#include "filter/cache.h"
#include "filter/stored.h"

/* Fetching a slice takes about as long as reading this much in sequence. */
#define SLICE_COST_BYTES 16384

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
		return bloom_toast_pointer(value);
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
	if (!whole || (bloom_stored_can_slice(value) && size > BLOOM_CACHED_BYTES))
		head = bloom_stored_read_head(value, size);
	if (!whole)
		size = bloom_head_size(head);

	if (entry)
		evict(entry);
	make_room(size);

	/* Until it is complete, an error frees the copy with the caller's memory. */
	loaded.context = AllocSetContextCreate(CurrentMemoryContext, "cached bloom",
										   ALLOCSET_SMALL_SIZES);
	if (whole)
		loaded.filter = bloom_stored_read_into(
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
		return load(value,
					!bloom_stored_can_slice(value) ||
						(size_t) id.va_rawsize <= (1 + nprobes) * SLICE_COST_BYTES);
	dlist_move_head(&cache->by_recency, &entry->recency);
	return entry;
}

/*
 * A filter that is compressed or lies in a TOAST table, for that many probes.  It
 * is the whole filter or only its head, and is valid until the next call.
 */
const BloomFilter *
bloom_cache_get(struct varlena *value, size_t nprobes, bool *whole)
{
	CacheEntry *entry;

	Assert(VARATT_IS_EXTERNAL_ONDISK(value) || VARATT_IS_COMPRESSED(value));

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
	*whole = entry->whole;
	return entry->filter;
}
