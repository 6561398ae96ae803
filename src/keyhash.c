/*
 * keyhash.c
 *	  From a value to its hash, as docs/format.md specifies it.
 *
 * The parts of a row, array or range are chained through XXH64's seed.  That
 * keeps their boundaries and needs no buffer.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_enum.h"
#include "catalog/pg_type.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/multirangetypes.h"
#include "utils/rangetypes.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "elements.h"
#include "keyhash.h"
#include "utf8.h"

#define CANONICAL_NAN UINT64CONST(0x7ff8000000000000)

/* numeric's stored form.  It is private to numeric.c, but pg_upgrade fixes it. */
#define NUMERIC_CLASS_MASK 0xC000
#define NUMERIC_NEGATIVE 0x4000
#define NUMERIC_SHORT 0x8000
#define NUMERIC_SPECIAL 0xC000
#define NUMERIC_SPECIAL_MASK 0xF000
#define NUMERIC_SHORT_NEGATIVE 0x2000
#define NUMERIC_SHORT_WEIGHT_SIGN 0x0040
#define NUMERIC_SHORT_WEIGHT_MASK 0x003F

/* Flattened, since keys are short and XXH64's inner calls would dominate. */
__attribute__((flatten)) uint64
bloom_hash_bytes(const void *bytes, size_t length, uint64 seed)
{
	/* XXH64 tests for NULL, which would set the analyzer on a false trail. */
	if (bytes == NULL)
		pg_unreachable();
	return XXH64(bytes, length, seed);
}

static uint64
hash_float(double value, uint64 seed)
{
	uint64 bits = 0;

	if (isnan(value))
		bits = CANONICAL_NAN;
	else if (value != 0)
		memcpy(&bits, &value, sizeof(bits));
	return bloom_hash_word(bits, seed);
}

static inline uint16
read_uint16(const char *bytes)
{
	uint16 value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

/* Hashes the sign and weight, then the base-10000 digits without outer zeros. */
static uint64
hash_numeric_bytes(const char *start, const char *end, uint64 seed)
{
	uint16 header = read_uint16(start);
	const char *digits = start + sizeof(uint16);
	uint16 sign = header & NUMERIC_CLASS_MASK;
	int weight = 0;

	if (sign == NUMERIC_SPECIAL)
	{
		sign = header & NUMERIC_SPECIAL_MASK;
		digits = end;
	}
	else
	{
		if (sign == NUMERIC_SHORT)
		{
			sign = (header & NUMERIC_SHORT_NEGATIVE) ? NUMERIC_NEGATIVE : 0;
			weight = (header & NUMERIC_SHORT_WEIGHT_MASK) -
					 (header & NUMERIC_SHORT_WEIGHT_SIGN);
		}
		else
		{
			weight = (int16) read_uint16(digits);
			digits += sizeof(uint16);
		}
		for (; digits < end && read_uint16(digits) == 0; digits += sizeof(uint16))
			weight--;
		while (digits < end && read_uint16(end - sizeof(uint16)) == 0)
			end -= sizeof(uint16);
		if (digits == end)
			sign = weight = 0;
	}
	return bloom_hash_bytes(
		digits, end - digits,
		bloom_hash_word((uint64) sign << 16 | (uint16) weight, seed));
}

/* The span by which intervals compare, modulo 2^64 microseconds. */
static uint64
hash_interval(const Interval *interval, uint64 seed)
{
	int64 days = (int64) interval->month * DAYS_PER_MONTH + interval->day;

	return bloom_hash_word((uint64) days * USECS_PER_DAY + (uint64) interval->time,
						   seed);
}

static uint64
hash_string(const char *string, size_t length, uint64 seed)
{
	char *utf8 = bloom_to_utf8(string, length);
	uint64 hash;

	if (utf8 == NULL)
		return bloom_hash_bytes(string, length, seed);

	hash = bloom_hash_bytes(utf8, strlen(utf8), seed);
	pfree(utf8);
	return hash;
}

static uint64
hash_varlena(BloomEncoding encoding, Datum value, uint64 seed)
{
	struct varlena *plain = bloom_varlena_is_plain(value)
								? (struct varlena *) DatumGetPointer(value)
								: PG_DETOAST_DATUM_PACKED(value);
	char *bytes = VARDATA_ANY(plain);
	size_t length = VARSIZE_ANY_EXHDR(plain);
	uint64 hash;

	if (encoding == BLOOM_AS_NUMERIC)
		hash = hash_numeric_bytes(bytes, bytes + length, seed);
	else if (encoding == BLOOM_AS_VARLENA)
		hash = bloom_hash_bytes(bytes, length, seed);
	else if (encoding == BLOOM_AS_BPCHAR)
		hash = hash_string(bytes, bpchartruelen(bytes, (int) length), seed);
	else
		hash = hash_string(bytes, length, seed);

	if (PointerGetDatum(plain) != value)
		pfree(plain);
	return hash;
}

static uint64
hash_enum(Datum value, uint64 seed)
{
	HeapTuple row = SearchSysCache1(ENUMOID, value);
	const char *label;
	uint64 hash;

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for enum value %u", DatumGetObjectId(value));
	label = NameStr(((Form_pg_enum) GETSTRUCT(row))->enumlabel);
	hash = hash_string(label, strlen(label), seed);
	ReleaseSysCache(row);
	return hash;
}

/* Returns the value's row type, with the fields in its values and nulls. */
static BloomKeyType *
take_row_apart(BloomKeyType *type, Datum value)
{
	HeapTupleHeader header = DatumGetHeapTupleHeader(value);
	HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(header),
						   .t_data = header};

	check_stack_depth();
	if (type->encoding == BLOOM_AS_RECORD)
		type = bloom_keytype_of_record(type, header);
	heap_deform_tuple(&tuple, type->desc, type->values, type->nulls);
	return type;
}

static uint64
hash_row(BloomKeyType *type, Datum value, uint64 seed)
{
	BloomKeyType *row = take_row_apart(type, value);
	uint64 hash = bloom_row_seed(seed);

	for (int i = 0; i < row->nparts; i++)
	{
		if (row->parts[i] != NULL)
			hash = bloom_hash_part(row->parts[i], row->values[i], row->nulls[i], hash);
	}
	return hash;
}

static uint64
hash_array_value(BloomKeyType *type, Datum value, uint64 seed)
{
	AnyArrayType *array = DatumGetAnyArrayP(value);
	BloomElements elements;
	uint64 hash;
	int ndim;

	check_stack_depth();
	bloom_elements_begin(&elements, array, type->parts[0]);
	ndim = elements.count > 0 ? AARR_NDIM(array) : 0;
	hash = bloom_hash_word(ndim, seed);
	for (int i = 0; i < ndim; i++)
		hash = bloom_hash_word(
			(uint64) AARR_LBOUND(array)[i] << 32 | (uint32) AARR_DIMS(array)[i], hash);
	while (bloom_elements_next(&elements))
		hash = bloom_hash_part(type->parts[0], elements.value, elements.isnull, hash);
	return hash;
}

/* The server's hash of a range would rest on its element's, and on enum OIDs. */
static uint64
hash_range_value(BloomKeyType *type, const RangeType *range, uint64 seed)
{
	RangeBound lower;
	RangeBound upper;
	bool empty;
	uint64 hash;

	check_stack_depth();
	range_deserialize(type->cache, range, &lower, &upper, &empty);
	hash = bloom_hash_word(empty | lower.inclusive << 1 | upper.inclusive << 2, seed);
	hash = bloom_hash_part(type->parts[0], lower.val, empty || lower.infinite, hash);
	return bloom_hash_part(type->parts[0], upper.val, empty || upper.infinite, hash);
}

static uint64
hash_multirange_value(BloomKeyType *type, MultirangeType *ranges, uint64 seed)
{
	uint64 hash = bloom_hash_word(ranges->rangeCount, seed);

	for (int i = 0; i < (int) ranges->rangeCount; i++)
	{
		CHECK_FOR_INTERRUPTS();
		hash =
			hash_range_value(type, multirange_get_range(type->cache, ranges, i), hash);
	}
	return hash;
}

static uint64
hash_by_type(BloomKeyType *type, Datum value, uint64 seed)
{
	Oid collation =
		OidIsValid(type->collation) ? type->collation : DEFAULT_COLLATION_OID;
	Datum own;

	/* These two come here under a nondeterministic collation, and hash as text. */
	if (type->typid == NAMEOID)
		value = DirectFunctionCall1(name_text, value);
	else if (type->typid == BPCHAROID)
		value = DirectFunctionCall1(rtrim1, value);

	own = FunctionCall2Coll(&type->cache->hash_extended_proc_finfo, collation, value,
							Int64GetDatum(0));
	return bloom_hash_word(DatumGetUInt64(own), seed);
}

/* bloom_hash_value() for every type; that one has the commonest inline. */
uint64
bloom_hash_any(BloomKeyType *type, Datum value, uint64 seed)
{
	switch (type->encoding)
	{
		case BLOOM_AS_INT64:
		case BLOOM_AS_INT32:
			return bloom_hash_value(type, value, seed);
		case BLOOM_AS_INT16:
			return bloom_hash_word((int64) DatumGetInt16(value), seed);
		case BLOOM_AS_BOOL:
			return bloom_hash_word(DatumGetBool(value), seed);
		case BLOOM_AS_BYTE:
			return bloom_hash_word((uint8) DatumGetChar(value), seed);
		case BLOOM_AS_FLOAT4:
			return hash_float(DatumGetFloat4(value), seed);
		case BLOOM_AS_FLOAT8:
			return hash_float(DatumGetFloat8(value), seed);
		case BLOOM_AS_INTERVAL:
			return hash_interval(DatumGetIntervalP(value), seed);
		case BLOOM_AS_FIXED:
			return bloom_hash_bytes(DatumGetPointer(value), type->typlen, seed);
		case BLOOM_AS_NUMERIC:
		case BLOOM_AS_VARLENA:
		case BLOOM_AS_TEXT:
		case BLOOM_AS_BPCHAR:
			return hash_varlena(type->encoding, value, seed);
		case BLOOM_AS_CSTRING:
			return hash_string(DatumGetCString(value), strlen(DatumGetCString(value)),
							   seed);
		case BLOOM_AS_ENUM:
			return hash_enum(value, seed);
		case BLOOM_AS_ROW:
		case BLOOM_AS_RECORD:
			return hash_row(type, value, seed);
		case BLOOM_AS_ARRAY:
			return hash_array_value(type, value, seed);
		case BLOOM_AS_RANGE:
			return hash_range_value(type, DatumGetRangeTypeP(value), seed);
		case BLOOM_AS_MULTIRANGE:
			return hash_multirange_value(type, DatumGetMultirangeTypeP(value), seed);
		case BLOOM_AS_OWN_HASH:
			return hash_by_type(type, value, seed);
	}
	pg_unreachable();
}

/* The kind of the row that is in the type's values and nulls. */
BloomKind
bloom_fields_kind(BloomKeyType *row)
{
	const char *separator = "";
	StringInfoData name;

	initStringInfo(&name);
	appendStringInfoString(&name, "row(");
	for (int i = 0; i < row->nparts; i++)
	{
		BloomKeyType *part = row->parts[i];

		if (part == NULL)
			continue;
		appendStringInfo(&name, "%s%s", separator,
						 row->nulls[i] ? part->kind.name
									   : bloom_value_kind(part, row->values[i]).name);
		separator = ",";
	}
	appendStringInfoChar(&name, ')');
	return bloom_kind(name.data);
}

/* The type's kind, with as many open parts filled in as this value tells. */
BloomKind
bloom_value_kind(BloomKeyType *type, Datum value)
{
	if (!type->open)
		return type->kind;
	if (type->typid == UNKNOWNOID)
		return bloom_kind(BLOOM_KIND_TEXT);

	if (type->encoding == BLOOM_AS_ARRAY)
	{
		BloomKind kind = type->parts[0]->kind;
		BloomElements elements;

		bloom_elements_begin(&elements, DatumGetAnyArrayP(value), type->parts[0]);
		while (bloom_elements_next(&elements))
		{
			BloomKind element = elements.isnull
									? kind
									: bloom_value_kind(type->parts[0], elements.value);

			if (element.id != kind.id)
				kind = bloom_kind_with_key(kind, element);
		}
		return bloom_kind(psprintf("array(%s)", kind.name));
	}

	if (type->encoding == BLOOM_AS_RECORD)
		type = bloom_keytype_of_record(type, DatumGetHeapTupleHeader(value));
	return type->open ? bloom_fields_kind(take_row_apart(type, value)) : type->kind;
}
