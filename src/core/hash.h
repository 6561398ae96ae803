/*
 * hash.h
 *	  XXH64, the one hash function of the format.
 */
#ifndef BLOOM_HASH_H
#define BLOOM_HASH_H

#include <stdint.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#if XXH_VERSION_NUMBER < 800
#error "XXH3 is stable only from xxHash 0.8 on"
#endif

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "the filter format is little-endian, and this processor is not"
#endif

/* Flattened, so that the constant length folds XXH64 to five multiplications. */
static inline __attribute__((flatten)) uint64_t
bloom_hash_word(uint64_t word, uint64_t seed)
{
	return XXH64(&word, sizeof(word), seed);
}

static inline __attribute__((flatten)) uint64_t
bloom_hash_uuid(const void *bytes, uint64_t seed)
{
	uint64_t words[2];

	memcpy(words, bytes, sizeof(words));
	return XXH64(words, sizeof(words), seed);
}

#endif
