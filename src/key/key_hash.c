/*
 * key_hash.c
 *	  From a value to its hash, as docs/format.md specifies it.
 *
 * The parts of a row, array or range are chained through XXH64's seed.  That
 * keeps their boundaries and needs no buffer.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/multirangetypes.h"
#include "utils/rangetypes.h"
#include "utils/timestamp.h"

#include "key/array_elements.h"
#include "key/citext_hash.h"
#include "key/jsonb_hash.h"
#include "key/key_hash.h"
#include "key/utf8.h"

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

/*
 * XXH3 has no loop over a short string's last bytes, so strings of mixed lengths cost
 * it fewer mispredicted branches.
 */
uint64
bloom_hash_unstored(const void *bytes, size_t length, uint64 seed)
{
	return XXH3_64bits_withSeed(bytes, length, seed);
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
uint64
bloom_hash_numeric(Datum value, uint64 seed)
{
	struct varlena *plain = PG_DETOAST_DATUM_PACKED(value);
	const char *start = VARDATA_ANY(plain);
	const char *end = start + VARSIZE_ANY_EXHDR(plain);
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

uint64
bloom_hash_string(const char *string, size_t length, uint64 seed)
{
	char *utf8 = bloom_to_utf8(string, length);
	uint64 hash;

	if (utf8 == NULL)
		return bloom_hash_bytes(string, length, seed);

	hash = bloom_hash_bytes(utf8, strlen(utf8), seed);
	pfree(utf8);
	return hash;
}

/* bloom_counted_length() for a string that ends in a blank. */
size_t
bloom_handle_blanks(BloomKeyType *type, const char *bytes, size_t length)
{
	Assert(type->blanks != BLOOM_BLANKS_KEEP);
	if (type->blanks == BLOOM_BLANKS_TRIM)
		return bpchartruelen(unconstify(char *, bytes), (int) length);
	type->hashing->findings |= type->blanks == BLOOM_BLANKS_REPORT
								   ? BLOOM_FOUND_PADDING
								   : BLOOM_FOUND_AMBIGUOUS_BLANKS;
	return length;
}

static uint64
hash_cstring(BloomKeyType *type, const char *string, uint64 seed)
{
	return bloom_hash_string(string, bloom_counted_length(type, string, strlen(string)),
							 seed);
}

static uint64
hash_varlena(BloomKeyType *type, Datum value, uint64 seed)
{
	struct varlena *plain = PG_DETOAST_DATUM_PACKED(value);
	char *bytes = VARDATA_ANY(plain);
	size_t length = bloom_counted_length(type, bytes, VARSIZE_ANY_EXHDR(plain));
	uint64 hash;

	if (type->encoding == BLOOM_AS_VARLENA)
		hash = bloom_hash_bytes(bytes, length, seed);
	else if (type->encoding == BLOOM_AS_UNSTORED)
		hash = bloom_hash_unstored(bytes, length, seed);
	else
		hash = bloom_hash_string(bytes, length, seed);
	if (PointerGetDatum(plain) != value)
		pfree(plain);
	return hash;
}

/* Parquet's INT32 holds unsigned columns too.  Wider values hash as usual. */
static uint64
hash_parquet_int32(BloomKeyType *type, Datum value, uint64 seed)
{
	int64 wide = type->typid == INT8OID	  ? DatumGetInt64(value)
				 : type->typid == INT4OID ? DatumGetInt32(value)
										  : DatumGetInt16(value);
	uint32 narrow = (uint32) wide;

	if (wide < PG_INT32_MIN || wide > PG_UINT32_MAX)
		return bloom_hash_word(wide, seed);
	return bloom_hash_bytes(&narrow, sizeof(narrow), seed);
}

/* The label comes from those that the kind names, even if it was renamed just now. */
static uint64
hash_enum(BloomKeyType *type, Datum value, uint64 seed)
{
	const BloomLabel *label = bloom_labels_find(type->labels, DatumGetObjectId(value));

	if (likely(label != NULL))
		return seed == 0 ? label->hash
						 : bloom_hash_string(NameStr(label->name),
											 strlen(NameStr(label->name)), seed);
	type->hashing->findings |= BLOOM_FOUND_NEW_LABEL;
	return 0;
}

static uint64
hash_jsonb(BloomKeyType *type, Datum value, uint64 seed)
{
	if (!type->hashing->old_jsonb)
		return bloom_hash_jsonb(DatumGetJsonbP(value), seed);
	return bloom_hash_word(DatumGetUInt64(DirectFunctionCall2(jsonb_hash_extended,
															  value, Int64GetDatum(0))),
						   seed);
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
	uint64 folded;
	Datum own;

	if (type->folds_ascii && bloom_hash_folded_ascii(value, &folded))
		return bloom_hash_word(folded, seed);

	/* Strings come here under a nondeterministic collation, and all hash as text. */
	if (type->typid == NAMEOID || type->typid == UNKNOWNOID)
		value = CStringGetTextDatum(DatumGetCString(value));
	if (type->blanks != BLOOM_BLANKS_KEEP)
	{
		text *string = DatumGetTextPP(value);
		size_t length =
			bloom_counted_length(type, VARDATA_ANY(string), VARSIZE_ANY_EXHDR(string));

		value = PointerGetDatum(
			cstring_to_text_with_len(VARDATA_ANY(string), (int) length));
	}

	own = FunctionCall2Coll(&type->cache->hash_extended_proc_finfo, collation, value,
							Int64GetDatum(0));
	return bloom_hash_word(DatumGetUInt64(own), seed);
}

/* An extended hash function takes a seed, and gives 64 bits in place of 32. */
static uint64
hash_by_function(BloomKeyType *type, Datum value, uint64 seed)
{
	FmgrInfo *function = type->function;

	return bloom_hash_word(
		function->fn_nargs == 2
			? DatumGetUInt64(
				  FunctionCall2Coll(function, type->collation, value, Int64GetDatum(0)))
			: DatumGetUInt32(FunctionCall1Coll(function, type->collation, value)),
		seed);
}

/* bloom_hash_value() for every type; that one has the commonest inline. */
uint64
bloom_hash_any(BloomKeyType *type, Datum value, uint64 seed)
{
	switch (type->encoding)
	{
		case BLOOM_AS_INT64:
		case BLOOM_AS_INT32:
		case BLOOM_AS_UUID:
			return bloom_hash_value(type, value, seed);
		case BLOOM_AS_INT16:
			return bloom_hash_word((int64) DatumGetInt16(value), seed);
		case BLOOM_AS_PARQUET_INT32:
			return hash_parquet_int32(type, value, seed);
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
			return bloom_hash_numeric(value, seed);
		case BLOOM_AS_VARLENA:
		case BLOOM_AS_UNSTORED:
		case BLOOM_AS_TEXT:
			return hash_varlena(type, value, seed);
		case BLOOM_AS_CSTRING:
			return hash_cstring(type, DatumGetCString(value), seed);
		case BLOOM_AS_JSONB:
			return hash_jsonb(type, value, seed);
		case BLOOM_AS_ENUM:
			return hash_enum(type, value, seed);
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
		case BLOOM_AS_FUNCTION:
			return hash_by_function(type, value, seed);
		case BLOOM_AS_NOTHING:
			break;
	}
	pg_unreachable();
}

static BloomKind
field_kind(BloomKeyType *row, int i)
{
	return row->nulls[i] ? row->parts[i]->kind
						 : bloom_value_kind(row->parts[i], row->values[i]);
}

/* The kind of the row that is in the type's values and nulls. */
BloomKind
bloom_fields_kind(BloomKeyType *row)
{
	return bloom_kind_of_parts(row, "row", field_kind);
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
				kind = bloom_kind_with_key(kind, element, false);
		}
		return bloom_kind(psprintf("array(%s)", kind.name));
	}

	if (type->encoding == BLOOM_AS_RECORD)
		type = bloom_keytype_of_record(type, DatumGetHeapTupleHeader(value));
	return type->open ? bloom_fields_kind(take_row_apart(type, value)) : type->kind;
}
