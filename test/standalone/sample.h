/*
 * sample.h
 *	  Seeded hashes and valid filters, for the tests and the fuzzers.
 */
#ifndef BLOOM_SAMPLE_H
#define BLOOM_SAMPLE_H

#include "core/format.h"

#define lengthof(array) (sizeof(array) / sizeof((array)[0]))

/* The keys in each layer of a sample filter. */
#define SAMPLE_KEYS 10

/* Zeroed, and exactly this size, so that ASan sees a read past the end. */
extern void *allocate(size_t size);

extern uint64_t *sample_hashes(size_t n, uint64_t seed);

/* A filter with its checksum after it.  The length is that of its binary form. */
extern BloomFilter *sample_filter(int nlayers, const char *kind, size_t *length);

/* A binary form, placed as bloom_check_input() wants it. */
extern BloomFilter *place_input(const void *bytes, size_t length);

extern void repair_checksum(BloomFilter *filter, size_t length);

static inline BloomBlock *
layer_blocks(const BloomFilter *filter, int layer)
{
	BloomBlock *blocks = bloom_first_blocks(filter);

	for (int i = 0; i < layer; i++)
		blocks += filter->layers[i].nblocks;
	return blocks;
}

static inline uint8_t *
binary_form(BloomFilter *filter)
{
	return (uint8_t *) filter + BLOOM_PAYLOAD_OFFSET;
}

#endif
