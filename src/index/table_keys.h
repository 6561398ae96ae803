/*
 * table_keys.h
 *	  The hashes of all keys that a new index must have.
 */
#ifndef BLOOM_TABLE_KEYS_H
#define BLOOM_TABLE_KEYS_H

#include "nodes/execnodes.h"

#include "build/hash_partitions.h"
#include "index/index_key.h"

extern double bloom_hash_table_keys(Relation table, Relation index, IndexInfo *info,
									BloomIndexKey *key, BloomPartitions *hashes);

#endif
