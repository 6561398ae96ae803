/*
 * hash_partitions.h
 *	  All the hashes of an aggregate that sizes its filter at the end.
 */
#ifndef BLOOM_HASH_PARTITIONS_H
#define BLOOM_HASH_PARTITIONS_H

#include "build/hash_list.h"

#define BLOOM_PARTITION_BITS 9
#define BLOOM_PARTITIONS (1 << BLOOM_PARTITION_BITS)

/* From this size on, the partitions' buffers take less memory than the result. */
#define BLOOM_SPLIT_HASHES ((uint64) 512 * 1024)

/* All zeros but for first.context is an empty bag. */
typedef struct BloomBag
{
	BloomSpool first;		/* all hashes, until the bag splits */
	BloomSpool *partitions; /* then all hashes, by their top bits */
} BloomBag;

extern void bloom_bag_split(BloomBag *bag);
extern void bloom_bag_read(const BloomBag *bag, BloomSpoolReader reader, void *arg);
extern uint64 bloom_bag_length(const BloomBag *bag);
extern double bloom_bag_distinct(const BloomBag *bag);
extern void bloom_bag_compact(BloomBag *bag, double distinct);
extern void bloom_bag_find_repeats(const BloomBag *bag, BloomBag *repeats);

extern void bloom_bag_serialize(BloomBag *bag, StringInfo out,
								MemoryContext query_context);
extern void bloom_bag_deserialize(BloomBag *bag, StringInfo in);

static inline size_t
bloom_partition_of(uint64 hash)
{
	return hash >> (64 - BLOOM_PARTITION_BITS);
}

static inline void
bloom_bag_add(BloomBag *bag, uint64 hash)
{
	BloomSpool *spool =
		bag->partitions ? &bag->partitions[bloom_partition_of(hash)] : &bag->first;

	bloom_spool_append(spool, hash);
	if (unlikely(bloom_spool_length(&bag->first) >= BLOOM_SPLIT_HASHES))
		bloom_bag_split(bag);
}

#endif
