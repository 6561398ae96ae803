/*
 * parquet_header.c
 *	  Parquet's BloomFilterHeader, in Thrift's compact protocol.
 *
 * The header has the bitset's size, then three unions.  Parquet defines one
 * member for each, so everything after the size is a fixed string of bytes.
 */
#include "parquet_header.h"

#include <string.h>

/* A field starts with the step from the last field's number, and its type. */
#define NEXT_FIELD_I32 0x15
#define NEXT_FIELD_STRUCT 0x1c
#define STOP 0x00

#define VARINT_MORE 0x80
#define VARINT_BITS 7
#define VARINT_MAX_LENGTH 5

/* A union that holds its first member, an empty struct. */
static const uint8_t first_member[] = {NEXT_FIELD_STRUCT, NEXT_FIELD_STRUCT, STOP,
									   STOP};

static const char *const other_member[] = {
	"The algorithm is not the split-block one.",
	"The hash function is not XXH64.",
	"The bitset is compressed.",
};

#define UNIONS (sizeof(other_member) / sizeof(other_member[0]))

static const char not_a_header[] = "The bytes do not start with a Bloom filter header.";

/*
 * Returns NULL if the bytes start with a header and all of its bitset, or else
 * a sentence that says what is wrong.
 */
const char *
bloom_parquet_read_header(const uint8_t *bytes, size_t length,
						  BloomParquetHeader *header)
{
	uint64_t zigzag = 0;
	size_t at = 1;

	if (length == 0 || bytes[0] != NEXT_FIELD_I32)
		return not_a_header;
	do
	{
		if (at == length || at > VARINT_MAX_LENGTH)
			return not_a_header;
		zigzag |= (uint64_t) (bytes[at] & ~VARINT_MORE) << (VARINT_BITS * (at - 1));
	} while (bytes[at++] & VARINT_MORE);

	if (length - at <= UNIONS * sizeof(first_member))
		return not_a_header;
	for (size_t i = 0; i < UNIONS; i++, at += sizeof(first_member))
	{
		if (memcmp(&bytes[at], first_member, sizeof(first_member)) != 0)
			return bytes[at] == NEXT_FIELD_STRUCT ? other_member[i] : not_a_header;
	}
	if (bytes[at++] != STOP)
		return "The header has a field that is not known.";

	/* Zigzag doubles a number, and makes a negative one odd. */
	if (zigzag == 0 || zigzag > UINT32_MAX || zigzag % (2 * sizeof(BloomBlock)) != 0)
		return "The bitset's size is not a positive multiple of 32 bytes.";
	if (zigzag / 2 > length - at)
		return "The bytes end before the bitset does.";

	header->length = at;
	header->nblocks = (uint32_t) (zigzag / 2 / sizeof(BloomBlock));
	return NULL;
}

/* Writes at most BLOOM_PARQUET_HEADER_MAX bytes, and returns how many. */
size_t
bloom_parquet_write_header(uint32_t nblocks, uint8_t *bytes)
{
	uint64_t zigzag = 2 * sizeof(BloomBlock) * (uint64_t) nblocks;
	size_t at = 0;

	bytes[at++] = NEXT_FIELD_I32;
	for (; zigzag >= VARINT_MORE; zigzag >>= VARINT_BITS)
		bytes[at++] = (uint8_t) (zigzag | VARINT_MORE);
	bytes[at++] = (uint8_t) zigzag;
	for (size_t i = 0; i < UNIONS; i++, at += sizeof(first_member))
		memcpy(&bytes[at], first_member, sizeof(first_member));
	bytes[at++] = STOP;
	return at;
}
