/*
 * citext_hash.c
 *	  citext's own hash of an ASCII string, without the cost of calling it.
 *
 * citext hashes a copy of its string that the database's locale has put in lower
 * case.  That takes several times as long as reading the row.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "common/hashfn.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "key/citext_hash.h"
#include "key/key_hash.h"

#define MAX_LENGTH 256

/* Eight bytes with this value each. */
#define EACH_BYTE(value) (UINT64CONST(0x0101010101010101) * (value))

/*
 * Puts eight ASCII bytes in lower case at once.  The first sum sets a byte's top bit
 * from A upwards, and the second sets it past Z.
 */
static inline uint64
lower_word(uint64 word)
{
	uint64 is_upper = (word + EACH_BYTE(0x80 - 'A')) & ~(word + EACH_BYTE(0x7f - 'Z'));

	return word | (is_upper & EACH_BYTE(0x80)) >> 2;
}

/* Returns false for a string that is long, toasted or not ASCII. */
bool
bloom_hash_folded_ascii(Datum value, uint64 *hash)
{
	const char *bytes = VARDATA_ANY(DatumGetPointer(value));
	size_t length = VARSIZE_ANY_EXHDR(DatumGetPointer(value));
	unsigned char lower[MAX_LENGTH];
	uint64 all_bits = 0;

	if (!bloom_varlena_is_plain(value) || length > MAX_LENGTH)
		return false;

	for (size_t i = 0; length < sizeof(uint64) && i < length; i++)
	{
		all_bits |= (unsigned char) bytes[i];
		lower[i] = (unsigned char) lower_word((unsigned char) bytes[i]);
	}
	for (size_t i = 0; length >= sizeof(uint64) && i < length; i += sizeof(uint64))
	{
		/* The last word may overlap the one before it. */
		size_t at = Min(i, length - sizeof(uint64));
		uint64 word;

		memcpy(&word, bytes + at, sizeof(word));
		all_bits |= word;
		word = lower_word(word);
		memcpy(lower + at, &word, sizeof(word));
	}

	*hash = hash_bytes_extended(lower, (int) length, 0);
	return (all_bits & EACH_BYTE(0x80)) == 0;
}

/* Whether the type is citext and the locale lowers ASCII as usual, unlike Turkish. */
bool
bloom_hash_folds_ascii(TypeCacheEntry *type)
{
	char ascii[127];
	Datum sample;
	uint64 ours;

	if (type->typlen != -1 ||
		strcmp(get_func_name(type->hash_extended_proc), "citext_hash_extended") != 0)
		return false;

	for (int i = 0; i < (int) sizeof(ascii); i++)
		ascii[i] = (char) (i + 1);
	sample = PointerGetDatum(cstring_to_text_with_len(ascii, sizeof(ascii)));
	return bloom_hash_folded_ascii(sample, &ours) &&
		   ours == DatumGetUInt64(FunctionCall2Coll(&type->hash_extended_proc_finfo,
													DEFAULT_COLLATION_OID, sample,
													Int64GetDatum(0)));
}
