/*
 * fuzz_parquet.c
 *	  libFuzzer harness for bloom_parquet_read_header().
 */
#include <assert.h>
#include <string.h>

#include "core/parquet_header.h"

int
LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
	BloomParquetHeader header;
	uint8_t written[BLOOM_PARQUET_HEADER_MAX];
	size_t shortest;

	if (bloom_parquet_read_header(bytes, length, &header))
		return 0;

	assert(header.nblocks > 0);
	assert(header.length + header.nblocks * sizeof(BloomBlock) <= length);

	/* The input may be longer than our form, as with unknown fields, but no shorter. */
	shortest = bloom_parquet_write_header(header.nblocks, written);
	assert(shortest <= header.length);
	assert(shortest < header.length || memcmp(written, bytes, shortest) == 0);
	return 0;
}
