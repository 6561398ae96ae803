/*
 * hash_partitions.c
 *	  All the hashes of a filter that is sized at the end.
 *
 * Many hashes are split by their top bits, which also pick their block.  So work
 * on one partition at a time stays in the processor's cache, and several
 * processes can each take some partitions.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "storage/proc.h"

#include "build/hash_partitions.h"

/* Several copies of a serialized state exist at once, so it should be small. */
#define MAX_SENT_BYTES (Min((uint64) work_mem * 1024 / 4, (uint64) 16 * 1024 * 1024))

/* What comes before the serialized lists. */
typedef struct SentPartitions
{
	int64 count;
	int64 has_file; /* if so, its name follows */
} SentPartitions;

/* Also a BloomHashReader. */
void
bloom_partitions_add_many(void *hashes, const uint64 *more, size_t n)
{
	BloomHashList *split = ((BloomPartitions *) hashes)->split;

	if (split)
	{
		for (size_t i = 0; i < n; i++)
			bloom_list_append(&split[bloom_partition_of(more[i])], more[i]);
	}
	else
	{
		for (size_t i = 0; i < n; i++)
			bloom_partitions_add(hashes, more[i]);
	}
}

void
bloom_partitions_split(BloomPartitions *hashes)
{
	BloomSpill *spill = hashes->whole.spill;

	Assert(hashes->split == NULL);
	hashes->split =
		MemoryContextAlloc(spill->context, BLOOM_PARTITIONS * sizeof(BloomHashList));
	for (int i = 0; i < BLOOM_PARTITIONS; i++)
		hashes->split[i] = (BloomHashList){.spill = spill};
	bloom_list_read(&hashes->whole, bloom_partitions_add_many, hashes);
	bloom_list_free(&hashes->whole);
}

/* Leaves no hashes, and frees their memory. */
void
bloom_partitions_free(BloomPartitions *hashes)
{
	for (int i = 0; i < bloom_partitions_count(hashes); i++)
		bloom_list_free(bloom_partition(hashes, i));
	if (hashes->split)
		pfree(hashes->split);
	hashes->split = NULL;
}

uint64
bloom_partitions_length(const BloomPartitions *hashes)
{
	uint64 length = 0;

	for (int i = 0; i < bloom_partitions_count(hashes); i++)
		length += bloom_list_length(bloom_partition(hashes, i));
	return length;
}

static void
sample_chunk(void *sample, const uint64 *hashes, size_t n)
{
	bloom_sample_add(sample, hashes, n);
}

/* Adds the hashes to a sample, reading only the partitions that it takes. */
void
bloom_partitions_sample(const BloomPartitions *hashes, BloomSample *sample)
{
	for (int i = 0;
		 i < bloom_partitions_count(hashes) && i <= bloom_partition_of(sample->ceiling);
		 i++)
		bloom_list_read(bloom_partition(hashes, i), sample_chunk, sample);
}

void
bloom_partitions_add_set(BloomPartitions *hashes, const BloomHashSet *set)
{
	if (set->has_zero)
		bloom_partitions_add(hashes, 0);
	for (size_t i = 0; i < (size_t) 1 << set->bits; i++)
	{
		if (set->slots[i] != 0)
			bloom_partitions_add(hashes, set->slots[i]);
	}
}

/*
 * Many hashes travel in a file, if the reader is known to share it.  Any other
 * reader may be on another machine, and gets the hashes themselves.
 */
void
bloom_partitions_serialize(BloomPartitions *hashes, StringInfo out)
{
	BloomSpill *spill = hashes->whole.spill;
	SentPartitions sent = {
		.count = bloom_partitions_count(hashes),
		.has_file = spill->is_shared &&
					bloom_partitions_length(hashes) * sizeof(uint64) > MAX_SENT_BYTES,
	};

	for (int i = 0; i < sent.count; i++)
		sent.has_file = sent.has_file && bloom_list_is_own(bloom_partition(hashes, i));
	appendBinaryStringInfo(out, (const char *) &sent, sizeof(sent));
	if (sent.has_file)
	{
		BloomFileName name;

		for (int i = 0; i < sent.count; i++)
			bloom_list_flush(bloom_partition(hashes, i));
		name = bloom_spill_hand_over(spill);
		appendBinaryStringInfo(out, (const char *) &name, sizeof(name));
	}
	for (int i = 0; i < sent.count; i++)
		bloom_list_serialize(bloom_partition(hashes, i), sent.has_file, out);
}

/* Adds serialized hashes.  See bloom_list_deserialize() for in_place. */
void
bloom_partitions_deserialize(BloomPartitions *hashes, bool in_place, StringInfo in)
{
	BloomSpill *spill = hashes->whole.spill;
	SentPartitions sent;
	File file = 0;

	pq_copymsgbytes(in, (char *) &sent, sizeof(sent));
	if (sent.count != 1 && sent.count != BLOOM_PARTITIONS)
		bloom_report_invalid_state();
	if (sent.has_file)
	{
		BloomFileName name;

		/* Only the files of this session and its workers may be named. */
		pq_copymsgbytes(in, (char *) &name, sizeof(name));
		if (name.set.ntablespaces < 1 ||
			name.set.ntablespaces > (int) lengthof(name.set.tablespaces) ||
			name.set.creator_pid !=
				(IsParallelWorker() ? MyProc->lockGroupLeader->pid : MyProcPid))
			bloom_report_invalid_state();
		file = bloom_spill_adopt(spill, name);
	}

	if (sent.count > 1 && !hashes->split)
		bloom_partitions_split(hashes);
	if (sent.count == bloom_partitions_count(hashes))
	{
		for (int i = 0; i < sent.count; i++)
			bloom_list_deserialize(bloom_partition(hashes, i), file, in_place, in);
		if (bloom_list_length(&hashes->whole) >= BLOOM_SPLIT_HASHES)
			bloom_partitions_split(hashes);
	}
	else
	{
		BloomHashList whole = {.spill = spill};

		bloom_list_deserialize(&whole, file, in_place, in);
		bloom_list_read(&whole, bloom_partitions_add_many, hashes);
		bloom_list_free(&whole);
	}
}
