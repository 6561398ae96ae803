/*
 * ownhash.h
 *	  The kind of a key that is hashed by its type's own function.
 */
#ifndef BLOOM_OWNHASH_H
#define BLOOM_OWNHASH_H

#include "lib/stringinfo.h"

extern void bloom_append_name(StringInfo kind, const char *name);
extern bool bloom_collation_decides(Oid collation);
extern char *bloom_type_word(Oid typid);
extern char *bloom_own_hash_kind(Oid typid, Oid collation);

#endif
