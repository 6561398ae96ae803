/*
 * parquet_header.c
 *	  Parquet's BloomFilterHeader, in Thrift's compact protocol.
 *
 * The header has four required fields: the bitset's size, and three unions that
 * name the algorithm, the hash function and the compression.  Parquet defines one
 * member for each union, an empty struct.
 *
 * A later version of Parquet may add fields to any struct, and we skip those.  A
 * new member of a union would change what the bits mean, so that is an error.
 */
#include "core/parquet_header.h"

#include <assert.h>
#include <string.h>

#include "core/thrift.h"

/* Field ids, from parquet.thrift. */
#define SIZE_FIELD 1
#define FIRST_UNION_FIELD 2
#define KNOWN_MEMBER 1

#define UNIONS 3

static const struct
{
	const char *missing;
	const char *unknown;
} union_problems[UNIONS] = {
	{"The header names no algorithm.", "The algorithm is not the split-block one."},
	{"The header names no hash function.", "The hash function is not XXH64."},
	{"The header names no compression.", "The bitset is compressed."},
};

static const char *const thrift_problems[] = {
	[BLOOM_THRIFT_CUT_SHORT] = "The bytes end before the header does.",
	[BLOOM_THRIFT_MALFORMED] = "The bytes do not start with a Bloom filter header.",
	[BLOOM_THRIFT_TOO_DEEP] = "A field of the header is nested too deeply.",
};

/* What a header says, before it is checked. */
typedef struct HeaderFields
{
	bool has_size;
	int32_t size;
	bool has_known_member[UNIONS];
	bool has_other_member[UNIONS];
} HeaderFields;

static void
read_union(BloomThriftReader *reader, HeaderFields *fields, int which)
{
	BloomThriftField member = {0};

	while (bloom_thrift_next_field(reader, &member))
	{
		if (member.id == KNOWN_MEMBER && member.type == BLOOM_THRIFT_STRUCT)
			fields->has_known_member[which] = true;
		else
			fields->has_other_member[which] = true;
		bloom_thrift_skip_field(reader, &member);
	}
}

/* As in Thrift's own readers, a known id with another type is an unknown field. */
static HeaderFields
read_fields(BloomThriftReader *reader)
{
	HeaderFields fields = {0};
	BloomThriftField field = {0};

	while (bloom_thrift_next_field(reader, &field))
	{
		int which = field.id - FIRST_UNION_FIELD;

		if (field.id == SIZE_FIELD && field.type == BLOOM_THRIFT_I32)
		{
			fields.has_size = true;
			fields.size = bloom_thrift_read_i32(reader);
		}
		else if (which >= 0 && which < UNIONS && field.type == BLOOM_THRIFT_STRUCT)
			read_union(reader, &fields, which);
		else
			bloom_thrift_skip_field(reader, &field);
	}
	return fields;
}

/*
 * Returns NULL if the bytes start with a header and all of its bitset, or else
 * a sentence that says what is wrong.
 */
const char *
bloom_parquet_read_header(const uint8_t *bytes, size_t length,
						  BloomParquetHeader *header)
{
	BloomThriftReader reader = {.bytes = bytes, .length = length};
	HeaderFields fields = read_fields(&reader);

	if (reader.status != BLOOM_THRIFT_OK)
		return thrift_problems[reader.status];
	if (!fields.has_size)
		return "The header does not give the bitset's size.";
	for (int i = 0; i < UNIONS; i++)
	{
		if (fields.has_other_member[i])
			return union_problems[i].unknown;
		if (!fields.has_known_member[i])
			return union_problems[i].missing;
	}
	if (fields.size <= 0 || fields.size % sizeof(BloomBlock) != 0)
		return "The bitset's size is not a positive multiple of 32 bytes.";
	if ((size_t) fields.size > length - reader.position)
		return "The bytes end before the bitset does.";

	header->length = reader.position;
	header->nblocks = fields.size / sizeof(BloomBlock);
	return NULL;
}

/* Writes at most BLOOM_PARQUET_HEADER_MAX bytes, and returns how many. */
size_t
bloom_parquet_write_header(uint32_t nblocks, uint8_t *bytes)
{
	static const uint8_t union_of_known_member[] = {
		BLOOM_THRIFT_NEXT_FIELD(BLOOM_THRIFT_STRUCT),
		BLOOM_THRIFT_NEXT_FIELD(BLOOM_THRIFT_STRUCT),
		BLOOM_THRIFT_STOP,
		BLOOM_THRIFT_STOP,
	};
	size_t at = 0;

	assert(nblocks > 0 && nblocks <= INT32_MAX / sizeof(BloomBlock));
	bytes[at++] = BLOOM_THRIFT_NEXT_FIELD(BLOOM_THRIFT_I32);
	at += bloom_thrift_write_i32((int32_t) (nblocks * sizeof(BloomBlock)), &bytes[at]);
	for (int i = 0; i < UNIONS; i++, at += sizeof(union_of_known_member))
		memcpy(&bytes[at], union_of_known_member, sizeof(union_of_known_member));
	bytes[at++] = BLOOM_THRIFT_STOP;
	assert(at <= BLOOM_PARQUET_HEADER_MAX);
	return at;
}
