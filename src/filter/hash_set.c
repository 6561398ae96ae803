/*
 * hash_set.c
 *	  Exact sets of hashes, and the count of distinct hashes from a sample.
 *
 * The server's simplehash would spend a status byte and a second hash on each
 * entry.  Here an entry is its own hash, and a set is a bare array.
 */
#include "postgres.h"

#include <math.h>

#include "common/pg_prng.h"
#include "port/pg_bitutils.h"

#include "filter/hash_set.h"
#include "filter/alloc.h"

#define PREFETCH_DISTANCE 16

/* A set starts no larger than this, since all its hashes may be one. */
#define MAX_INITIAL_BITS 21

/* Three standard errors: an estimate is meant to be on the high side. */
#define SAMPLE_MARGIN 1.024

/* Secret, so that chosen keys cannot crowd into one run of slots. */
static uint64 multiplier;

static inline size_t
home_slot(uint64 hash, int bits)
{
	return (hash * multiplier) >> (64 - bits);
}

/* Returns whether the hash was there already.  The set must have room. */
static inline bool
insert(BloomHashSet *set, uint64 hash)
{
	size_t mask = ((size_t) 1 << set->bits) - 1;
	size_t slot = home_slot(hash, set->bits);
	bool found;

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

static void
allocate(BloomHashSet *set, int bits)
{
	set->bits = bits;
	set->slots = bloom_alloc(CurrentMemoryContext, sizeof(uint64) << bits);
	bloom_hashset_clear(set);
}

/* Moves the hashes up to the ceiling into new slots. */
static void
rebuild(BloomHashSet *set, int bits)
{
	BloomHashSet old = *set;

	allocate(set, bits);
	if (old.has_zero)
		insert(set, 0);
	for (size_t i = 0; i < (size_t) 1 << old.bits; i++)
	{
		if (old.slots[i] != 0 && old.slots[i] <= set->ceiling)
			insert(set, old.slots[i]);
	}
	pfree(old.slots);
}

void
bloom_hashset_init(BloomHashSet *set, uint64 expected)
{
	if (multiplier == 0)
		multiplier = pg_prng_uint64(&pg_global_prng_state) | 1;
	set->ceiling = PG_UINT64_MAX;
	allocate(set, Min((int) pg_ceil_log2_64(4 * Max(expected, 1)), MAX_INITIAL_BITS));
}

void
bloom_hashset_clear(BloomHashSet *set)
{
	memset(set->slots, 0, sizeof(uint64) << set->bits);
	set->count = 0;
	set->has_zero = false;
}

/* Adds hashes.  Copies those it held already to repeats, and returns how many. */
size_t
bloom_hashset_add(BloomHashSet *set, const uint64 *hashes, size_t n, uint64 *repeats)
{
	BloomHashSet local;
	size_t nrepeats = 0;

	while (2 * (set->count + n) > (size_t) 1 << set->bits)
		rebuild(set, set->bits + 1);

	/* A copy stays in registers: the stores to the slots cannot alias it. */
	local = *set;
	for (size_t i = 0; i < n; i++)
	{
		if (i + PREFETCH_DISTANCE < n)
			__builtin_prefetch(
				&local.slots[home_slot(hashes[i + PREFETCH_DISTANCE], local.bits)]);
		repeats[nrepeats] = hashes[i];
		nrepeats += insert(&local, hashes[i]);
	}
	*set = local;
	return nrepeats;
}

/*
 * A sample is the set of hashes under a ceiling, which is halved whenever the
 * set is full.  It is exact for small inputs, costs one comparison a hash for
 * large ones, and does not depend on their order.
 */
void
bloom_sample_init(BloomHashSet *sample, uint64 total)
{
	bloom_hashset_init(sample, Min(total, BLOOM_SAMPLE_LIMIT));
}

void
bloom_sample_add(BloomHashSet *sample, const uint64 *hashes, size_t n)
{
	for (size_t i = 0; i < n; i++)
	{
		if (hashes[i] > sample->ceiling)
			continue;
		insert(sample, hashes[i]);
		while (sample->count > BLOOM_SAMPLE_LIMIT)
		{
			sample->ceiling >>= 1;
			rebuild(sample, sample->bits);
		}
	}
}

/* Frees the sample, and returns how many of the total hashes are distinct. */
double
bloom_sample_finish(BloomHashSet *sample, uint64 total)
{
	double distinct = (double) sample->count;

	pfree(sample->slots);
	if (sample->ceiling != PG_UINT64_MAX)
		distinct = ceil(distinct * SAMPLE_MARGIN * 0x1p64 / (double) sample->ceiling);
	return fmin(fmax(distinct, 1), (double) total);
}
