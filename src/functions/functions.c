/*
 * functions.c
 *	  The SQL functions on filters and keys.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "utils/builtins.h"

#include "filter/alloc.h"
#include "key/array_elements.h"
#include "filter/expanded.h"
#include "filter/filter.h"
#include "functions/functions.h"
#include "filter/intersect.h"
#include "key/key.h"
#include "filter/stored.h"
#include "filter/union.h"

/* The keys of an array, hashed for a filter. */
typedef struct KeyBatch
{
	AnyArrayType *array;
	BloomKind kind;		/* the filter's; for an add, with these keys in it */
	uint64 *hashes;		/* of the keys that are not NULL */
	uint64 *new_hashes; /* of the same, if a probe needs those too */
	int nhashes;
	bool *nulls;
	int count;
} KeyBatch;

PG_FUNCTION_INFO_V1(bloom_empty);
Datum
bloom_empty(PG_FUNCTION_ARGS)
{
	double fpp = bloom_check_fpp(
		fcinfo->args[0], "The capacity comes second: bloom_empty(0.01, capacity).");

	PG_RETURN_POINTER(bloom_filter_empty(fpp, bloom_check_capacity(fcinfo->args[1])));
}

PG_FUNCTION_INFO_V1(bloom_add);
Datum
bloom_add(PG_FUNCTION_ARGS)
{
	BloomKey *key = bloom_key(fcinfo, 1, BLOOM_KEY_VALUE);
	BloomExpanded *result = bloom_expand(fcinfo->args[0]);
	BloomKind kind = bloom_filter_kind(result->filter);
	bool isnull = PG_ARGISNULL(1);
	uint64 hash = 0;

	if (!isnull)
	{
		bloom_key_adapt(key, kind);
		hash = bloom_key_hash(key, &fcinfo->args[1], BLOOM_KEY_VALUE);
		bloom_key_fit(key, &kind, true);
	}
	bloom_filter_add(&result->filter, kind, &hash, !isnull, isnull);
	PG_RETURN_DATUM(EOHPGetRWDatum(&result->header));
}

/* The key's hash for the layers that a union has marked with new_hash. */
static uint64
new_hash_of(BloomKey *key, const NullableDatum *value, BloomKeyForm form)
{
	/* If hashing fails, the key must be adapted again. */
	uint64 target = key->target.id;
	uint64 hash;

	key->target.id = ~target;
	key->hashing.old_jsonb = false;
	hash = bloom_key_hash(key, value, form);
	key->hashing.old_jsonb = true;
	key->target.id = target;
	return hash;
}

/*
 * contains() where the key must first be adapted to the filter, or has two
 * hashes.  Hashing can run SQL that opens other filters, so it comes first.
 */
static pg_noinline bool
adapt_and_probe(Datum filter, BloomKey *key, const NullableDatum *value,
				BloomKeyForm form)
{
	BloomReader reader;
	BloomKind kind;
	uint64 new_hash = 0;
	uint64 hash;

	bloom_key_adapt(key, bloom_filter_kind(bloom_stored_head(filter)));
	if (key->hashing.old_jsonb)
		new_hash = new_hash_of(key, value, form);
	hash = bloom_key_hash(key, value, form);

	reader = bloom_reader_open(filter, 1);
	kind = bloom_filter_kind(reader.filter);
	bloom_key_fit(key, &kind, false);
	return bloom_reader_contains(reader, false, hash) ||
		   (key->hashing.old_jsonb && bloom_reader_contains(reader, true, new_hash));
}

static pg_attribute_always_inline Datum
contains(FunctionCallInfo fcinfo, BloomKeyForm form)
{
	BloomKey *key = bloom_key(fcinfo, 1, form);
	Datum filter = PG_GETARG_DATUM(0);

	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();
	if (form == BLOOM_KEY_VALUE && PG_ARGISNULL(1))
		PG_RETURN_BOOL(bloom_filter_has_null(bloom_stored_head(filter)));

	/* The key is nearly always adapted to this filter's kind already. */
	if (likely(!key->hashing.old_jsonb))
	{
		uint64 hash = bloom_key_hash(key, &fcinfo->args[1], form);
		BloomReader reader = bloom_reader_open(filter, 1);
		BloomKind kind = bloom_filter_kind(reader.filter);

		if (unlikely(kind.id == 0))
			PG_RETURN_BOOL(false);
		if (likely(kind.id == key->target.id))
		{
			bloom_key_fit(key, &kind, false);
			PG_RETURN_BOOL(bloom_reader_contains(reader, false, hash));
		}
	}
	PG_RETURN_BOOL(adapt_and_probe(filter, key, &fcinfo->args[1], form));
}

PG_FUNCTION_INFO_V1(bloom_contains);
Datum
bloom_contains(PG_FUNCTION_ARGS)
{
	return contains(fcinfo, BLOOM_KEY_VALUE);
}

PG_FUNCTION_INFO_V1(bloom_contains_fields);
Datum
bloom_contains_fields(PG_FUNCTION_ARGS)
{
	return contains(fcinfo, BLOOM_KEY_FIELDS);
}

/* Hashes the array in the second argument, for a filter of this kind. */
static KeyBatch
hash_keys(FunctionCallInfo fcinfo, BloomKind kind, bool adding)
{
	KeyBatch batch = {.kind = {pstrdup(kind.name), kind.id, kind.padded}};
	BloomKey *key = bloom_key(fcinfo, 1, BLOOM_KEY_ELEMENTS);
	BloomElements keys;

	batch.array = PG_GETARG_ANY_ARRAY_P(1);
	bloom_elements_begin(&keys, batch.array, key->type);
	batch.count = keys.count;
	batch.hashes = bloom_alloc(CurrentMemoryContext, keys.count * sizeof(uint64));
	batch.nulls = palloc(keys.count);
	if (!adding && bloom_kind_has_old_hash(batch.kind.name))
		batch.new_hashes =
			bloom_alloc(CurrentMemoryContext, keys.count * sizeof(uint64));

	while (bloom_elements_next(&keys))
	{
		NullableDatum value = {.value = keys.value};

		batch.nulls[keys.index] = keys.isnull;
		if (keys.isnull)
			continue;
		bloom_key_adapt(key, batch.kind);
		if (batch.new_hashes)
			batch.new_hashes[batch.nhashes] =
				new_hash_of(key, &value, BLOOM_KEY_ELEMENTS);
		batch.hashes[batch.nhashes++] = bloom_key_hash(key, &value, BLOOM_KEY_ELEMENTS);
		bloom_key_fit(key, &batch.kind, adding);
	}
	return batch;
}

PG_FUNCTION_INFO_V1(bloom_add_all);
Datum
bloom_add_all(PG_FUNCTION_ARGS)
{
	BloomExpanded *result = bloom_expand(fcinfo->args[0]);

	/* array_agg() of an empty batch is NULL. */
	if (!PG_ARGISNULL(1))
	{
		KeyBatch batch = hash_keys(fcinfo, bloom_filter_kind(result->filter), true);

		bloom_filter_add(&result->filter, batch.kind, batch.hashes, batch.nhashes,
						 batch.count - batch.nhashes);
	}
	PG_RETURN_DATUM(EOHPGetRWDatum(&result->header));
}

/* A boolean array of the same shape as another, to be filled in. */
static ArrayType *
boolean_array_like(AnyArrayType *model, int count)
{
	int ndim = AARR_NDIM(model);
	size_t size = ARR_OVERHEAD_NONULLS(ndim) + count;
	ArrayType *array = palloc0(size);

	SET_VARSIZE(array, size);
	array->ndim = ndim;
	array->elemtype = BOOLOID;
	for (int i = 0; i < ndim; i++)
	{
		ARR_DIMS(array)[i] = AARR_DIMS(model)[i];
		ARR_LBOUND(array)[i] = AARR_LBOUND(model)[i];
	}
	return array;
}

PG_FUNCTION_INFO_V1(bloom_contains_each);
Datum
bloom_contains_each(PG_FUNCTION_ARGS)
{
	KeyBatch batch = hash_keys(
		fcinfo, bloom_filter_kind(bloom_stored_head(PG_GETARG_DATUM(0))), false);
	BloomReader reader = bloom_reader_open(PG_GETARG_DATUM(0), batch.nhashes);
	ArrayType *result = boolean_array_like(batch.array, batch.count);
	bool *found = (bool *) ARR_DATA_PTR(result);

	bloom_reader_probe(reader, false, batch.hashes, batch.nhashes, found);
	if (batch.new_hashes)
		bloom_reader_probe(reader, true, batch.new_hashes, batch.nhashes, found);

	/* Move the answers apart, from the end, to make room for the NULL keys'. */
	for (int to = batch.count - 1, from = batch.nhashes - 1; to > from; to--)
		found[to] =
			batch.nulls[to] ? bloom_filter_has_null(reader.filter) : found[from--];
	PG_RETURN_ARRAYTYPE_P(result);
}

PG_FUNCTION_INFO_V1(bloom_union);
Datum
bloom_union(PG_FUNCTION_ARGS)
{
	const BloomFilter *second;
	BloomFilter *first;
	BloomUnion *both;

	if (PG_ARGISNULL(0) && PG_ARGISNULL(1))
		PG_RETURN_POINTER(bloom_filter_empty(BLOOM_DEFAULT_FPP, 0));
	first = bloom_stored_copy(PG_GETARG_DATUM(PG_ARGISNULL(0) ? 1 : 0),
							  CurrentMemoryContext);
	if (PG_ARGISNULL(0) || PG_ARGISNULL(1))
		PG_RETURN_POINTER(first);

	second = bloom_stored_whole(PG_GETARG_DATUM(1));
	both = bloom_union_begin(first, bloom_union_tally(first));
	bloom_union_add(both, second, bloom_union_tally(second));
	bloom_union_check(both);
	PG_RETURN_POINTER(bloom_union_finish(both));
}

PG_FUNCTION_INFO_V1(bloom_intersect);
Datum
bloom_intersect(PG_FUNCTION_ARGS)
{
	PG_RETURN_POINTER(bloom_filter_intersect(bloom_stored_whole(PG_GETARG_DATUM(0)),
											 bloom_stored_whole(PG_GETARG_DATUM(1))));
}

/* An operator class's functions may be called many times in one memory context. */
static void
free_if_copy(const BloomFilter *filter, Datum value)
{
	if (VARATT_IS_EXTENDED(DatumGetPointer(value)) &&
		!VARATT_IS_EXTERNAL_EXPANDED(DatumGetPointer(value)))
		pfree(unconstify(BloomFilter *, filter));
}

static bool
same_bytes(FunctionCallInfo fcinfo)
{
	const BloomFilter *a = bloom_stored_whole(PG_GETARG_DATUM(0));
	const BloomFilter *b = bloom_stored_whole(PG_GETARG_DATUM(1));
	bool same = VARSIZE(a) == VARSIZE(b) && memcmp(a, b, VARSIZE(a)) == 0;

	free_if_copy(a, PG_GETARG_DATUM(0));
	free_if_copy(b, PG_GETARG_DATUM(1));
	return same;
}

PG_FUNCTION_INFO_V1(bloom_eq);
Datum
bloom_eq(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(same_bytes(fcinfo));
}

PG_FUNCTION_INFO_V1(bloom_ne);
Datum
bloom_ne(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(!same_bytes(fcinfo));
}

PG_FUNCTION_INFO_V1(bloom_hash);
Datum
bloom_hash(PG_FUNCTION_ARGS)
{
	const BloomFilter *filter = bloom_stored_whole(PG_GETARG_DATUM(0));
	uint32 hash = (uint32) bloom_checksum(filter, VARSIZE(filter));

	free_if_copy(filter, PG_GETARG_DATUM(0));
	PG_RETURN_UINT32(hash);
}

PG_FUNCTION_INFO_V1(bloom_count);
Datum
bloom_count(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64((int64) bloom_stored_head(PG_GETARG_DATUM(0))->count);
}

PG_FUNCTION_INFO_V1(bloom_cardinality);
Datum
bloom_cardinality(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(bloom_filter_cardinality(bloom_stored_head(PG_GETARG_DATUM(0))));
}

PG_FUNCTION_INFO_V1(bloom_fpp);
Datum
bloom_fpp(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(bloom_filter_rate(bloom_stored_head(PG_GETARG_DATUM(0))));
}

PG_FUNCTION_INFO_V1(bloom_info);
Datum
bloom_info(PG_FUNCTION_ARGS)
{
	const BloomFilter *filter = bloom_stored_head(PG_GETARG_DATUM(0));
	Datum values[] = {
		CStringGetTextDatum(bloom_kind_shown(bloom_kind_name(filter))),
		Int64GetDatum((int64) bloom_filter_capacity(filter)),
		Int64GetDatum((int64) filter->count),
		Int64GetDatum(bloom_filter_cardinality(filter)),
		Float8GetDatum(filter->fpp),
		Float8GetDatum(bloom_filter_rate(filter)),
		Int32GetDatum(filter->nlayers),
		Int64GetDatum(bloom_filter_size(filter) - BLOOM_PAYLOAD_OFFSET +
					  BLOOM_CHECKSUM_SIZE),
	};
	bool nulls[lengthof(values)] = {filter->kind_id == 0, filter->nlayers == 0};
	TupleDesc columns;

	if (get_call_result_type(fcinfo, NULL, &columns) != TYPEFUNC_COMPOSITE)
		elog(ERROR, "return type must be a row type");
	PG_RETURN_DATUM(
		HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(columns), values, nulls)));
}
