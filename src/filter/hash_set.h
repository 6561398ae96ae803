/*
 * hash_set.h
 *	  An exact set of hashes.
 */
#ifndef BLOOM_HASH_SET_H
#define BLOOM_HASH_SET_H

typedef struct BloomHashSet
{
	uint64 *slots;	   /* 0 marks a free slot */
	int bits;		   /* there are 2^bits slots */
	uint64 multiplier; /* secret, so that chosen keys cannot crowd into a few slots */
	size_t count;
	bool has_zero;
} BloomHashSet;

/* Which of the hashes that are added to a set to report. */
typedef enum BloomSightings
{
	BLOOM_FIRST_SIGHTINGS,
	BLOOM_LATER_SIGHTINGS,
} BloomSightings;

extern void bloom_hash_set_init(BloomHashSet *set, uint64 expected);
extern void bloom_hash_set_clear(BloomHashSet *set);
extern void bloom_hash_set_drop_above(BloomHashSet *set, uint64 ceiling);
extern size_t bloom_hash_set_add(BloomHashSet *set, const uint64 *hashes, size_t n,
								 BloomSightings wanted, uint64 *sightings);

static inline size_t
bloom_hash_set_home(const BloomHashSet *set, uint64 hash)
{
	return (hash * set->multiplier) >> (64 - set->bits);
}

/* Returns whether the hash was there already.  The set must have room. */
static inline bool
bloom_hash_set_insert(BloomHashSet *set, uint64 hash)
{
	size_t mask = ((size_t) 1 << set->bits) - 1;
	size_t slot = bloom_hash_set_home(set, hash);
	bool found;

	Assert(set->count < mask);
	if (unlikely(hash == 0))
	{
		found = set->has_zero;
		set->has_zero = true;
	}
	else
	{
		while (set->slots[slot] != 0 && set->slots[slot] != hash)
			slot = (slot + 1) & mask;
		found = set->slots[slot] != 0;
		set->slots[slot] = hash;
	}
	set->count += !found;
	return found;
}

#endif
