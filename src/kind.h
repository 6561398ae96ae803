/*
 * kind.h
 *	  Key kinds: the names that say which keys hash alike.
 */
#ifndef BLOOM_KIND_H
#define BLOOM_KIND_H

#include "format.h"

/* Stands for a part of a row whose type a NULL leaves open.  It fits any kind. */
#define BLOOM_KIND_OPEN "?"

#define BLOOM_KIND_INTEGER "integer"
#define BLOOM_KIND_TEXT "text"
#define BLOOM_KIND_BINARY "binary"
#define BLOOM_KIND_UUID "uuid"

/* Integers hashed as four bytes.  Only Parquet's filters have this kind. */
#define BLOOM_KIND_INT32 "int32"

typedef struct BloomKind
{
	const char *name; /* "" before the first non-NULL key */
	uint64 id;
} BloomKind;

static inline BloomKind
bloom_kind(const char *name)
{
	return (BloomKind){name, bloom_kind_id(name)};
}

static inline BloomKind
bloom_filter_kind(const BloomFilter *filter)
{
	return (BloomKind){bloom_kind_name(filter), filter->kind_id};
}

extern char *bloom_kind_unify(const char *a, const char *b);
extern BloomKind bloom_kind_with_key(BloomKind filter, BloomKind key);
extern BloomKind bloom_kind_with_filter(BloomKind a, BloomKind b);

#endif
