/*
 * comparison.h
 *	  Hashing keys in the way that a statement compares them.
 */
#ifndef BLOOM_COMPARISON_H
#define BLOOM_COMPARISON_H

#include "key/key_type.h"

/*
 * A comparison is a list, so that a plan can hold it.  It has a hasher for each field
 * of a key, and says whether NULLs are equal.  NIL stands for the hash of stored
 * filters.
 */
extern List *bloom_comparison(List *hashers, bool nulls_are_equal);
extern List *bloom_comparison_hashers(List *comparison);
extern bool bloom_comparison_ignores_nulls(List *comparison);

extern bool bloom_hashers_for(Oid equality, Oid collation, Oid left_type, List **left,
							  List **right);
extern List *bloom_lasting_hasher(Oid typid, Oid collation);
extern BloomKeyType *bloom_keytype_of_comparison(List *comparison);

#endif
