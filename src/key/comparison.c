/*
 * comparison.c
 *	  Hashing keys in the way that a statement compares them.
 *
 * A filter that the planner puts into a statement must follow that statement's = and
 * collation, which need not be the type's own.  It never leaves the statement, so its
 * hashes need not be stable.
 *
 * The operator's hash function is always right.  Those of the common types are
 * replaced by our own, which are faster and have 64 good bits.
 *
 * An index outlasts its statements, and has a lasting hasher for each column.
 */
#include "postgres.h"

#include "access/hash.h"
#include "access/htup_details.h"
#include "catalog/pg_am.h"
#include "catalog/pg_amop.h"
#include "catalog/pg_type.h"
#include "utils/catcache.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat.h"
#include "key/comparison.h"
#include "key/own_hash_kind.h"

/* A hasher is a list of these OIDs. */
enum
{
	HASHER_ENCODING,
	HASHER_TRIMS,
	HASHER_FUNCTION, /* or, for LASTING_HASHER, the type */
	HASHER_COLLATION,
};

/* In place of an encoding. */
#define LASTING_HASHER BLOOM_AS_NOTHING

typedef struct OwnHash
{
	Oid replaces;
	BloomEncoding encoding;
} OwnHash;

static const OwnHash own_hashes[] = {
	{F_HASHINT8, BLOOM_AS_INT64},		{F_HASHINT4, BLOOM_AS_INT32},
	{F_HASHINT2, BLOOM_AS_INT16},		{F_HASHTEXT, BLOOM_AS_UNSTORED},
	{F_HASHBPCHAR, BLOOM_AS_UNSTORED},	{F_HASHBYTEA, BLOOM_AS_UNSTORED},
	{F_UUID_HASH, BLOOM_AS_UUID},		{F_HASH_NUMERIC, BLOOM_AS_NUMERIC},
	{F_HASHDATE, BLOOM_AS_INT32},		{F_TIME_HASH, BLOOM_AS_INT64},
	{F_TIMESTAMP_HASH, BLOOM_AS_INT64}, {F_TIMESTAMPTZ_HASH, BLOOM_AS_INT64},
	{F_HASHOID, BLOOM_AS_INT32},		{F_HASHENUM, BLOOM_AS_INT32},
};

List *
bloom_comparison(List *hashers, bool nulls_are_equal)
{
	Assert(hashers != NIL);
	return list_make2(hashers, makeBoolean(nulls_are_equal));
}

List *
bloom_comparison_hashers(List *comparison)
{
	return linitial(comparison);
}

/* Whether a key that has a NULL equals no other, so that its row can be left out. */
bool
bloom_comparison_ignores_nulls(List *comparison)
{
	return comparison != NIL && !boolVal(lsecond(comparison));
}

static BloomEncoding
own_encoding(Oid function)
{
	for (size_t i = 0; i < lengthof(own_hashes); i++)
	{
		if (own_hashes[i].replaces == function)
			return own_hashes[i].encoding;
	}
	return BLOOM_AS_FUNCTION;
}

static bool
hashes_integers(Oid function)
{
	return function == F_HASHINT8 || function == F_HASHINT4 || function == F_HASHINT2;
}

static List *
own_hasher(Oid function)
{
	return list_make4_oid(own_encoding(function), function == F_HASHBPCHAR, InvalidOid,
						  InvalidOid);
}

static List *
function_hasher(Oid function, Oid collation)
{
	return list_make4_oid(BLOOM_AS_FUNCTION, false, function, collation);
}

/* A hash operator family that has the operator, or InvalidOid. */
static Oid
hash_family(Oid equality)
{
	CatCList *members = SearchSysCacheList1(AMOPOPID, ObjectIdGetDatum(equality));
	Oid family = InvalidOid;

	for (int i = 0; i < members->n_members && !OidIsValid(family); i++)
	{
		Form_pg_amop member = (Form_pg_amop) GETSTRUCT(&members->members[i]->tuple);

		if (member->amopmethod == HASH_AM_OID)
			family = member->amopfamily;
	}
	ReleaseSysCacheList(members);
	return family;
}

/*
 * The server hashes an array, row or range by its parts' default hashes.  That fails
 * for a part without one, and disagrees with a range's own operator class.
 */
static bool
has_hashable_parts(Oid declared, Oid actual)
{
	return get_typtype(declared) != TYPTYPE_PSEUDO || declared == ANYENUMOID ||
		   (getBaseType(actual) != RECORDOID && getBaseType(actual) != RECORDARRAYOID &&
			bloom_type_is_hashable(actual));
}

/* Finds a hasher for each input of the operator.  Returns false if there are none. */
bool
bloom_hashers_for(Oid equality, Oid collation, Oid left_type, List **left, List **right)
{
	Oid family = hash_family(equality);
	Oid types[2];
	Oid standard[2];
	Oid extended[2];
	const Oid *functions;

	op_input_types(equality, &types[0], &types[1]);
	if (!OidIsValid(family) || !op_hashjoinable(equality, left_type) ||
		!op_strict(equality) || !has_hashable_parts(types[0], left_type) ||
		(type_is_collatable(left_type) && !OidIsValid(collation)))
		return false;

	for (int i = 0; i < 2; i++)
	{
		standard[i] = get_opfamily_proc(family, types[i], types[i], HASHSTANDARD_PROC);
		extended[i] = get_opfamily_proc(family, types[i], types[i], HASHEXTENDED_PROC);

		/* The hash of name ignores the collation, though its = does not. */
		if (!OidIsValid(standard[i]) ||
			(standard[i] == F_HASHNAME && bloom_collation_decides(collation)))
			return false;
	}

	if (own_encoding(standard[0]) != BLOOM_AS_FUNCTION &&
		!bloom_collation_decides(collation) &&
		(standard[0] == standard[1] ||
		 (hashes_integers(standard[0]) && hashes_integers(standard[1]))))
	{
		*left = own_hasher(standard[0]);
		*right = own_hasher(standard[1]);
		return true;
	}

	functions =
		OidIsValid(extended[0]) && OidIsValid(extended[1]) ? extended : standard;
	*left = function_hasher(functions[0], collation);
	*right = function_hasher(functions[1], collation);
	return true;
}

/*
 * Hashes as a stored filter does, by the type's own =.  But an enum goes by its OID,
 * which stays the same when a label is renamed, and in pg_upgrade.
 */
List *
bloom_lasting_hasher(Oid typid, Oid collation)
{
	return list_make4_oid(LASTING_HASHER, false, typid, collation);
}

static BloomKeyType *
with_enums_by_oid(BloomKeyType *type)
{
	if (type->encoding == BLOOM_AS_ENUM)
	{
		type->encoding = BLOOM_AS_INT32;
		type->kind = bloom_kind(BLOOM_KIND_ENUM);
	}
	for (int i = 0; i < type->nparts; i++)
	{
		if (type->parts[i])
			(void) with_enums_by_oid(type->parts[i]);
	}
	return type;
}

static BloomKeyType *
keytype_of_hasher(List *hasher)
{
	Oid collation = list_nth_oid(hasher, HASHER_COLLATION);
	Oid object = list_nth_oid(hasher, HASHER_FUNCTION);
	BloomKeyType *type;

	if (list_nth_oid(hasher, HASHER_ENCODING) == LASTING_HASHER)
		return with_enums_by_oid(bloom_keytype(object, collation));

	type = palloc0(sizeof(BloomKeyType));
	type->encoding = list_nth_oid(hasher, HASHER_ENCODING);
	type->blanks =
		list_nth_oid(hasher, HASHER_TRIMS) ? BLOOM_BLANKS_TRIM : BLOOM_BLANKS_KEEP;
	type->collation = collation;
	if (type->encoding == BLOOM_AS_FUNCTION)
	{
		type->function = palloc(sizeof(FmgrInfo));
		fmgr_info(object, type->function);
	}
	return type;
}

/* A row type with a part for each hasher, in the current context. */
BloomKeyType *
bloom_keytype_of_comparison(List *comparison)
{
	List *hashers = bloom_comparison_hashers(comparison);
	BloomKeyType *row = palloc0(sizeof(BloomKeyType));
	ListCell *cell;

	row->encoding = BLOOM_AS_ROW;
	row->kind = bloom_kind("statement");
	row->parts = palloc(list_length(hashers) * sizeof(BloomKeyType *));
	foreach(cell, hashers)
		row->parts[row->nparts++] = keytype_of_hasher(lfirst(cell));
	return row;
}
