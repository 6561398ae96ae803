/*
 * sorted_hashes.h
 *	  Distinct hashes in order, which is the order of their pages.
 */
#ifndef BLOOM_SORTED_HASHES_H
#define BLOOM_SORTED_HASHES_H

typedef struct BloomSortedHashes
{
	uint64 *hashes;
	int count;

	/* A directory: where the hashes start that have each (hash - lowest) >> shift. */
	int *starts;
	uint64 lowest;
	uint64 span;
	int shift;
} BloomSortedHashes;

extern BloomSortedHashes bloom_sort_hashes(const uint64 *hashes, int n);
extern void bloom_sorted_free(BloomSortedHashes *sorted);

/* The first position from "low" on that has at least this hash, or else "high". */
static inline int
bloom_first_at_least(const uint64 *hashes, int low, int high, uint64 hash)
{
	while (low < high)
	{
		int middle = low + (high - low) / 2;

		if (hashes[middle] < hash)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The position of the hash, or -1. */
static inline int
bloom_sorted_find(const BloomSortedHashes *sorted, uint64 hash)
{
	const int *bucket;
	int at;

	if (hash - sorted->lowest > sorted->span)
		return -1;
	bucket = &sorted->starts[(hash - sorted->lowest) >> sorted->shift];
	at = bloom_first_at_least(sorted->hashes, bucket[0], bucket[1], hash);
	return at < bucket[1] && sorted->hashes[at] == hash ? at : -1;
}

#endif
