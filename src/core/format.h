/*
 * format.h
 *	  The bytes of a filter, as docs/format.md specifies them.
 *
 * Plain C, without server headers.
 */
#ifndef BLOOM_FORMAT_H
#define BLOOM_FORMAT_H

#include "core/layer.h"

#define BLOOM_MAGIC "blm"
#define BLOOM_NEWEST_VERSION 2

#define BLOOM_MIN_FPP 1e-9
#define BLOOM_MAX_FPP 0.25

/* Enough for a union of 1,000 filters, however far each has grown. */
#define BLOOM_MAX_LAYERS 32000

/* Twice this, the length of the text form, is under the server's 1 GB. */
#define BLOOM_MAX_BYTES ((size_t) 500 * 1024 * 1024)

#define BLOOM_HAS_NULL 0x0001
#define BLOOM_HAS_PADDED 0x0002 /* a varchar key had trailing blanks */

/*
 * The struct, its layers and the kind's name make up the "head".  The layers'
 * blocks follow it, in order.
 */
typedef struct BloomFilter
{
	int32_t vl_len_; /* varlena header; not part of the binary form */
	char magic[3];
	uint8_t version;
	uint16_t flags;
	uint16_t nlayers;
	uint32_t kind_length; /* 0 until the first non-NULL key */
	double fpp;
	uint64_t count;
	uint64_t kind_id; /* lets a probe compare kinds in one instruction */
	BloomLayer layers[];
} BloomFilter;

/* The binary form is all from the magic on, then a checksum of it. */
#define BLOOM_PAYLOAD_OFFSET offsetof(BloomFilter, magic)
#define BLOOM_CHECKSUM_SIZE sizeof(uint64_t)

/* The kind's name ends with one to eight zeros. */
static inline size_t
bloom_head_size_for(size_t nlayers, size_t kind_length)
{
	return sizeof(BloomFilter) + nlayers * sizeof(BloomLayer) + (kind_length | 7) + 1;
}

static inline size_t
bloom_head_size(const BloomFilter *filter)
{
	return bloom_head_size_for(filter->nlayers, filter->kind_length);
}

static inline const char *
bloom_kind_name(const BloomFilter *filter)
{
	return (const char *) &filter->layers[filter->nlayers];
}

/* The blocks of the first layer.  Each later layer's follow at once. */
static inline BloomBlock *
bloom_first_blocks(const BloomFilter *filter)
{
	return (BloomBlock *) ((const char *) filter + bloom_head_size(filter));
}

/* Reads only the head. */
static inline size_t
bloom_filter_size(const BloomFilter *filter)
{
	size_t size = bloom_head_size(filter);

	for (int i = 0; i < filter->nlayers; i++)
		size += bloom_layer_bytes(&filter->layers[i]);
	return size;
}

extern uint8_t bloom_version_needed(const BloomFilter *filter);
extern uint64_t bloom_kind_id(const char *name);
extern bool bloom_kind_is_well_formed(const char *name, size_t length);
extern bool bloom_kind_has_old_hash(const char *name);
extern uint64_t bloom_checksum(const BloomFilter *filter, size_t size);

/* Each of these returns NULL, or a sentence that says what is wrong. */
extern const char *bloom_check_layout(const BloomFilter *filter, size_t size);
extern const char *bloom_check_input(const BloomFilter *filter, size_t length);

/* The one such sentence that does not mean damage. */
extern const char bloom_unknown_version[];

#endif
