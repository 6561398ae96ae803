/*
 * keytype.h
 *	  What the catalogs say about a key's type, looked up once.
 */
#ifndef BLOOM_KEYTYPE_H
#define BLOOM_KEYTYPE_H

#include "access/htup.h"
#include "access/tupdesc.h"
#include "fmgr.h"
#include "nodes/pg_list.h"
#include "utils/typcache.h"

#include "kind.h"

/* How a value becomes the bytes that are hashed. */
typedef enum BloomEncoding
{
	BLOOM_AS_INT64,
	BLOOM_AS_INT32,
	BLOOM_AS_INT16,
	BLOOM_AS_BOOL,
	BLOOM_AS_BYTE,
	BLOOM_AS_FLOAT4,
	BLOOM_AS_FLOAT8,
	BLOOM_AS_NUMERIC,
	BLOOM_AS_INTERVAL,
	BLOOM_AS_FIXED,	  /* typlen bytes, as stored */
	BLOOM_AS_VARLENA, /* bytea, and text that needs no conversion */
	BLOOM_AS_TEXT,
	BLOOM_AS_BPCHAR,
	BLOOM_AS_CSTRING, /* name, and a bare literal in a row */
	BLOOM_AS_ENUM,
	BLOOM_AS_ROW,
	BLOOM_AS_RECORD, /* each value says which row type it has */
	BLOOM_AS_ARRAY,
	BLOOM_AS_RANGE,
	BLOOM_AS_MULTIRANGE,
	BLOOM_AS_OWN_HASH,
} BloomEncoding;

typedef struct BloomKeyType BloomKeyType;

struct BloomKeyType
{
	BloomEncoding encoding;
	BloomKind kind;
	bool open; /* the kind has parts that only a value can tell */

	Oid typid;
	int32 typmod;
	Oid collation;
	int16 typlen;
	bool typbyval;
	char typalign;

	/* A row's fields, NULL where dropped; or an array's or range's element. */
	int nparts;
	BloomKeyType **parts;

	/* For a row: its description, and room to take one apart. */
	TupleDesc desc;
	Datum *values;
	bool *nulls;

	List *shapes;		   /* for a record: the row types seen so far */
	TypeCacheEntry *cache; /* for a range, and for a type's own hash */
};

/* Goes up whenever a description made before may have become wrong. */
extern uint64 bloom_catalog_generation;

extern void bloom_keytype_init(void);

extern BloomKeyType *bloom_keytype(Oid typid, Oid collation);
extern BloomKeyType *bloom_keytype_of_fields(List *fields);
extern BloomKeyType *bloom_keytype_of_record(BloomKeyType *record, HeapTupleHeader row);
extern bool bloom_type_is_hashable(Oid typid);
extern bool bloom_hash_cannot_fail(Oid typid, Oid collation);

#endif
