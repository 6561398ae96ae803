/*
 * key_hash.h
 *	  From a value to its hash, as docs/format.md specifies it.
 */
#ifndef BLOOM_KEY_HASH_H
#define BLOOM_KEY_HASH_H

#include "compat.h"
#include "key/key_type.h"

extern uint64 bloom_hash_bytes(const void *bytes, size_t length, uint64 seed);
extern uint64 bloom_hash_unstored(const void *bytes, size_t length, uint64 seed);
extern uint64 bloom_hash_string(const char *string, size_t length, uint64 seed);
extern uint64 bloom_hash_numeric(Datum value, uint64 seed);
extern size_t bloom_handle_blanks(BloomKeyType *type, const char *bytes, size_t length);
extern uint64 bloom_hash_any(BloomKeyType *type, Datum value, uint64 seed);
extern BloomKind bloom_value_kind(BloomKeyType *type, Datum value);
extern BloomKind bloom_fields_kind(BloomKeyType *row);

/* Whether a varlena can be read as it is. */
static inline bool
bloom_varlena_is_plain(Datum value)
{
	return !VARATT_IS_COMPRESSED(DatumGetPointer(value)) &&
		   !VARATT_IS_EXTERNAL(DatumGetPointer(value));
}

/* How much of a string counts for its hash. */
static inline size_t
bloom_counted_length(BloomKeyType *type, const char *bytes, size_t length)
{
	if (type->blanks != BLOOM_BLANKS_KEEP && length > 0 && bytes[length - 1] == ' ')
		return bloom_handle_blanks(type, bytes, length);
	return length;
}

/* bloom_hash_value() for a loop that has looked at the type's encoding already. */
static pg_attribute_always_inline uint64
bloom_hash_as(BloomEncoding encoding, BloomKeyType *type, Datum value, uint64 seed)
{
	if (encoding == BLOOM_AS_INT64)
		return bloom_hash_word(DatumGetInt64(value), seed);
	if (encoding == BLOOM_AS_INT32)
		return bloom_hash_word((int64) DatumGetInt32(value), seed);
	if (encoding == BLOOM_AS_UUID)
		return bloom_hash_uuid(DatumGetPointer(value), seed);
	if ((encoding == BLOOM_AS_VARLENA || encoding == BLOOM_AS_UNSTORED) &&
		bloom_varlena_is_plain(value))
	{
		const char *bytes = VARDATA_ANY(DatumGetPointer(value));
		size_t length = bloom_counted_length(type, bytes,
											 VARSIZE_ANY_EXHDR(DatumGetPointer(value)));

		return encoding == BLOOM_AS_VARLENA ? bloom_hash_bytes(bytes, length, seed)
											: bloom_hash_unstored(bytes, length, seed);
	}
	return bloom_hash_any(type, value, seed);
}

/* A whole key has seed 0.  A part's seed is the hash of what came before it. */
static pg_attribute_always_inline uint64
bloom_hash_value(BloomKeyType *type, Datum value, uint64 seed)
{
	return bloom_hash_as(type->encoding, type, value, seed);
}

/* The complement keeps NULL apart from the empty string. */
static pg_attribute_always_inline uint64
bloom_hash_part(BloomKeyType *type, Datum value, bool isnull, uint64 seed)
{
	return isnull ? bloom_hash_bytes("", 0, ~seed)
				  : bloom_hash_value(type, value, seed);
}

/* The step keeps a row of one NULL apart from a NULL row. */
static inline uint64
bloom_row_seed(uint64 seed)
{
	return seed + 1;
}

#endif
