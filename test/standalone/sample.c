/*
 * sample.c
 *	  Seeded hashes and valid filters, for the tests and the fuzzers.
 */
#include "sample.h"

#include <stdlib.h>
#include <string.h>

#include "core/kernel.h"

void *
allocate(size_t size)
{
	void *memory = calloc(1, size > 0 ? size : 1);

	if (memory == NULL)
		abort();
	return memory;
}

uint64_t *
sample_hashes(size_t n, uint64_t seed)
{
	uint64_t *hashes = allocate(n * sizeof(uint64_t));

	for (size_t i = 0; i < n; i++)
		hashes[i] = bloom_hash_word(seed << 32 | i, 0);
	return hashes;
}

/* Layer i has i + 1 blocks. */
BloomFilter *
sample_filter(int nlayers, const char *kind, size_t *length)
{
	size_t size = bloom_head_size_for(nlayers, strlen(kind)) +
				  sizeof(BloomBlock) * nlayers * (nlayers + 1) / 2;
	BloomFilter *filter = allocate(size + BLOOM_CHECKSUM_SIZE);

	memcpy(filter->magic, BLOOM_MAGIC, sizeof(filter->magic));
	filter->nlayers = nlayers;
	filter->kind_length = strlen(kind);
	filter->fpp = 0.01;
	filter->count = (uint64_t) nlayers * SAMPLE_KEYS;
	filter->kind_id = bloom_kind_id(kind);
	memcpy(&filter->layers[nlayers], kind, strlen(kind) + 1);

	for (int i = 0; i < nlayers; i++)
	{
		uint64_t *hashes = sample_hashes(SAMPLE_KEYS, i);

		filter->layers[i] = (BloomLayer){
			.capacity = SAMPLE_KEYS, .nblocks = i + 1, .blocks_per_key = 1 + i % 3};
		bloom_kernel->insert_within(&filter->layers[i], layer_blocks(filter, i), hashes,
									SAMPLE_KEYS, UINT64_MAX);
		free(hashes);
	}

	filter->version = bloom_version_needed(filter);
	*length = size - BLOOM_PAYLOAD_OFFSET + BLOOM_CHECKSUM_SIZE;
	repair_checksum(filter, *length);
	return filter;
}

BloomFilter *
place_input(const void *bytes, size_t length)
{
	BloomFilter *filter = allocate(BLOOM_PAYLOAD_OFFSET + length);

	memcpy(binary_form(filter), bytes, length);
	return filter;
}

void
repair_checksum(BloomFilter *filter, size_t length)
{
	uint64_t checksum;

	if (length < sizeof(checksum))
		return;
	length -= sizeof(checksum);
	checksum = XXH64(binary_form(filter), length, 0);
	memcpy(binary_form(filter) + length, &checksum, sizeof(checksum));
}
