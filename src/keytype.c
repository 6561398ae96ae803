/*
 * keytype.c
 *	  From a type to its kind and the way its values are hashed.
 *
 * Everything is allocated in the current memory context.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "keytype.h"
#include "ownhash.h"
#include "utf8.h"

uint64 bloom_catalog_generation;

typedef struct ScalarType
{
	Oid typid;
	BloomEncoding encoding;
	const char *kind;
} ScalarType;

/*
 * The server's own hashes fold 64-bit values to 32 bits, which cannot keep the
 * rate on large sets.  That is why interval, timetz, pg_lsn and xid8 are here.
 * Its hash of "char" differs between processors, with the sign of C's char.
 */
static const ScalarType scalar_types[] = {
	{INT8OID, BLOOM_AS_INT64, BLOOM_KIND_INTEGER},
	{INT4OID, BLOOM_AS_INT32, BLOOM_KIND_INTEGER},
	{INT2OID, BLOOM_AS_INT16, BLOOM_KIND_INTEGER},
	{TEXTOID, BLOOM_AS_TEXT, BLOOM_KIND_TEXT},
	{VARCHAROID, BLOOM_AS_TEXT, BLOOM_KIND_TEXT},
	{BPCHAROID, BLOOM_AS_BPCHAR, BLOOM_KIND_TEXT},
	{NAMEOID, BLOOM_AS_CSTRING, BLOOM_KIND_TEXT},
	{UNKNOWNOID, BLOOM_AS_CSTRING, BLOOM_KIND_TEXT},
	{BYTEAOID, BLOOM_AS_VARLENA, BLOOM_KIND_BINARY},
	{UUIDOID, BLOOM_AS_FIXED, BLOOM_KIND_UUID},
	{FLOAT4OID, BLOOM_AS_FLOAT4, "float"},
	{FLOAT8OID, BLOOM_AS_FLOAT8, "float"},
	{NUMERICOID, BLOOM_AS_NUMERIC, "numeric"},
	{BOOLOID, BLOOM_AS_BOOL, "boolean"},
	{DATEOID, BLOOM_AS_INT32, "date"},
	{TIMEOID, BLOOM_AS_INT64, "time"},
	{TIMESTAMPOID, BLOOM_AS_INT64, "timestamp"},
	{TIMESTAMPTZOID, BLOOM_AS_INT64, "timestamptz"},
	{INTERVALOID, BLOOM_AS_INTERVAL, "interval"},
	{TIMETZOID, BLOOM_AS_FIXED, "timetz"},
	{PG_LSNOID, BLOOM_AS_INT64, "pg_lsn"},
	{XID8OID, BLOOM_AS_INT64, "xid8"},
	{CHAROID, BLOOM_AS_BYTE, "char"},
};

static void
relation_changed(Datum arg, Oid relid)
{
	bloom_catalog_generation++;
}

static void
catalog_changed(Datum arg, int cacheid, uint32 hashvalue)
{
	bloom_catalog_generation++;
}

void
bloom_keytype_init(void)
{
	CacheRegisterRelcacheCallback(relation_changed, 0);
	CacheRegisterSyscacheCallback(TYPEOID, catalog_changed, 0);
	CacheRegisterSyscacheCallback(COLLOID, catalog_changed, 0);
}

/* Names a type with parts: word(part,part). */
static void
name_from_parts(BloomKeyType *type, const char *word)
{
	const char *separator = "";
	StringInfoData name;

	initStringInfo(&name);
	appendStringInfo(&name, "%s(", word);
	for (int i = 0; i < type->nparts; i++)
	{
		if (type->parts[i] == NULL)
			continue;
		appendStringInfo(&name, "%s%s", separator, type->parts[i]->kind.name);
		separator = ",";
		type->open |= type->parts[i]->open;
	}
	appendStringInfoChar(&name, ')');
	type->kind = bloom_kind(name.data);
}

static BloomKeyType *
row_type(TupleDesc desc)
{
	BloomKeyType *type = palloc0(sizeof(BloomKeyType));

	type->encoding = BLOOM_AS_ROW;
	type->typid = desc->tdtypeid;
	type->typmod = desc->tdtypmod;
	type->desc = desc;
	type->nparts = desc->natts;
	type->parts = palloc0(desc->natts * sizeof(BloomKeyType *));
	type->values = palloc(desc->natts * sizeof(Datum));
	type->nulls = palloc(desc->natts * sizeof(bool));
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute field = TupleDescAttr(desc, i);

		if (field->attisdropped)
			continue;
		type->parts[i] = bloom_keytype(field->atttypid, field->attcollation);
	}
	name_from_parts(type, "row");
	return type;
}

static void
describe_container(BloomKeyType *type, BloomEncoding encoding, const char *word,
				   Oid element, Oid collation)
{
	type->encoding = encoding;
	type->nparts = 1;
	type->parts = palloc(sizeof(BloomKeyType *));
	type->parts[0] = bloom_keytype(element, collation);
	name_from_parts(type, word);
}

/* The type's entry in the table, unless the collation overrules it. */
static const ScalarType *
find_scalar(Oid typid, Oid collation)
{
	for (size_t i = 0; i < lengthof(scalar_types); i++)
	{
		if (scalar_types[i].typid == typid)
			return bloom_collation_decides(collation) ? NULL : &scalar_types[i];
	}
	return NULL;
}

static void
describe_scalar(BloomKeyType *type, const ScalarType *scalar)
{
	type->encoding = scalar->encoding;
	type->kind = bloom_kind(scalar->kind);
	if (type->encoding == BLOOM_AS_TEXT && bloom_text_is_utf8())
		type->encoding = BLOOM_AS_VARLENA;

	/* A bare literal is text, but a bare NULL could be anything. */
	if (type->typid == UNKNOWNOID)
	{
		type->kind = bloom_kind(BLOOM_KIND_OPEN);
		type->open = true;
	}
}

static const char *
hashable_stand_in(Oid typid)
{
	switch (typid)
	{
		case JSONOID:
			return "jsonb";
		case MONEYOID:
			return "numeric";
		default:
			return "text";
	}
}

static void
describe_own_hash(BloomKeyType *type)
{
	Oid hashed_as = type->typid;

	/* Types that compare with each other share a hash.  name's ignores collations. */
	if (hashed_as == VARCHAROID || hashed_as == BPCHAROID || hashed_as == NAMEOID)
		hashed_as = TEXTOID;
	else if (hashed_as == CIDROID)
		hashed_as = INETOID;

	type->encoding = BLOOM_AS_OWN_HASH;
	type->cache = lookup_type_cache(hashed_as, TYPECACHE_HASH_EXTENDED_PROC_FINFO);
	if (!OidIsValid(type->cache->hash_extended_proc))
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
			errmsg("type %s cannot be a bloom filter key", format_type_be(type->typid)),
			errdetail("It has no extended hash function."),
			errhint("Cast it to %s.", hashable_stand_in(type->typid)));
	type->kind = bloom_kind(bloom_own_hash_kind(hashed_as, type->collation));
}

BloomKeyType *
bloom_keytype(Oid typid, Oid collation)
{
	const ScalarType *scalar;
	BloomKeyType *type;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();

	typid = getBaseType(typid);
	if (get_typtype(typid) == TYPTYPE_COMPOSITE)
		type = row_type(lookup_rowtype_tupdesc_copy(typid, -1));
	else
		type = palloc0(sizeof(BloomKeyType));
	type->typid = typid;
	type->collation = collation;
	get_typlenbyvalalign(typid, &type->typlen, &type->typbyval, &type->typalign);

	if (type->desc != NULL)
		return type;
	scalar = find_scalar(typid, collation);
	if (scalar)
		describe_scalar(type, scalar);
	else if (typid == RECORDOID)
	{
		type->encoding = BLOOM_AS_RECORD;
		type->kind = bloom_kind(BLOOM_KIND_OPEN);
		type->open = true;
	}
	else if (OidIsValid(get_element_type(typid)))
		describe_container(type, BLOOM_AS_ARRAY, "array", get_element_type(typid),
						   collation);
	else if (type_is_range(typid) || type_is_multirange(typid))
	{
		bool multi = type_is_multirange(typid);

		type->cache = lookup_type_cache(multi ? get_multirange_range(typid) : typid,
										TYPECACHE_RANGE_INFO);
		describe_container(type, multi ? BLOOM_AS_MULTIRANGE : BLOOM_AS_RANGE,
						   bloom_type_word(typid), type->cache->rngelemtype->type_id,
						   type->cache->rng_collation);
	}
	else if (type_is_enum(typid))
	{
		type->encoding = BLOOM_AS_ENUM;
		type->kind = bloom_kind("enum");
	}
	else
		describe_own_hash(type);
	return type;
}

/* The row type of a list of expressions. */
BloomKeyType *
bloom_keytype_of_fields(List *fields)
{
	return row_type(ExecTypeFromExprList(fields));
}

/* The row type of one value of an anonymous record. */
BloomKeyType *
bloom_keytype_of_record(BloomKeyType *record, HeapTupleHeader row)
{
	Oid typid = HeapTupleHeaderGetTypeId(row);
	int32 typmod = HeapTupleHeaderGetTypMod(row);
	BloomKeyType *shape;
	MemoryContext caller;
	ListCell *cell;

	foreach(cell, record->shapes)
	{
		shape = lfirst(cell);
		if (shape->typid == typid && shape->typmod == typmod)
			return shape;
	}

	caller = MemoryContextSwitchTo(GetMemoryChunkContext(record));
	shape = row_type(lookup_rowtype_tupdesc_copy(typid, typmod));
	record->shapes = lappend(record->shapes, shape);
	MemoryContextSwitchTo(caller);
	return shape;
}

bool
bloom_type_is_hashable(Oid typid)
{
	return OidIsValid(
		lookup_type_cache(typid, TYPECACHE_HASH_EXTENDED_PROC)->hash_extended_proc);
}

/* Whether hashing a value that needs no detoasting can never raise an error. */
bool
bloom_hash_cannot_fail(Oid typid, Oid collation)
{
	const ScalarType *scalar = find_scalar(getBaseType(typid), collation);

	return scalar &&
		   (bloom_text_is_utf8() || strcmp(scalar->kind, BLOOM_KIND_TEXT) != 0);
}
