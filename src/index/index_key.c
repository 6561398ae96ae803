/*
 * index_key.c
 *	  The hash of an index's key.
 *
 * A key is always hashed as a row, in which a NULL is a value like any other.
 */
#include "postgres.h"

#include "index/index_key.h"
#include "key/comparison.h"

List *
bloom_index_hashers(Relation index)
{
	List *hashers = NIL;

	for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); i++)
		hashers = lappend(
			hashers,
			bloom_lasting_hasher(TupleDescAttr(RelationGetDescr(index), i)->atttypid,
								 index->rd_indcollation[i]));
	return hashers;
}

/* A dropped field of a composite type counts, since its values were hashed once. */
static uint64
fingerprint_of(const BloomKeyType *type, uint64 seed)
{
	if (type == NULL)
		return bloom_hash_word(0, seed);
	if (type->nparts == 0)
		return bloom_hash_word(type->kind.id, seed);

	seed = bloom_hash_word(type->nparts, seed);
	for (int i = 0; i < type->nparts; i++)
		seed = fingerprint_of(type->parts[i], seed);
	return seed;
}

/* The key lives in the current context.  A type that has no hash is an error. */
void
bloom_index_key_init(BloomIndexKey *key, List *hashers)
{
	bloom_key_init(&key->key, InvalidOid, InvalidOid);
	key->scratch = AllocSetContextCreate(CurrentMemoryContext, "bloom index key",
										 ALLOCSET_SMALL_SIZES);
	key->key.comparison = bloom_comparison(hashers, true);
	bloom_key_describe(&key->key);
	key->fingerprint = fingerprint_of(key->key.type, 0);
}

/* After a change in the catalogs. */
void
bloom_index_key_describe(BloomIndexKey *key)
{
	bloom_key_describe(&key->key);
	if (fingerprint_of(key->key.type, 0) != key->fingerprint)
		key->fingerprint = BLOOM_STALE;
}

void
bloom_report_stale(Relation index, int level)
{
	ereport(level, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("index \"%s\" is not used until it is rebuilt",
				   RelationGetRelationName(index)),
			errdetail(
				"A type or collation of its key has changed, and the hashes with it."),
			errhint("Please REINDEX it."));
}
