/*
 * key_type.h
 *	  What the catalogs say about a key's type, looked up once.
 */
#ifndef BLOOM_KEY_TYPE_H
#define BLOOM_KEY_TYPE_H

#include "access/htup.h"
#include "access/tupdesc.h"
#include "fmgr.h"
#include "nodes/pg_list.h"
#include "utils/typcache.h"

#include "key/enum_labels.h"
#include "filter/kind.h"

/* How a value becomes the bytes that are hashed. */
typedef enum BloomEncoding
{
	BLOOM_AS_INT64,
	BLOOM_AS_INT32,
	BLOOM_AS_INT16,
	BLOOM_AS_PARQUET_INT32, /* an integer, for a filter of kind int32 */
	BLOOM_AS_BOOL,
	BLOOM_AS_BYTE,
	BLOOM_AS_FLOAT4,
	BLOOM_AS_FLOAT8,
	BLOOM_AS_NUMERIC,
	BLOOM_AS_INTERVAL,
	BLOOM_AS_UUID,
	BLOOM_AS_FIXED,	   /* typlen bytes, as stored */
	BLOOM_AS_VARLENA,  /* bytea, and strings that need no conversion */
	BLOOM_AS_UNSTORED, /* the same, by a faster hash that is not the format's */
	BLOOM_AS_TEXT,
	BLOOM_AS_JSONB,
	BLOOM_AS_CSTRING, /* name, and a bare literal in a row */
	BLOOM_AS_ENUM,
	BLOOM_AS_ROW,
	BLOOM_AS_RECORD, /* each value says which row type it has */
	BLOOM_AS_ARRAY,
	BLOOM_AS_RANGE,
	BLOOM_AS_MULTIRANGE,
	BLOOM_AS_OWN_HASH,
	BLOOM_AS_FUNCTION, /* by the hash function of a statement's operator */
	BLOOM_AS_NOTHING,  /* the type cannot be a key */
} BloomEncoding;

/* What becomes of a string's trailing blanks. */
typedef enum BloomBlanks
{
	BLOOM_BLANKS_KEEP,
	BLOOM_BLANKS_REPORT, /* kept, but char(n) would ignore them */
	BLOOM_BLANKS_TRIM,
	BLOOM_BLANKS_AMBIGUOUS, /* the filter holds keys of both sorts */
} BloomBlanks;

/* What hashing a value can find out about it. */
#define BLOOM_FOUND_PADDING 0x01
#define BLOOM_FOUND_AMBIGUOUS_BLANKS 0x02
#define BLOOM_FOUND_NEW_LABEL 0x04

/* Shared by all parts of one key's type. */
typedef struct BloomHashing
{
	int findings;
	bool old_jsonb; /* hash jsonb as release 1.0 did */
} BloomHashing;

typedef struct BloomKeyType BloomKeyType;

struct BloomKeyType
{
	BloomEncoding encoding;
	BloomBlanks blanks;
	BloomHashing *hashing;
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

	/* For a record: the row types seen so far, and the kind to adapt new ones to. */
	List *shapes;
	const char *target;

	bool folds_ascii;				/* its own hash is that of citext_hash.h */
	BloomLabels *labels;			/* for an enum */
	TypeCacheEntry *cache;			/* for a range, and for a type's own hash */
	FmgrInfo *function;				/* for BLOOM_AS_FUNCTION */
	const BloomKeyType *unhashable; /* this type or a part, if it cannot be a key */
};

typedef BloomKind (*BloomPartKind)(BloomKeyType *type, int part);

/* Goes up whenever a description made before may have become wrong. */
extern uint64 bloom_catalog_generation;

extern void bloom_keytype_init(void);

extern BloomKeyType *bloom_keytype(Oid typid, Oid collation);
extern BloomKeyType *bloom_keytype_of_fields(List *fields);
extern BloomKeyType *bloom_keytype_of_record(BloomKeyType *record, HeapTupleHeader row);
extern BloomKind bloom_kind_of_parts(BloomKeyType *type, const char *word,
									 BloomPartKind part_kind);
extern void bloom_keytype_adapt(BloomKeyType *type, const char *target,
								BloomHashing *hashing);
extern bool bloom_type_is_hashable(Oid typid);
extern bool bloom_types_hash_alike(Oid a, Oid b, Oid collation);
extern bool bloom_hash_cannot_fail(Oid typid, Oid collation);

#endif
