/*
 * union_agg.c
 *	  bloom_union_agg().  Its state is a BloomUnion.
 *
 * In the catalog, the transition function is also the combine function, and the
 * final function is also the serial function.  Their types tell the two apart.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "fmgr.h"

#include "filter/reader.h"
#include "filter/stored.h"
#include "filter/union.h"

/* A state as another process sent it. */
typedef struct SentUnion
{
	BloomUnionTally tally;
	BloomFilter *filter;
} SentUnion;

PG_FUNCTION_INFO_V1(bloom_union_agg_transfn);
Datum
bloom_union_agg_transfn(PG_FUNCTION_ARGS)
{
	BloomUnion *state = PG_ARGISNULL(0) ? NULL : (BloomUnion *) PG_GETARG_POINTER(0);
	Datum input = PG_GETARG_DATUM(1);
	MemoryContext context;

	if (!AggCheckCallContext(fcinfo, &context))
		elog(ERROR, "bloom_union_agg_transfn called outside an aggregate");

	if (!PG_ARGISNULL(1))
	{
		const SentUnion *sent = NULL;

		if (get_fn_expr_argtype(fcinfo->flinfo, 1) == INTERNALOID)
		{
			sent = (const SentUnion *) DatumGetPointer(input);
			input = PointerGetDatum(sent->filter);
		}

		if (state == NULL)
		{
			BloomFilter *first = bloom_stored_copy(input, context);

			state =
				bloom_union_begin(first, sent ? sent->tally : bloom_union_tally(first));
		}
		else
		{
			const BloomFilter *filter = state->tally.past_max_fpp
											? bloom_stored_head(input)
											: bloom_stored_whole(input);

			bloom_union_add(state, filter,
							sent ? sent->tally : bloom_union_tally(filter));
		}
	}
	fcinfo->isnull = state == NULL;
	PG_RETURN_POINTER(state);
}

/* The filter, then the tally. */
static bytea *
serialize(const BloomUnion *state)
{
	BloomFilter *filter = bloom_union_finish(state);
	size_t size = VARSIZE(filter);
	char *bytes = repalloc(filter, size + sizeof(BloomUnionTally));

	memcpy(bytes + size, &state->tally, sizeof(BloomUnionTally));
	SET_VARSIZE(bytes, size + sizeof(BloomUnionTally));
	return (bytea *) bytes;
}

PG_FUNCTION_INFO_V1(bloom_union_agg_finalfn);
Datum
bloom_union_agg_finalfn(PG_FUNCTION_ARGS)
{
	const BloomUnion *state = (const BloomUnion *) PG_GETARG_POINTER(0);

	if (PG_ARGISNULL(0))
		PG_RETURN_POINTER(bloom_filter_empty(BLOOM_DEFAULT_FPP, 0));
	if (get_fn_expr_rettype(fcinfo->flinfo) == BYTEAOID)
		PG_RETURN_BYTEA_P(serialize(state));
	bloom_union_check(state);
	PG_RETURN_POINTER(bloom_union_finish(state));
}

PG_FUNCTION_INFO_V1(bloom_union_agg_deserialfn);
Datum
bloom_union_agg_deserialfn(PG_FUNCTION_ARGS)
{
	/* A copy, since a bytea is not aligned as a filter must be. */
	char *bytes = (char *) PG_GETARG_BYTEA_P_COPY(0);
	size_t size = VARSIZE(bytes) - sizeof(BloomUnionTally);
	SentUnion *sent = palloc(sizeof(SentUnion));

	memcpy(&sent->tally, bytes + size, sizeof(BloomUnionTally));
	SET_VARSIZE(bytes, size);
	sent->filter = (BloomFilter *) bytes;
	Assert(bloom_check_layout(sent->filter, size) == NULL);
	PG_RETURN_POINTER(sent);
}
