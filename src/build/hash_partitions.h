/*
 * hash_partitions.h
 *	  All the hashes of a filter that is sized at the end.
 */
#ifndef BLOOM_HASH_PARTITIONS_H
#define BLOOM_HASH_PARTITIONS_H

#include "build/hash_list.h"
#include "filter/distinct_sample.h"

#define BLOOM_PARTITION_BITS 9
#define BLOOM_PARTITIONS (1 << BLOOM_PARTITION_BITS)

/*
 * The hashes are split when there are this many.  From then on, the partitions'
 * buffers take less memory than the filter will.
 */
#define BLOOM_SPLIT_HASHES ((uint64) 512 * 1024)

/* All zeros but for whole.spill is an empty one. */
typedef struct BloomPartitions
{
	BloomHashList whole;  /* all hashes, until they are split */
	BloomHashList *split; /* then all hashes, by their top bits */
} BloomPartitions;

extern void bloom_partitions_split(BloomPartitions *hashes);
extern void bloom_partitions_add_many(void *hashes, const uint64 *more, size_t n);
extern void bloom_partitions_free(BloomPartitions *hashes);
extern uint64 bloom_partitions_length(const BloomPartitions *hashes);
extern void bloom_partitions_sample(const BloomPartitions *hashes, BloomSample *sample);
extern void bloom_partitions_add_set(BloomPartitions *hashes, const BloomHashSet *set);

extern void bloom_partitions_serialize(BloomPartitions *hashes, StringInfo out);
extern void bloom_partitions_deserialize(BloomPartitions *hashes, bool in_place,
										 StringInfo in);

static inline int
bloom_partitions_count(const BloomPartitions *hashes)
{
	return hashes->split ? BLOOM_PARTITIONS : 1;
}

static inline BloomHashList *
bloom_partition(const BloomPartitions *hashes, int n)
{
	Assert(n >= 0 && n < bloom_partitions_count(hashes));
	return hashes->split ? &hashes->split[n]
						 : unconstify(BloomHashList *, &hashes->whole);
}

static inline int
bloom_partition_of(uint64 hash)
{
	return (int) (hash >> (64 - BLOOM_PARTITION_BITS));
}

static inline void
bloom_partitions_add(BloomPartitions *hashes, uint64 hash)
{
	if (hashes->split)
		bloom_list_append(&hashes->split[bloom_partition_of(hash)], hash);
	else
	{
		bloom_list_append(&hashes->whole, hash);
		if (unlikely(bloom_list_length(&hashes->whole) >= BLOOM_SPLIT_HASHES))
			bloom_partitions_split(hashes);
	}
}

#endif
