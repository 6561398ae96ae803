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

#include "key/ascii.h"
#include "key/citext_hash.h"
#include "key/key_hash.h"

#define MAX_LENGTH 256

/* Returns false for a string that is long, toasted or not ASCII. */
bool
bloom_hash_folded_ascii(Datum value, uint64 *hash)
{
	const char *bytes = VARDATA_ANY(DatumGetPointer(value));
	size_t length = VARSIZE_ANY_EXHDR(DatumGetPointer(value));
	char lower[MAX_LENGTH];

	if (!bloom_varlena_is_plain(value) || length > MAX_LENGTH ||
		!bloom_lower_ascii(lower, bytes, length))
		return false;
	*hash = hash_bytes_extended((unsigned char *) lower, (int) length, 0);
	return true;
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
