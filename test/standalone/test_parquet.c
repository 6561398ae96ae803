/*
 * test_parquet.c
 *	  Parquet's header is written and read as its Thrift definition says.
 */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/parquet_header.h"
#include "sample.h"
#include "tests.h"
#include "core/thrift.h"

/* The parts of a header, in hex.  A union's id is one more than the last field's. */
#define SIZE_32 "15 40 "
#define UNION "1c 1c 00 00 "
#define STOP "00 "
#define ONE_BLOCK SIZE_32 UNION UNION UNION STOP

#define MAX_LENGTH 1024

#define CUT_SHORT "The bytes end before the header does."
#define MALFORMED "The bytes do not start with a Bloom filter header."
#define TOO_DEEP "A field of the header is nested too deeply."

/* Each has an unknown id, which is written in the long form. */
static const struct
{
	const char *name;
	const char *hex;
} unknown_fields[] = {
	{"true", "01 12"},
	{"false", "02 12"},
	{"byte", "03 12 ff"},
	{"i16", "04 12 ffff03"},
	{"i32", "05 12 ffffffff0f"},
	{"i64", "06 12 ffffffffffffffffff01"},
	{"double", "07 12 000000000000f03f"},
	{"empty binary", "08 12 00"},
	{"binary", "08 12 03 00ff00"},
	{"uuid", "0d 12 00112233445566778899aabbccddeeff"},
	{"empty list", "09 12 05"},
	{"empty list of no type", "09 12 00"},
	{"list of i32", "09 12 35 00 8001 02"},
	{"list of booleans of type 1", "09 12 31 01 02 01"},
	{"list of booleans of type 2", "09 12 32 01 00 00"},
	{"list of 14", "09 12 e3 0000000000000000000000000000"},
	{"list of 15", "09 12 f3 0f 000000000000000000000000000000"},
	{"set of binaries", "0a 12 28 0161 026262"},
	{"empty map", "0b 12 00"},
	{"map from binary to double",
	 "0b 12 02 87 0161 0000000000000000 00 ffffffffffffffff"},
	{"map of booleans", "0b 12 01 12 01 00"},
	{"empty struct", "0c 12 00"},
	{"struct with the header's ids", "0c 12 15 42 1c 2c 00 00 11 00"},
	{"list of maps of structs", "09 12 2b 01 5c 02 19 11 01 00 00"},
	{"field of the highest id", "03 feff03 00"},
	{"field of a negative id", "05 01 42"},
	{"size of another type", "06 02 42"},
};

static const struct
{
	const char *name;
	const char *hex;
	const char *problem;
} bad_headers[] = {
	{"no size", "2c 1c 00 00" UNION UNION STOP,
	 "The header does not give the bitset's size."},
	{"no algorithm", SIZE_32 "2c 1c 00 00" UNION STOP,
	 "The header names no algorithm."},
	{"no hash", SIZE_32 UNION "2c 1c 00 00" STOP, "The header names no hash function."},
	{"no compression", SIZE_32 UNION UNION STOP, "The header names no compression."},
	{"an empty union", SIZE_32 "1c 00" UNION UNION STOP,
	 "The header names no algorithm."},
	{"another member", SIZE_32 UNION "1c 2c 00 00" UNION STOP,
	 "The hash function is not XXH64."},
	{"a second member", SIZE_32 UNION UNION "1c 1c 00 1c 00 00" STOP,
	 "The bitset is compressed."},
	{"a member that is no struct", SIZE_32 "1c 15 00 00" UNION UNION STOP,
	 "The algorithm is not the split-block one."},
	{"a field of type 0", "10", MALFORMED},
	{"a field of type 14", "1e", MALFORMED},
	{"a list of type 0", "19 10", MALFORMED},
	{"a map to type 15", "1b 01 3f 00", MALFORMED},
	{"an id of 17 bits", "01 808004", MALFORMED},
	{"a step past the highest id", "01 feff03 11", MALFORMED},
	{"a number of 65 bits", "16 ffffffffffffffffff02", MALFORMED},
	{"a number of 11 bytes", "16 8080808080808080808000", MALFORMED},
	{"a binary of negative length", "18 ffffffff0f", MALFORMED},
	{"a huge binary", "18 ffffffff07", CUT_SHORT},
	/* Counting through the elements that these claim would never end. */
	{"huge lists in lists", "19 f9 ffffffff07 f9 ffffffff07 f1 ffffffff07", CUT_SHORT},
	{"huge maps in maps", "1b ffffffff07 bb ffffffff07 bb ffffffff07 11", CUT_SHORT},
};

typedef struct Bytes
{
	uint8_t data[MAX_LENGTH];
	size_t length;
} Bytes;

static void
append(Bytes *bytes, const char *hex)
{
	int used;

	assert(bytes->length + strlen(hex) / 2 <= MAX_LENGTH);
	for (; sscanf(hex, "%2hhx%n", &bytes->data[bytes->length], &used) == 1; hex += used)
		bytes->length++;
}

static Bytes
from_hex(const char *hex)
{
	Bytes bytes = {0};

	append(&bytes, hex);
	return bytes;
}

/*
 * Reads the start of these bytes, or them and zeros.  The copy has just that
 * length, so that the sanitizers see a read past its end.
 */
static const char *
read_copy(const Bytes *bytes, size_t length, BloomParquetHeader *header)
{
	uint8_t *copy = allocate(length);
	const char *problem;

	memcpy(copy, bytes->data, bytes->length < length ? bytes->length : length);
	problem = bloom_parquet_read_header(copy, length, header);
	free(copy);
	return problem;
}

/* Whether the bytes are just a header for one block, of which no cut is accepted. */
static bool
is_header_of_one_block(const Bytes *bytes)
{
	size_t whole = bytes->length + sizeof(BloomBlock);
	BloomParquetHeader header;

	for (size_t length = 0; length < whole; length++)
	{
		if (read_copy(bytes, length, &header) == NULL)
			return false;
	}
	return read_copy(bytes, whole, &header) == NULL && header.length == bytes->length &&
		   header.nblocks == 1;
}

static bool
has_problem(const Bytes *bytes, const char *wanted)
{
	BloomParquetHeader header;
	const char *problem = read_copy(bytes, bytes->length + sizeof(BloomBlock), &header);

	return problem != NULL && strcmp(problem, wanted) == 0;
}

static void
test_written_headers(void)
{
	Bytes wanted = from_hex(ONE_BLOCK);
	uint8_t bytes[BLOOM_PARQUET_HEADER_MAX];
	bool right = true;

	check(bloom_parquet_write_header(1, bytes) == wanted.length &&
			  memcmp(bytes, wanted.data, wanted.length) == 0 &&
			  is_header_of_one_block(&wanted),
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
}

/* Tries the field at each place where a later version of Parquet could put it. */
static bool
is_skipped(const char *field)
{
	static const char *const between_places[] = {
		"", "05 02 40", "0c 04 1c", "00 00", "0c 06 1c", "00 00", "0c 08 1c", "00 00"};
	bool skipped = true;

	for (size_t place = 0; place < lengthof(between_places); place++)
	{
		Bytes bytes = {0};

		for (size_t i = 0; i < lengthof(between_places); i++)
		{
			append(&bytes, between_places[i]);
			if (i == place)
				append(&bytes, field);
		}
		append(&bytes, STOP);
		skipped &= is_header_of_one_block(&bytes);
	}
	return skipped;
}

static void
test_field_orders(void)
{
	static const char *const fields[] = {"05 02 40", "0c 04 1c 00 00", "0c 06 1c 00 00",
										 "0c 08 1c 00 00"};
	Bytes mixed = from_hex("0c 06 1c 00 00" UNION "11 05 02 40" UNION STOP);
	int accepted = 0;

	/* Of all ways to pick four fields, just the 24 that pick each once are whole. */
	for (int picks = 0; picks < 256; picks++)
	{
		Bytes bytes = {0};

		for (int shift = 0; shift < 8; shift += 2)
			append(&bytes, fields[picks >> shift & 3]);
		append(&bytes, STOP);
		accepted += is_header_of_one_block(&bytes);
	}
	check(accepted == 24, "a Parquet header's fields may come in any order");
	check(is_header_of_one_block(&mixed), "a short field id counts on from a long one");
}

/* A header whose fifth field is this many lists or structs, each inside the last. */
static Bytes
nested_header(int depth, const char *opening, const char *closing)
{
	Bytes bytes = from_hex(SIZE_32 UNION UNION UNION);

	for (int i = 0; i < depth; i++)
		append(&bytes, opening);
	append(&bytes, "00"); /* the innermost one is empty */
	for (int i = 1; i < depth; i++)
		append(&bytes, closing);
	append(&bytes, STOP);
	return bytes;
}

static void
test_depth(const char *name, const char *opening, const char *closing)
{
	Bytes deepest = nested_header(BLOOM_THRIFT_MAX_DEPTH, opening, closing);
	Bytes deeper = nested_header(BLOOM_THRIFT_MAX_DEPTH + 1, opening, closing);

	check(is_header_of_one_block(&deepest) && has_problem(&deeper, TOO_DEEP),
		  "%s in a Parquet header nest up to the limit", name);
}

void
test_parquet(void)
{
	test_written_headers();
	test_field_orders();
	test_depth("lists", "19", "");
	test_depth("structs", "1c", STOP);

	for (size_t i = 0; i < lengthof(unknown_fields); i++)
		check(is_skipped(unknown_fields[i].hex),
			  "a Parquet header's unknown %s is skipped", unknown_fields[i].name);

	for (size_t i = 0; i < lengthof(bad_headers); i++)
	{
		Bytes bytes = from_hex(bad_headers[i].hex);

		check(has_problem(&bytes, bad_headers[i].problem),
			  "a Parquet header with %s is refused", bad_headers[i].name);
	}
}
