/*
 * key_type.c
 *	  From a type to its kind and the way its values are hashed.
 *
 * Everything is allocated in the current memory context.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/stratnum.h"
#include "catalog/pg_range.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "key/citext_hash.h"
#include "key/key_type.h"
#include "key/own_hash_kind.h"
#include "key/utf8.h"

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
	{BPCHAROID, BLOOM_AS_TEXT, BLOOM_KIND_BPCHAR},
	{NAMEOID, BLOOM_AS_CSTRING, BLOOM_KIND_TEXT},
	{UNKNOWNOID, BLOOM_AS_CSTRING, BLOOM_KIND_TEXT},
	{BYTEAOID, BLOOM_AS_VARLENA, BLOOM_KIND_BINARY},
	{UUIDOID, BLOOM_AS_UUID, BLOOM_KIND_UUID},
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

static BloomKeyType *describe_type(Oid typid, Oid collation);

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
	CacheRegisterSyscacheCallback(ENUMOID, catalog_changed, 0);
}

/*
 * The kind of a type with parts: word(part,part).  If part_kind is given, it tells
 * each part's kind in place of the part's type.
 */
BloomKind
bloom_kind_of_parts(BloomKeyType *type, const char *word, BloomPartKind part_kind)
{
	const char *separator = "";
	StringInfoData name;

	initStringInfo(&name);
	appendStringInfo(&name, "%s(", word);
	for (int i = 0; i < type->nparts; i++)
	{
		if (type->parts[i] == NULL)
			continue;
		appendStringInfo(&name, "%s%s", separator,
						 (part_kind ? part_kind(type, i) : type->parts[i]->kind).name);
		separator = ",";
	}
	appendStringInfoChar(&name, ')');
	return bloom_kind(name.data);
}

/* Finishes a type whose parts are described. */
static void
name_from_parts(BloomKeyType *type, const char *word)
{
	type->kind = bloom_kind_of_parts(type, word, NULL);
	for (int i = 0; i < type->nparts; i++)
	{
		if (type->parts[i] == NULL)
			continue;
		type->open |= type->parts[i]->open;
		if (type->unhashable == NULL)
			type->unhashable = type->parts[i]->unhashable;
	}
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
		type->parts[i] = describe_type(field->atttypid, field->attcollation);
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
	type->parts[0] = describe_type(element, collation);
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
describe_unhashable(BloomKeyType *type)
{
	type->encoding = BLOOM_AS_NOTHING;
	type->kind = bloom_kind(BLOOM_KIND_OPEN);
	type->unhashable = type;
}

static void
describe_own_hash(BloomKeyType *type)
{
	Oid hashed_as = type->typid;

	/* Types that compare with each other share a hash.  name's ignores collations. */
	if (hashed_as == VARCHAROID || hashed_as == BPCHAROID || hashed_as == NAMEOID ||
		hashed_as == UNKNOWNOID)
		hashed_as = TEXTOID;
	else if (hashed_as == CIDROID)
		hashed_as = INETOID;

	/* Asked for both, the cache gives only a hash function that agrees with =. */
	type->encoding = BLOOM_AS_OWN_HASH;
	type->cache = lookup_type_cache(hashed_as, TYPECACHE_EQ_OPR |
												   TYPECACHE_HASH_EXTENDED_PROC_FINFO);
	if (!OidIsValid(type->cache->hash_extended_proc))
	{
		describe_unhashable(type);
		return;
	}
	type->kind = bloom_kind(bloom_own_hash_kind(
		type->typid == BPCHAROID ? BPCHAROID : hashed_as, type->collation));
	type->folds_ascii = bloom_hash_folds_ascii(type->cache);
}

static Oid
default_equality(Oid typid)
{
	return lookup_type_cache(typid, TYPECACHE_EQ_OPR)->eq_opr;
}

/* The type whose = the range uses for its bounds, or InvalidOid if there is none. */
static Oid
range_bound_type(Oid range)
{
	Oid subtype = get_range_subtype(range);
	Oid opclass =
		GetSysCacheOid1(RANGETYPE, Anum_pg_range_rngsubopc, ObjectIdGetDatum(range));
	Oid input = get_opclass_input_type(opclass);
	Oid equality = get_opfamily_member(get_opclass_family(opclass), input, input,
									   BTEqualStrategyNumber);

	if (equality == default_equality(subtype))
		return subtype;
	if (get_typtype(input) != TYPTYPE_PSEUDO && equality == default_equality(input))
		return input;
	return InvalidOid;
}

static void
describe_range(BloomKeyType *type)
{
	bool multi = type_is_multirange(type->typid);
	Oid range = multi ? get_multirange_range(type->typid) : type->typid;
	Oid bound = range_bound_type(range);

	type->cache = lookup_type_cache(range, TYPECACHE_RANGE_INFO);
	if (OidIsValid(bound))
		describe_container(type, multi ? BLOOM_AS_MULTIRANGE : BLOOM_AS_RANGE,
						   bloom_type_word(type->typid), bound,
						   type->cache->rng_collation);
	else
		describe_unhashable(type);
}

static BloomKeyType *
describe_type(Oid typid, Oid collation)
{
	const ScalarType *scalar;
	BloomKeyType *type;
	bool has_own_equality;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();

	/* A user can give a row, array, range or enum type an = operator of its own. */
	typid = getBaseType(typid);
	scalar = find_scalar(typid, collation);
	has_own_equality = !scalar && default_equality(typid) >= FirstNormalObjectId;

	if (get_typtype(typid) == TYPTYPE_COMPOSITE && !has_own_equality)
		type = row_type(lookup_rowtype_tupdesc_copy(typid, -1));
	else
		type = palloc0(sizeof(BloomKeyType));
	type->typid = typid;
	type->collation = collation;
	get_typlenbyvalalign(typid, &type->typlen, &type->typbyval, &type->typalign);

	if (type->desc != NULL)
		return type;
	if (scalar)
		describe_scalar(type, scalar);
	else if (typid == RECORDOID)
	{
		type->encoding = BLOOM_AS_RECORD;
		type->kind = bloom_kind(BLOOM_KIND_OPEN);
		type->open = true;
	}
	else if (typid == JSONBOID)
	{
		type->encoding = BLOOM_AS_JSONB;
		type->kind = bloom_kind(BLOOM_KIND_JSONB);
	}
	else if (!has_own_equality && OidIsValid(get_element_type(typid)))
		describe_container(type, BLOOM_AS_ARRAY, "array", get_element_type(typid),
						   collation);
	else if (!has_own_equality && (type_is_range(typid) || type_is_multirange(typid)))
		describe_range(type);
	else if (!has_own_equality && type_is_enum(typid))
	{
		type->encoding = BLOOM_AS_ENUM;
		type->labels = bloom_labels_read(typid);
		type->kind = bloom_kind(type->labels->kind);
	}
	else
		describe_own_hash(type);
	return type;
}

static BloomKeyType *
require_hashable(BloomKeyType *type)
{
	Oid typid = type->unhashable ? type->unhashable->typid : InvalidOid;

	if (OidIsValid(typid))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("type %s cannot be a bloom filter key", format_type_be(typid)),
				type_is_range(typid) || type_is_multirange(typid)
					? errdetail("No hash function agrees with its operator class.")
					: errdetail("It has no extended hash function."),
				errhint("Cast it to %s.", hashable_stand_in(typid)));
	return type;
}

/* Before it hashes a value, the type must go through bloom_keytype_adapt(). */
BloomKeyType *
bloom_keytype(Oid typid, Oid collation)
{
	return require_hashable(describe_type(typid, collation));
}

/* The row type of a list of expressions. */
BloomKeyType *
bloom_keytype_of_fields(List *fields)
{
	return require_hashable(row_type(ExecTypeFromExprList(fields)));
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
	shape = require_hashable(row_type(lookup_rowtype_tupdesc_copy(typid, typmod)));
	bloom_keytype_adapt(shape, record->target, record->hashing);
	record->shapes = lappend(record->shapes, shape);
	MemoryContextSwitchTo(caller);
	return shape;
}

static BloomBlanks
blanks_for(Oid typid, const char *target)
{
	if (typid == BPCHAROID || bloom_kind_has_word(target, BLOOM_KIND_BPCHAR))
		return BLOOM_BLANKS_TRIM;
	if (bloom_kind_has_word(target, BLOOM_KIND_MIXED))
		return BLOOM_BLANKS_AMBIGUOUS;
	return typid == VARCHAROID ? BLOOM_BLANKS_REPORT : BLOOM_BLANKS_KEEP;
}

/*
 * Sets the type up to hash as a filter of the target kind expects.  The target
 * need not fit; where it has no say, values hash in their own way.  It must
 * last until the next call.
 */
void
bloom_keytype_adapt(BloomKeyType *type, const char *target, BloomHashing *hashing)
{
	const ScalarType *scalar = find_scalar(type->typid, InvalidOid);
	const char *part = bloom_kind_first_part(target);
	ListCell *cell;

	check_stack_depth();
	type->hashing = hashing;
	type->target = target;
	if (scalar && bloom_is_string_word(scalar->kind))
		type->blanks = blanks_for(type->typid, target);
	else if (scalar && strcmp(scalar->kind, BLOOM_KIND_INTEGER) == 0)
		type->encoding = bloom_kind_has_word(target, BLOOM_KIND_INT32)
							 ? BLOOM_AS_PARQUET_INT32
							 : scalar->encoding;

	foreach(cell, type->shapes)
		bloom_keytype_adapt(lfirst(cell), target, hashing);
	for (int i = 0; i < type->nparts; i++)
	{
		if (type->parts[i] == NULL)
			continue;
		bloom_keytype_adapt(type->parts[i], part, hashing);
		part = bloom_kind_next_part(part);
	}
}

bool
bloom_type_is_hashable(Oid typid)
{
	return describe_type(typid, InvalidOid)->unhashable == NULL;
}

/* Whether equal values of two types that compare with each other have one hash. */
bool
bloom_types_hash_alike(Oid a, Oid b, Oid collation)
{
	BloomKeyType *one = describe_type(a, collation);

	return one->unhashable == NULL &&
		   one->kind.id == describe_type(b, collation)->kind.id;
}

/* Whether hashing a value that needs no detoasting can never raise an error. */
bool
bloom_hash_cannot_fail(Oid typid, Oid collation)
{
	const ScalarType *scalar = find_scalar(getBaseType(typid), collation);

	if (scalar == NULL)
		return bloom_text_is_utf8() && type_is_enum(getBaseType(typid)) &&
			   default_equality(typid) < FirstNormalObjectId;
	return bloom_text_is_utf8() || !bloom_is_string_word(scalar->kind);
}
