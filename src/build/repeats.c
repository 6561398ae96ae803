/*
 * repeats.c
 *	  The hashes that occur more than once.
 *
 * They are found among the hashes themselves, one partition at a time.  A filter
 * of the keys seen would need memory for the whole table, and could not name the
 * keys that two workers have in common.
 */
#include "postgres.h"

#include "build/repeats.h"

/* The caller then says where the results go. */
void
bloom_search_begin(BloomRepeatSearch *search, const BloomPartitions *hashes)
{
	uint64 length = bloom_partitions_length(hashes);

	*search = (BloomRepeatSearch){
		.sightings = palloc(Min(length, BLOOM_CHUNK_HASHES) * sizeof(uint64))};
	bloom_hash_set_init(&search->seen, length / bloom_partitions_count(hashes));
	bloom_hash_set_init(&search->seen_twice, 1);
}

static void
search_chunk(void *arg, const uint64 *hashes, size_t n)
{
	BloomRepeatSearch *search = arg;
	uint64 *sightings = search->sightings;
	size_t count =
		bloom_hash_set_add(&search->seen, hashes, n, BLOOM_LATER_SIGHTINGS, sightings);

	search->surplus += count;
	count = bloom_hash_set_add(&search->seen_twice, sightings, count,
							   BLOOM_FIRST_SIGHTINGS, sightings);
	search->repeated += count;
	if (search->repeats)
		bloom_partitions_add_many(search->repeats, sightings, count);
}

void
bloom_search_partition(BloomRepeatSearch *search, const BloomHashList *partition)
{
	if (search->seen.count > 0)
	{
		bloom_hash_set_clear(&search->seen);
		bloom_hash_set_clear(&search->seen_twice);
	}
	bloom_list_read(partition, search_chunk, search);
	if (search->firsts)
		bloom_partitions_add_set(search->firsts, &search->seen);
}

void
bloom_search_end(BloomRepeatSearch *search)
{
	pfree(search->seen.slots);
	pfree(search->seen_twice.slots);
	pfree(search->sightings);
}
