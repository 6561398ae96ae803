/*
 * hash_set.c
 *	  An exact set of hashes.
 *
 * The server's simplehash would spend a status byte and a second hash on each
 * entry.  Here an entry is its own hash, and a set is a bare array.
 */
#include "postgres.h"

#include "common/pg_prng.h"
#include "port/pg_bitutils.h"

#include "filter/alloc.h"
#include "filter/hash_set.h"

#define PREFETCH_DISTANCE 16

/* A set starts no larger than this, since the hashes to come may all be equal. */
#define MAX_INITIAL_BITS 21

static void
allocate(BloomHashSet *set, int bits)
{
	set->bits = bits;
	set->slots = bloom_alloc(CurrentMemoryContext, sizeof(uint64) << bits);
	bloom_hash_set_clear(set);
}

/* Moves the hashes up to the ceiling into new slots. */
static void
rebuild(BloomHashSet *set, int bits, uint64 ceiling)
{
	BloomHashSet old = *set;

	allocate(set, bits);
	if (old.has_zero)
		bloom_hash_set_insert(set, 0);
	for (size_t i = 0; i < (size_t) 1 << old.bits; i++)
	{
		if (old.slots[i] != 0 && old.slots[i] <= ceiling)
			bloom_hash_set_insert(set, old.slots[i]);
	}
	pfree(old.slots);
}

void
bloom_hash_set_init(BloomHashSet *set, uint64 expected)
{
	set->multiplier = pg_prng_uint64(&pg_global_prng_state) | 1;
	allocate(set, Min((int) pg_ceil_log2_64(4 * Max(expected, 1)), MAX_INITIAL_BITS));
}

void
bloom_hash_set_clear(BloomHashSet *set)
{
	memset(set->slots, 0, sizeof(uint64) << set->bits);
	set->count = 0;
	set->has_zero = false;
}

void
bloom_hash_set_drop_above(BloomHashSet *set, uint64 ceiling)
{
	rebuild(set, set->bits, ceiling);
}

/*
 * Adds hashes, making room as needed.  Copies the wanted ones to sightings, which
 * may be the same array, and returns how many they are.
 */
size_t
bloom_hash_set_add(BloomHashSet *set, const uint64 *hashes, size_t n,
				   BloomSightings wanted, uint64 *sightings)
{
	BloomHashSet local;
	size_t count = 0;

	while (2 * (set->count + n) > (size_t) 1 << set->bits)
		rebuild(set, set->bits + 1, PG_UINT64_MAX);

	/* A copy stays in registers: the stores to the slots cannot alias it. */
	local = *set;
	for (size_t i = 0; i < n; i++)
	{
		uint64 hash = hashes[i];

		if (i + PREFETCH_DISTANCE < n)
			__builtin_prefetch(&local.slots[bloom_hash_set_home(
				&local, hashes[i + PREFETCH_DISTANCE])]);
		sightings[count] = hash;
		count +=
			bloom_hash_set_insert(&local, hash) == (wanted == BLOOM_LATER_SIGHTINGS);
	}
	*set = local;
	return count;
}
