/*
 * bag.h
 *	  All the hashes of an aggregate that sizes its filter at the end.
 */
#ifndef BLOOM_BAG_H
#define BLOOM_BAG_H

#include "spool.h"

/* With these many, a partition of 100 million keys is searched in the CPU's cache. */
#define BLOOM_PARTITION_BITS 9
#define BLOOM_PARTITIONS (1 << BLOOM_PARTITION_BITS)

/* A bag that is to be searched for repeats splits at this size. */
#define BLOOM_SPLIT_HASHES 65536

typedef struct BloomBag
{
	BloomSpool first;		/* all hashes, until the bag splits */
	BloomSpool *partitions; /* then all hashes, by their top bits */
} BloomBag;

extern void bloom_bag_split(BloomBag *bag);
extern void bloom_bag_serialize(BloomBag *bag, StringInfo out,
								MemoryContext query_context);
extern void bloom_bag_deserialize(BloomBag *bag, StringInfo in, bool for_repeats);
extern void bloom_bag_find_repeats(const BloomBag *bag, BloomSpool *repeats);

static inline void
bloom_bag_add(BloomBag *bag, uint64 hash, bool for_repeats)
{
	if (for_repeats && bag->partitions)
	{
		bloom_spool_append(&bag->partitions[hash >> (64 - BLOOM_PARTITION_BITS)], hash);
		return;
	}
	bloom_spool_append(&bag->first, hash);
	if (for_repeats && bloom_spool_length(&bag->first) >= BLOOM_SPLIT_HASHES)
		bloom_bag_split(bag);
}

#endif
