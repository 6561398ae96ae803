/*
 * stored.h
 *	  From a Datum to a filter in memory, however the server has stored it.
 */
#ifndef BLOOM_STORED_H
#define BLOOM_STORED_H

#include "compat.h"
#include "core/format.h"

extern const BloomFilter *bloom_stored_whole(Datum value);
extern BloomFilter *bloom_stored_copy(Datum value, MemoryContext context);

/* For the cache. */
extern varatt_external bloom_toast_pointer(const struct varlena *value);
extern bool bloom_stored_can_slice(const struct varlena *value);
extern BloomFilter *bloom_stored_read_into(void *memory, struct varlena *value,
										   size_t size);
extern const BloomFilter *bloom_stored_read_head(struct varlena *value, size_t size);

#endif
