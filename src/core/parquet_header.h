/*
 * parquet_header.h
 *	  Parquet's BloomFilterHeader, in Thrift's compact protocol.
 *
 * Plain C, without server headers.
 */
#ifndef BLOOM_PARQUET_HEADER_H
#define BLOOM_PARQUET_HEADER_H

#include "core/layer.h"

/* The longest header that we write.  One that we read can be of any length. */
#define BLOOM_PARQUET_HEADER_MAX 20

typedef struct BloomParquetHeader
{
	size_t length; /* the bitset starts here */
	uint32_t nblocks;
} BloomParquetHeader;

extern const char *bloom_parquet_read_header(const uint8_t *bytes, size_t length,
											 BloomParquetHeader *header);
extern size_t bloom_parquet_write_header(uint32_t nblocks, uint8_t *bytes);

#endif
