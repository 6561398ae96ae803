/*
 * kind.h
 *	  Key kinds: the names that say which keys hash alike.
 */
#ifndef BLOOM_KIND_H
#define BLOOM_KIND_H

#include "core/format.h"

/* Stands for a part of a row whose type a NULL leaves open.  It fits any kind. */
#define BLOOM_KIND_OPEN "?"

#define BLOOM_KIND_INTEGER "integer"
#define BLOOM_KIND_BINARY "binary"
#define BLOOM_KIND_UUID "uuid"
#define BLOOM_KIND_ENUM "enum"
#define BLOOM_KIND_JSONB "jsonb"

/* Strings that keep their trailing blanks, char(n) without them, and both at once. */
#define BLOOM_KIND_TEXT "text"
#define BLOOM_KIND_BPCHAR "bpchar"
#define BLOOM_KIND_MIXED "text+bpchar"

/* Integers hashed as four bytes.  Only Parquet's filters have this kind. */
#define BLOOM_KIND_INT32 "int32"

/* How the settings of an enum start, and the last setting of a collation. */
#define BLOOM_SETTING_SYSTEM "[system="
#define BLOOM_SETTING_LABELS ";labels="
#define BLOOM_SETTING_ICU ";icu="

typedef struct BloomKind
{
	const char *name; /* "" before the first non-NULL key */
	uint64 id;
	bool padded; /* some varchar key had trailing blanks, and kept them */
} BloomKind;

/* Why two kinds do not fit. */
typedef enum BloomMisfit
{
	BLOOM_FITS,
	BLOOM_MISFIT_TYPE,
	BLOOM_MISFIT_LABELS,
	BLOOM_MISFIT_BLANKS,
} BloomMisfit;

static inline BloomKind
bloom_kind(const char *name)
{
	return (BloomKind){name, bloom_kind_id(name), false};
}

static inline BloomKind
bloom_filter_kind(const BloomFilter *filter)
{
	return (BloomKind){bloom_kind_name(filter), filter->kind_id,
					   (filter->flags & BLOOM_HAS_PADDED) != 0};
}

static inline bool
bloom_same_kind(BloomKind a, BloomKind b)
{
	return a.id == b.id && a.padded == b.padded;
}

/* kind.c */
extern bool bloom_is_string_word(const char *word);
extern bool bloom_kind_has_word(const char *kind, const char *word);
extern int bloom_kind_part_length(const char *part);
extern const char *bloom_kind_first_part(const char *kind);
extern const char *bloom_kind_next_part(const char *part);
extern BloomMisfit bloom_kind_unify(BloomKind a, BloomKind b, bool b_is_key,
									BloomKind *both);

/* kind_errors.c */
extern char *bloom_kind_shown(const char *kind);
extern BloomKind bloom_kind_with_key(BloomKind filter, BloomKind key, bool key_adapted);
extern void bloom_kind_join(BloomKind *kind, BloomKind key, MemoryContext context);
extern BloomKind bloom_kind_with_filter(BloomKind a, BloomKind b);

#endif
