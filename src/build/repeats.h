/*
 * repeats.h
 *	  The hashes that occur more than once.
 */
#ifndef BLOOM_REPEATS_H
#define BLOOM_REPEATS_H

#include "build/hash_partitions.h"
#include "filter/hash_set.h"

typedef struct BloomRepeatSearch
{
	BloomHashSet seen;
	BloomHashSet seen_twice;
	uint64 *sightings;
	BloomPartitions *firsts;  /* if set, gets each hash once */
	BloomPartitions *repeats; /* if set, gets each repeated hash once */
	uint64 surplus;			  /* how many hashes were not the first of their value */
	uint64 repeated;		  /* how many values had more than one hash */
} BloomRepeatSearch;

extern void bloom_search_begin(BloomRepeatSearch *search,
							   const BloomPartitions *hashes);
extern void bloom_search_partition(BloomRepeatSearch *search,
								   const BloomHashList *partition);
extern void bloom_search_end(BloomRepeatSearch *search);

#endif
