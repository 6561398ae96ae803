/*
 * reader.h
 *	  Probing a Datum, reading no more of its filter than is needed.
 */
#ifndef BLOOM_READER_H
#define BLOOM_READER_H

#include "compat.h"
#include "filter/filter.h"

/* A filter ready for probes.  It is valid until the next one is opened. */
typedef struct BloomReader
{
	const BloomFilter *filter;
	struct varlena *sliced; /* if set, filter is only the head of this */
} BloomReader;

extern BloomReader bloom_reader_open_toasted(Datum datum, size_t nprobes);
extern bool bloom_reader_contains_sliced(BloomReader reader, bool new_hash,
										 uint64 hash);
extern void bloom_reader_probe(BloomReader reader, bool new_hash, const uint64 *hashes,
							   size_t n, bool *found);

/* Opens a filter for that many probes, or with 0 for its head alone. */
static inline BloomReader
bloom_reader_open(Datum value, size_t nprobes)
{
	if (!VARATT_IS_EXTENDED(DatumGetPointer(value)))
		return (BloomReader){(const BloomFilter *) DatumGetPointer(value), NULL};
	return bloom_reader_open_toasted(value, nprobes);
}

static inline bool
bloom_reader_contains(BloomReader reader, bool new_hash, uint64 hash)
{
	return unlikely(reader.sliced)
			   ? bloom_reader_contains_sliced(reader, new_hash, hash)
			   : bloom_filter_contains(reader.filter, new_hash, hash);
}

static inline const BloomFilter *
bloom_stored_head(Datum value)
{
	return bloom_reader_open(value, 0).filter;
}

#endif
