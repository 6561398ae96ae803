/*
 * filter_functions.c
 *	  The SQL functions on whole filters.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/builtins.h"

#include "filter/intersect.h"
#include "filter/reader.h"
#include "filter/stored.h"
#include "filter/union.h"

PG_FUNCTION_INFO_V1(bloom_empty);
Datum
bloom_empty(PG_FUNCTION_ARGS)
{
	double fpp = bloom_check_fpp(
		fcinfo->args[0], "The capacity comes second: bloom_empty(0.01, capacity).");

	PG_RETURN_POINTER(bloom_filter_empty(fpp, bloom_check_capacity(fcinfo->args[1])));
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
