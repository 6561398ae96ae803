/*
 * hash_set.h
 *	  Exact sets of hashes, and the count of distinct hashes from a sample.
 */
#ifndef BLOOM_HASH_SET_H
#define BLOOM_HASH_SET_H

/* A sample counts this many exactly.  Past it, the standard error is under 0.8%. */
#define BLOOM_SAMPLE_LIMIT 32768

typedef struct BloomHashSet
{
	uint64 *slots; /* 0 marks a free slot */
	int bits;	   /* there are 2^bits slots */
	size_t count;
	bool has_zero;
	uint64 ceiling; /* a sample holds only the hashes up to this */
} BloomHashSet;

extern void bloom_hashset_init(BloomHashSet *set, uint64 expected);
extern void bloom_hashset_clear(BloomHashSet *set);
extern size_t bloom_hashset_add(BloomHashSet *set, const uint64 *hashes, size_t n,
								uint64 *repeats);

extern void bloom_sample_init(BloomHashSet *sample, uint64 total);
extern void bloom_sample_add(BloomHashSet *sample, const uint64 *hashes, size_t n);
extern double bloom_sample_finish(BloomHashSet *sample, uint64 total);

#endif
