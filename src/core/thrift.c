/*
 * thrift.c
 *	  As much of Thrift's compact protocol as Parquet's filter header needs.
 *
 * The bytes come from outside.  Every value takes at least one of them, and every
 * loop ends at the first failure, so the time is linear in the input whatever
 * sizes it claims.
 *
 * The specification is doc/specs/thrift-compact-protocol.md in Apache Thrift.
 */
#include "core/thrift.h"

#include <assert.h>

/* A varint has seven bits in each byte, lowest first, and a flag if more follow. */
#define VARINT_BITS 7
#define VARINT_MORE 0x80

/* Fields and containers start with a byte that holds two numbers. */
#define HIGH_NIBBLE(byte) ((byte) >> 4)
#define LOW_NIBBLE(byte) (0x0f & (byte))

/* In place of a list's size, this says that the size follows as a varint. */
#define LONG_LIST 15

#define DOUBLE_LENGTH 8
#define UUID_LENGTH 16

static void skip_value(BloomThriftReader *reader, BloomThriftType type, int depth);

static bool
failed(const BloomThriftReader *reader)
{
	return reader->status != BLOOM_THRIFT_OK;
}

static void
fail(BloomThriftReader *reader, BloomThriftStatus status)
{
	if (!failed(reader))
		reader->status = status;
}

static void
skip_bytes(BloomThriftReader *reader, size_t count)
{
	assert(reader->position <= reader->length);
	if (count > reader->length - reader->position)
		fail(reader, BLOOM_THRIFT_CUT_SHORT);
	else
		reader->position += count;
}

/* Gives zero after a failure, which ends both a varint and a struct. */
static uint8_t
read_byte(BloomThriftReader *reader)
{
	skip_bytes(reader, 1);
	return failed(reader) ? 0 : reader->bytes[reader->position - 1];
}

/* Reads an unsigned number that must fit in this many bits. */
static uint64_t
read_varint(BloomThriftReader *reader, int bits)
{
	uint64_t value = 0;

	assert(bits <= 64);
	for (int shift = 0;; shift += VARINT_BITS)
	{
		uint8_t byte = read_byte(reader);

		/* In the last possible byte, this also catches the flag. */
		if (bits - shift <= VARINT_BITS && byte >> (bits - shift) != 0)
		{
			fail(reader, BLOOM_THRIFT_MALFORMED);
			return 0;
		}
		value |= (uint64_t) (byte & ~VARINT_MORE) << shift;
		if (!(byte & VARINT_MORE))
			return value;
	}
}

/* Signed numbers are written in the order 0, -1, 1, -2, 2 and so on. */
static int64_t
read_signed(BloomThriftReader *reader, int bits)
{
	uint64_t zigzag = read_varint(reader, bits);
	int64_t half = (int64_t) (zigzag / 2);

	return zigzag % 2 == 0 ? half : -half - 1;
}

/* A size is an i32 that is not negative, and is written as it is. */
static uint32_t
read_size(BloomThriftReader *reader)
{
	return (uint32_t) read_varint(reader, 31);
}

int32_t
bloom_thrift_read_i32(BloomThriftReader *reader)
{
	return (int32_t) read_signed(reader, 32);
}

/* Writes a number that is not negative in at most five bytes.  Returns how many. */
size_t
bloom_thrift_write_i32(int32_t value, uint8_t *bytes)
{
	uint32_t zigzag = 2 * (uint32_t) value;
	size_t length = 0;

	assert(value >= 0);
	for (; zigzag >= VARINT_MORE; zigzag >>= VARINT_BITS)
		bytes[length++] = (uint8_t) (zigzag | VARINT_MORE);
	bytes[length++] = (uint8_t) zigzag;
	return length;
}

/*
 * Moves to the next field of a struct, whose value the caller must then read or
 * skip.  Returns false at the struct's end.  An id is usually written as a step
 * from the last one, so *field must hold the last field, or zeros at the start.
 */
bool
bloom_thrift_next_field(BloomThriftReader *reader, BloomThriftField *field)
{
	uint8_t byte = read_byte(reader);
	int step = HIGH_NIBBLE(byte);

	if (byte == BLOOM_THRIFT_STOP)
		return false;
	field->type = LOW_NIBBLE(byte);
	field->id = step != 0 ? field->id + step : (int) read_signed(reader, 16);
	if (field->id > INT16_MAX)
		fail(reader, BLOOM_THRIFT_MALFORMED);
	return !failed(reader);
}

/* A boolean field has no value of its own: its type says true or false. */
static void
skip_field(BloomThriftReader *reader, const BloomThriftField *field, int depth)
{
	if (field->type != BLOOM_THRIFT_TRUE && field->type != BLOOM_THRIFT_FALSE)
		skip_value(reader, field->type, depth);
}

static void
skip_struct(BloomThriftReader *reader, int depth)
{
	BloomThriftField field = {0};

	while (bloom_thrift_next_field(reader, &field))
		skip_field(reader, &field, depth);
}

static void
skip_list(BloomThriftReader *reader, int depth)
{
	uint8_t byte = read_byte(reader);
	uint32_t size = HIGH_NIBBLE(byte);

	if (size == LONG_LIST)
		size = read_size(reader);
	for (; size > 0 && !failed(reader); size--)
		skip_value(reader, LOW_NIBBLE(byte), depth);
}

static void
skip_map(BloomThriftReader *reader, int depth)
{
	uint32_t size = read_size(reader);
	uint8_t types = size > 0 ? read_byte(reader) : 0;

	for (; size > 0 && !failed(reader); size--)
	{
		skip_value(reader, HIGH_NIBBLE(types), depth);
		skip_value(reader, LOW_NIBBLE(types), depth);
	}
}

/* The depth is 1 for the outermost skipped value, 2 for its parts, and so on. */
static void
skip_value(BloomThriftReader *reader, BloomThriftType type, int depth)
{
	if (depth > BLOOM_THRIFT_MAX_DEPTH)
	{
		fail(reader, BLOOM_THRIFT_TOO_DEEP);
		return;
	}

	switch (type)
	{
		case BLOOM_THRIFT_TRUE: /* in a container, a boolean takes a byte */
		case BLOOM_THRIFT_FALSE:
		case BLOOM_THRIFT_BYTE:
			skip_bytes(reader, 1);
			break;
		case BLOOM_THRIFT_I16:
		case BLOOM_THRIFT_I32:
		case BLOOM_THRIFT_I64:
			read_varint(reader, 64);
			break;
		case BLOOM_THRIFT_DOUBLE:
			skip_bytes(reader, DOUBLE_LENGTH);
			break;
		case BLOOM_THRIFT_UUID:
			skip_bytes(reader, UUID_LENGTH);
			break;
		case BLOOM_THRIFT_BINARY:
			skip_bytes(reader, read_size(reader));
			break;
		case BLOOM_THRIFT_LIST:
		case BLOOM_THRIFT_SET:
			skip_list(reader, depth + 1);
			break;
		case BLOOM_THRIFT_MAP:
			skip_map(reader, depth + 1);
			break;
		case BLOOM_THRIFT_STRUCT:
			skip_struct(reader, depth + 1);
			break;
		default:
			fail(reader, BLOOM_THRIFT_MALFORMED);
	}
}

/* Passes over the value of the field that bloom_thrift_next_field() just found. */
void
bloom_thrift_skip_field(BloomThriftReader *reader, const BloomThriftField *field)
{
	skip_field(reader, field, 1);
}
