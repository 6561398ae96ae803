/*
 * sorted_hashes.c
 *	  Distinct hashes in order, which is the order of their pages.
 *
 * Hashes are evenly spread, so one pass of a bucket sort nearly sorts them.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"

#include "index/sorted_hashes.h"

/* Only repeated or chosen keys fill a bucket so far. */
#define MAX_INSERTION_SORT 32

#define ST_SORT quicksort
#define ST_ELEMENT_TYPE uint64
#define ST_COMPARE(a, b) ((*(a) > *(b)) - (*(a) < *(b)))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static void
choose_buckets(BloomSortedHashes *sorted, const uint64 *hashes, int n)
{
	uint64 lowest = PG_UINT64_MAX;
	uint64 highest = 0;

	for (int i = 0; i < n; i++)
	{
		lowest = Min(lowest, hashes[i]);
		highest = Max(highest, hashes[i]);
	}
	sorted->lowest = lowest;
	sorted->span = highest - lowest;
	sorted->shift =
		Max(pg_leftmost_one_pos64(sorted->span | 1) - pg_leftmost_one_pos32(n), 0);
}

/* Leaves in starts[b] where bucket b starts. */
static void
fill_buckets(BloomSortedHashes sorted, int nbuckets, const uint64 *hashes, int n)
{
	for (int i = 0; i < n; i++)
		sorted.starts[(hashes[i] - sorted.lowest) >> sorted.shift]++;
	for (int b = 1; b <= nbuckets; b++)
		sorted.starts[b] += sorted.starts[b - 1];
	for (int i = 0; i < n; i++)
		sorted.hashes[--sorted.starts[(hashes[i] - sorted.lowest) >> sorted.shift]] =
			hashes[i];
	for (int b = 0; b < nbuckets; b++)
	{
		int size = sorted.starts[b + 1] - sorted.starts[b];

		if (unlikely(size > MAX_INSERTION_SORT))
			quicksort(&sorted.hashes[sorted.starts[b]], size);
	}
}

/* Returns whether any two hashes are equal. */
static bool
insertion_sort(uint64 *hashes, int n)
{
	bool has_repeats = false;

	for (int i = 1; i < n; i++)
	{
		uint64 hash = hashes[i];
		int to = i;

		for (; to > 0 && hashes[to - 1] > hash; to--)
			hashes[to] = hashes[to - 1];
		hashes[to] = hash;
		has_repeats |= to > 0 && hashes[to - 1] == hash;
	}
	return has_repeats;
}

static void
remove_repeats(BloomSortedHashes *sorted, int nbuckets)
{
	int kept = 0;

	for (int b = 0, i = 0; b < nbuckets; b++)
	{
		sorted->starts[b] = kept;
		for (; i < sorted->starts[b + 1]; i++)
		{
			if (kept == 0 || sorted->hashes[i] != sorted->hashes[kept - 1])
				sorted->hashes[kept++] = sorted->hashes[i];
		}
	}
	sorted->count = sorted->starts[nbuckets] = kept;
}

/* Allocates in the current context. */
BloomSortedHashes
bloom_sort_hashes(const uint64 *hashes, int n)
{
	BloomSortedHashes sorted = {.hashes = palloc(n * sizeof(uint64)), .count = n};
	int nbuckets;

	Assert(n > 0);
	choose_buckets(&sorted, hashes, n);
	nbuckets = (int) (sorted.span >> sorted.shift) + 1;
	sorted.starts = palloc0((nbuckets + 1) * sizeof(int));
	fill_buckets(sorted, nbuckets, hashes, n);
	if (insertion_sort(sorted.hashes, n))
		remove_repeats(&sorted, nbuckets);
	return sorted;
}

void
bloom_sorted_free(BloomSortedHashes *sorted)
{
	pfree(sorted->hashes);
	pfree(sorted->starts);
}
