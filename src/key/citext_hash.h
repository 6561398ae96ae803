/*
 * citext_hash.h
 *	  citext's own hash of an ASCII string, without the cost of calling it.
 */
#ifndef BLOOM_CITEXT_HASH_H
#define BLOOM_CITEXT_HASH_H

#include "utils/typcache.h"

extern bool bloom_hash_folds_ascii(TypeCacheEntry *type);
extern bool bloom_hash_folded_ascii(Datum value, uint64 *hash);

#endif
