/*
 * test_parquet.c
 *	  Parquet's header is written and read as its Thrift definition says.
 */
#include <stdlib.h>
#include <string.h>

#include "parquet_header.h"
#include "sample.h"
#include "tests.h"

/* numBytes = 32, then BLOCK, XXHASH and UNCOMPRESSED. */
static const uint8_t one_block[] = {0x15, 0x40, 0x1c, 0x1c, 0, 0, 0x1c, 0x1c,
									0,	  0,	0x1c, 0x1c, 0, 0, 0};

/* Reads the start of these bytes, or them and zeros. */
static bool
accepts(const uint8_t *start, size_t start_length, size_t length)
{
	uint8_t *bytes = allocate(length);
	BloomParquetHeader header;
	bool accepted;

	memcpy(bytes, start, start_length < length ? start_length : length);
	accepted = bloom_parquet_read_header(bytes, length, &header) == NULL;
	free(bytes);
	return accepted;
}

void
test_parquet(void)
{
	const size_t whole = sizeof(one_block) + sizeof(BloomBlock);
	uint8_t bytes[BLOOM_PARQUET_HEADER_MAX];
	bool right = true;
	int accepted = 0;

	check(bloom_parquet_write_header(1, bytes) == sizeof(one_block) &&
			  memcmp(bytes, one_block, sizeof(one_block)) == 0 &&
			  accepts(one_block, sizeof(one_block), whole),
		  "the Parquet header of one block");

	/* The reader does not look at the bitset, so only its length is given. */
	for (uint32_t nblocks = 1; nblocks < 1 << 26; nblocks += 1 + nblocks / 300)
	{
		size_t length = bloom_parquet_write_header(nblocks, bytes);
		size_t total = length + nblocks * sizeof(BloomBlock);
		BloomParquetHeader header;

		right &= !bloom_parquet_read_header(bytes, total, &header) &&
				 header.length == length && header.nblocks == nblocks &&
				 bloom_parquet_read_header(bytes, total - 1, &header);
	}
	check(right, "Parquet headers of all sizes are read back");

	for (size_t at = 0; at < whole; at++)
		accepted += accepts(one_block, sizeof(one_block), at);
	for (size_t at = 0; at < sizeof(one_block); at++)
	{
		for (int change = 1; change < 256; change++)
		{
			memcpy(bytes, one_block, sizeof(one_block));
			bytes[at] ^= change;
			accepted += accepts(bytes, sizeof(one_block), whole);
		}
	}
	check(accepted == 0, "a cut or changed Parquet header is refused");
}
