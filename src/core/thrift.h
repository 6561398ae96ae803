/*
 * thrift.h
 *	  As much of Thrift's compact protocol as Parquet's filter header needs.
 *
 * Plain C, without server headers.
 */
#ifndef BLOOM_THRIFT_H
#define BLOOM_THRIFT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The numbers are those that the protocol writes. */
typedef enum BloomThriftType
{
	BLOOM_THRIFT_STOP = 0, /* ends a struct */
	BLOOM_THRIFT_TRUE = 1,
	BLOOM_THRIFT_FALSE = 2,
	BLOOM_THRIFT_BYTE = 3,
	BLOOM_THRIFT_I16 = 4,
	BLOOM_THRIFT_I32 = 5,
	BLOOM_THRIFT_I64 = 6,
	BLOOM_THRIFT_DOUBLE = 7,
	BLOOM_THRIFT_BINARY = 8,
	BLOOM_THRIFT_LIST = 9,
	BLOOM_THRIFT_SET = 10,
	BLOOM_THRIFT_MAP = 11,
	BLOOM_THRIFT_STRUCT = 12, /* also a union */
	BLOOM_THRIFT_UUID = 13,
} BloomThriftType;

/*
 * How deep the values in a skipped field may nest.  This bounds our recursion, and
 * is the default limit of Thrift's own libraries.
 */
#define BLOOM_THRIFT_MAX_DEPTH 64

/* The byte before a field whose id is one more than that of the last field. */
#define BLOOM_THRIFT_NEXT_FIELD(type) (1 << 4 | (type))

typedef enum BloomThriftStatus
{
	BLOOM_THRIFT_OK,
	BLOOM_THRIFT_CUT_SHORT,
	BLOOM_THRIFT_MALFORMED,
	BLOOM_THRIFT_TOO_DEEP,
} BloomThriftStatus;

/*
 * A reader keeps its first failure.  After that it finds no more fields, so a
 * caller need check the status only once, at the end.
 */
typedef struct BloomThriftReader
{
	const uint8_t *bytes;
	size_t length;
	size_t position;
	BloomThriftStatus status;
} BloomThriftReader;

typedef struct BloomThriftField
{
	int id;
	BloomThriftType type;
} BloomThriftField;

extern bool bloom_thrift_next_field(BloomThriftReader *reader, BloomThriftField *field);
extern void bloom_thrift_skip_field(BloomThriftReader *reader,
									const BloomThriftField *field);
extern int32_t bloom_thrift_read_i32(BloomThriftReader *reader);
extern size_t bloom_thrift_write_i32(int32_t value, uint8_t *bytes);

#endif
