/*
 * hash_partitions.c
 *	  All the hashes of an aggregate that sizes its filter at the end.
 *
 * A large bag is split by the hashes' top bits, which also pick the block.  So
 * work on one partition at a time stays in the processor's cache.
 *
 * Repeats are found among the hashes themselves.  A filter of keys seen would
 * need memory for the whole table, and could not name the keys that two workers
 * have in common.
 */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "miscadmin.h"

#include "build/hash_partitions.h"
#include "filter/hash_set.h"
#include "build/spill_file.h"

/* Several copies of a serialized state exist at once, so it must be small. */
#define MAX_SENT_BYTES (Min((uint64) work_mem * 1024 / 4, (uint64) 16 * 1024 * 1024))

typedef struct RepeatSearch
{
	BloomHashSet seen;
	uint64 *found;
	BloomBag *repeats;
} RepeatSearch;

static void
add_chunk(void *bag, const uint64 *hashes, size_t n)
{
	for (size_t i = 0; i < n; i++)
		bloom_bag_add(bag, hashes[i]);
}

void
bloom_bag_split(BloomBag *bag)
{
	BloomSpool unsplit = bag->first;

	bag->partitions =
		MemoryContextAlloc(unsplit.context, BLOOM_PARTITIONS * sizeof(BloomSpool));
	bag->first = (BloomSpool){.context = unsplit.context};
	for (int i = 0; i < BLOOM_PARTITIONS; i++)
		bag->partitions[i] = bag->first;
	bloom_spool_read(&unsplit, add_chunk, bag);
	bloom_spool_free(&unsplit);
}

static int
count_spools(const BloomBag *bag)
{
	return bag->partitions ? BLOOM_PARTITIONS : 1;
}

static BloomSpool *
nth_spool(const BloomBag *bag, int n)
{
	return bag->partitions ? &bag->partitions[n]
						   : unconstify(BloomSpool *, &bag->first);
}

uint64
bloom_bag_length(const BloomBag *bag)
{
	uint64 count = 0;

	for (int i = 0; i < count_spools(bag); i++)
		count += bloom_spool_length(nth_spool(bag, i));
	return count;
}

void
bloom_bag_read(const BloomBag *bag, BloomSpoolReader reader, void *arg)
{
	for (int i = 0; i < count_spools(bag); i++)
		bloom_spool_read(nth_spool(bag, i), reader, arg);
}

static void
sample_chunk(void *sample, const uint64 *hashes, size_t n)
{
	bloom_sample_add(sample, hashes, n);
}

/* Estimates the distinct hashes, reading only the partitions that the sample takes. */
double
bloom_bag_distinct(const BloomBag *bag)
{
	BloomHashSet sample;

	bloom_sample_init(&sample, bloom_bag_length(bag));
	for (int i = 0;
		 i < count_spools(bag) && i <= (int) bloom_partition_of(sample.ceiling); i++)
		bloom_spool_read(nth_spool(bag, i), sample_chunk, &sample);
	return bloom_sample_finish(&sample, bloom_bag_length(bag));
}

/* Drops repeats, if they are most of the bag and the result will not show it. */
void
bloom_bag_compact(BloomBag *bag, double distinct)
{
	BloomHashSet all;

	if (2 * distinct > BLOOM_SAMPLE_LIMIT ||
		(double) bloom_bag_length(bag) <= 2 * distinct)
		return;

	/* The count is an estimate: go on only if the sample holds every hash. */
	bloom_sample_init(&all, bloom_bag_length(bag));
	bloom_bag_read(bag, sample_chunk, &all);
	if (all.ceiling != PG_UINT64_MAX)
		return;

	for (int i = 0; i < count_spools(bag); i++)
		bloom_spool_free(nth_spool(bag, i));
	if (bag->partitions)
		pfree(bag->partitions);

	*bag = (BloomBag){.first.context = bag->first.context};
	if (all.has_zero)
		bloom_bag_add(bag, 0);
	for (size_t i = 0; i < (size_t) 1 << all.bits; i++)
	{
		if (all.slots[i] != 0)
			bloom_bag_add(bag, all.slots[i]);
	}
}

void
bloom_bag_serialize(BloomBag *bag, StringInfo out, MemoryContext query_context)
{
	bool too_large = bloom_bag_length(bag) * sizeof(uint64) > MAX_SENT_BYTES;
	bool on_disk = false;

	pq_sendbyte(out, bag->partitions != NULL);
	for (int i = 0; i < count_spools(bag); i++)
	{
		if (too_large)
			bloom_spool_flush(nth_spool(bag, i));
		on_disk |= bloom_spool_serialize(nth_spool(bag, i), out);
	}
	if (on_disk)
		bloom_spill_hand_over(query_context);
}

/* Adds the hashes of a serialized bag. */
void
bloom_bag_deserialize(BloomBag *bag, StringInfo in)
{
	bool is_split = pq_getmsgbyte(in);

	if (!is_split)
	{
		BloomSpool unsplit = {.context = CurrentMemoryContext};

		bloom_spool_deserialize(&unsplit, in);
		bloom_spool_read(&unsplit, add_chunk, bag);
		return;
	}

	if (!bag->partitions)
		bloom_bag_split(bag);
	for (int i = 0; i < count_spools(bag); i++)
		bloom_spool_deserialize(nth_spool(bag, i), in);
}

static void
search_chunk(void *arg, const uint64 *hashes, size_t n)
{
	RepeatSearch *search = arg;
	size_t nfound = bloom_hashset_add(&search->seen, hashes, n, search->found);

	add_chunk(search->repeats, search->found, nfound);
}

/* Adds every occurrence of a hash but its first. */
void
bloom_bag_find_repeats(const BloomBag *bag, BloomBag *repeats)
{
	uint64 count = bloom_bag_length(bag);
	RepeatSearch search = {
		.found = palloc(Min(count, BLOOM_CHUNK_HASHES) * sizeof(uint64)),
		.repeats = repeats,
	};

	bloom_hashset_init(&search.seen, count / count_spools(bag));
	for (int i = 0; i < count_spools(bag); i++)
	{
		if (i > 0)
			bloom_hashset_clear(&search.seen);
		bloom_spool_read(nth_spool(bag, i), search_chunk, &search);
	}
	pfree(search.seen.slots);
}
