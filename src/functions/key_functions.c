/*
 * key_functions.c
 *	  The SQL functions that add keys to a filter, or look for them.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "utils/lsyscache.h"

#include "filter/expanded.h"
#include "filter/reader.h"
#include "functions/call_site.h"
#include "functions/key_functions.h"
#include "key/array_elements.h"
#include "key/key_batch.h"

PG_FUNCTION_INFO_V1(bloom_add);
Datum
bloom_add(PG_FUNCTION_ARGS)
{
	BloomKey *key = &bloom_call_site(fcinfo, 1, BLOOM_ARGUMENT_VALUE)->key;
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

static pg_noinline bool
probe_as_batch(Datum filter, BloomKey *key, const NullableDatum *value,
			   BloomKeyForm form)
{
	BloomKeyBatch batch;
	bool found;

	bloom_batch_init(&batch, BLOOM_BATCH_PROBE,
					 bloom_filter_kind(bloom_stored_head(filter)), 1);
	bloom_batch_add(&batch, key, value, form);
	bloom_batch_probe(&batch, filter, &found);
	return found;
}

static pg_attribute_always_inline Datum
contains(FunctionCallInfo fcinfo, BloomKeyForm form)
{
	BloomKey *key = &bloom_call_site(fcinfo, 1, bloom_argument_for(form))->key;
	const NullableDatum *value = &fcinfo->args[1];
	Datum filter = PG_GETARG_DATUM(0);

	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();

	/* A short cut for a key that is already adapted to this filter's kind. */
	if (likely(!bloom_key_is_null(value, form) && !key->hashing.old_jsonb))
	{
		uint64 hash = bloom_key_hash(key, value, form);
		BloomReader reader = bloom_reader_open(filter, 1);
		BloomKind kind = bloom_filter_kind(reader.filter);

		if (likely(kind.id == key->target.id))
		{
			bloom_key_fit(key, &kind, false);
			PG_RETURN_BOOL(bloom_reader_contains(reader, false, hash));
		}
	}
	PG_RETURN_BOOL(probe_as_batch(filter, key, value, form));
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

/* Whether the function is bloom_contains() or bloom_contains_fields(), and which. */
bool
bloom_is_probe_function(Oid funcid, BloomKeyForm *form)
{
	FmgrInfo function;

	if (funcid < FirstNormalObjectId || !OidIsValid(get_func_support(funcid)))
		return false;
	fmgr_info(funcid, &function);
	*form =
		function.fn_addr == bloom_contains_fields ? BLOOM_KEY_FIELDS : BLOOM_KEY_VALUE;
	return *form == BLOOM_KEY_FIELDS || function.fn_addr == bloom_contains;
}

/* Hashes the elements of the array, which is the second argument. */
static void
hash_elements(BloomKeyBatch *batch, FunctionCallInfo fcinfo, AnyArrayType *array,
			  BloomBatchUse use, Datum filter)
{
	BloomKey *key = &bloom_call_site(fcinfo, 1, BLOOM_ARGUMENT_ELEMENTS)->key;
	BloomElements keys;
	BloomColumn run;
	BloomColumn *fields = &run;

	bloom_elements_begin(&keys, array, key->type);
	bloom_batch_init(batch, use, bloom_filter_kind(bloom_stored_head(filter)),
					 keys.count);
	while (batch->count < keys.count)
	{
		int wanted = Min(keys.count - batch->count, (int) lengthof(run.values));
		int n = 0;

		run.has_nulls = false;
		for (; n < wanted && bloom_elements_next(&keys); n++)
		{
			run.values[n] = keys.value;
			run.nulls[n] = keys.isnull;
			run.has_nulls |= keys.isnull;
		}
		if (bloom_batch_add_columns(batch, key, BLOOM_KEY_VALUE, &fields, n))
			continue;
		for (int i = 0; i < n; i++)
			bloom_batch_add(batch, key, &(NullableDatum){run.values[i], run.nulls[i]},
							BLOOM_KEY_VALUE);
	}
}

PG_FUNCTION_INFO_V1(bloom_add_all);
Datum
bloom_add_all(PG_FUNCTION_ARGS)
{
	BloomExpanded *result = bloom_expand(fcinfo->args[0]);

	/* array_agg() of an empty batch is NULL. */
	if (!PG_ARGISNULL(1))
	{
		BloomKeyBatch batch;

		hash_elements(&batch, fcinfo, PG_GETARG_ANY_ARRAY_P(1), BLOOM_BATCH_ADD,
					  PointerGetDatum(result->filter));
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
	AnyArrayType *keys = PG_GETARG_ANY_ARRAY_P(1);
	BloomKeyBatch batch;
	ArrayType *result;

	hash_elements(&batch, fcinfo, keys, BLOOM_BATCH_PROBE, PG_GETARG_DATUM(0));
	result = boolean_array_like(keys, batch.count);
	bloom_batch_probe(&batch, PG_GETARG_DATUM(0), (bool *) ARR_DATA_PTR(result));
	PG_RETURN_ARRAYTYPE_P(result);
}
