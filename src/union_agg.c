/*
 * union_agg.c
 *	  bloom_union_agg().  Its state is the union so far.
 */
#include "postgres.h"

#include "combine.h"
#include "filter.h"
#include "stored.h"

/* Also the combine function: a serialized state is just a filter. */
PG_FUNCTION_INFO_V1(bloom_union_agg_transfn);
Datum
bloom_union_agg_transfn(PG_FUNCTION_ARGS)
{
	BloomFilter *state = PG_ARGISNULL(0) ? NULL : (BloomFilter *) PG_GETARG_POINTER(0);
	MemoryContext context;

	if (!AggCheckCallContext(fcinfo, &context))
		elog(ERROR, "bloom_union_agg_transfn called outside an aggregate");

	if (!PG_ARGISNULL(1))
	{
		if (state == NULL)
			state = bloom_stored_copy(PG_GETARG_DATUM(1), context);
		else
			bloom_filter_unite(&state, bloom_stored_whole(PG_GETARG_DATUM(1)));
	}
	fcinfo->isnull = state == NULL;
	PG_RETURN_POINTER(state);
}

/* Also the serial function. */
PG_FUNCTION_INFO_V1(bloom_union_agg_finalfn);
Datum
bloom_union_agg_finalfn(PG_FUNCTION_ARGS)
{
	if (PG_ARGISNULL(0))
		PG_RETURN_POINTER(bloom_filter_empty(BLOOM_DEFAULT_FPP, 0));
	PG_RETURN_POINTER(
		bloom_filter_copy((BloomFilter *) PG_GETARG_POINTER(0), CurrentMemoryContext));
}

/* A copy, since a bytea is not aligned as a filter must be. */
PG_FUNCTION_INFO_V1(bloom_union_agg_deserialfn);
Datum
bloom_union_agg_deserialfn(PG_FUNCTION_ARGS)
{
	PG_RETURN_POINTER(bloom_stored_copy(PG_GETARG_DATUM(0), CurrentMemoryContext));
}
