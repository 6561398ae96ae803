/*
 * own_hash_kind.h
 *	  The kind of a key that is hashed by its type's own function.
 */
#ifndef BLOOM_OWN_HASH_KIND_H
#define BLOOM_OWN_HASH_KIND_H

#include "lib/stringinfo.h"

extern void bloom_append_name(StringInfo kind, const char *name);
extern bool bloom_collation_decides(Oid collation);
extern char *bloom_type_word(Oid typid);
extern char *bloom_own_hash_kind(Oid typid, Oid collation);

#endif
