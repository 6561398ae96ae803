/*
 * jsonb_hash.h
 *	  The hash of a jsonb value, as docs/format.md specifies it.
 */
#ifndef BLOOM_JSONB_HASH_H
#define BLOOM_JSONB_HASH_H

#include "utils/jsonb.h"

extern uint64 bloom_hash_jsonb(Jsonb *value, uint64 seed);

#endif
