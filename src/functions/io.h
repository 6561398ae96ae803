/*
 * io.h
 *	  The type itself.
 */
#ifndef BLOOM_IO_H
#define BLOOM_IO_H

#include "core/format.h"

extern BloomFilter *bloom_from_binary(const char *bytes, size_t length);
extern bool bloom_is_filter_type(Oid typid);

#endif
