/*
 * index_key.h
 *	  The hash of an index's key.
 */
#ifndef BLOOM_INDEX_KEY_H
#define BLOOM_INDEX_KEY_H

#include "utils/memutils.h"
#include "utils/rel.h"

#include "key/key.h"

typedef struct BloomIndexKey
{
	BloomKey key;
	MemoryContext scratch;

	/*
	 * Stands for all that the hashes depend on, such as a collation's version.  It is
	 * BLOOM_STALE once that has changed, and so is that of an index with mixed hashes.
	 */
	uint64 fingerprint;
} BloomIndexKey;

#define BLOOM_STALE 0

extern List *bloom_index_hashers(Relation index);
extern void bloom_index_key_init(BloomIndexKey *key, List *hashers);
extern void bloom_index_key_describe(BloomIndexKey *key);
extern void bloom_report_stale(Relation index, int level);

/* Takes a value for each of the key's hashers. */
static inline uint64
bloom_index_key_hash(BloomIndexKey *key, const Datum *values, const bool *isnull)
{
	MemoryContext caller = MemoryContextSwitchTo(key->scratch);
	uint64 hash = bloom_row_seed(0);

	if (unlikely(key->key.generation != bloom_catalog_generation))
		bloom_index_key_describe(key);
	for (int i = 0; i < key->key.type->nparts; i++)
		hash = bloom_hash_part(key->key.type->parts[i], values[i], isnull[i], hash);
	MemoryContextSwitchTo(caller);
	if (!key->scratch->isReset)
		MemoryContextReset(key->scratch);
	return hash;
}

#endif
