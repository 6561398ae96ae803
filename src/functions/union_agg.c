/*
 * union_agg.c
 *	  bloom_union_agg().  Its state is a BloomUnion.
 *
 * In the catalog, the transition function is also the combine function, and the
 * final function is also the serial function.  Their types tell the two apart.
 * Those come from the catalog, since Citus calls them without an expression.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "fmgr.h"
#include "libpq/pqformat.h"
#include "utils/lsyscache.h"

#include "filter/reader.h"
#include "filter/stored.h"
#include "filter/union.h"
#include "functions/io.h"

/* A state as another process sent it. */
typedef struct SentUnion
{
	BloomUnionTally tally;
	BloomFilter *filter;
} SentUnion;

static bool
is_combining(FmgrInfo *function)
{
	if (function->fn_extra == NULL)
	{
		Oid *types;
		int ntypes;

		(void) get_func_signature(function->fn_oid, &types, &ntypes);
		function->fn_extra = MemoryContextAlloc(function->fn_mcxt, sizeof(bool));
		*(bool *) function->fn_extra = types[ntypes - 1] == INTERNALOID;
	}
	return *(bool *) function->fn_extra;
}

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

		if (is_combining(fcinfo->flinfo))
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

/* The tally, then the filter's binary form. */
static bytea *
serialize(const BloomUnion *state)
{
	BloomFilter *filter = bloom_union_finish(state);
	uint64 checksum = bloom_checksum(filter, VARSIZE(filter));
	StringInfoData out;

	pq_begintypsend(&out);
	pq_sendint64(&out, state->tally.inputs);
	pq_sendfloat8(&out, state->tally.highest_fpp);
	pq_sendbyte(&out, state->tally.past_max_fpp);
	enlargeStringInfo(&out, (int) (VARSIZE(filter) + sizeof(checksum)));
	pq_sendbytes(&out, filter->magic, (int) (VARSIZE(filter) - BLOOM_PAYLOAD_OFFSET));
	pq_sendbytes(&out, (const char *) &checksum, sizeof(checksum));
	pfree(filter);
	return pq_endtypsend(&out);
}

PG_FUNCTION_INFO_V1(bloom_union_agg_finalfn);
Datum
bloom_union_agg_finalfn(PG_FUNCTION_ARGS)
{
	const BloomUnion *state = (const BloomUnion *) PG_GETARG_POINTER(0);

	if (PG_ARGISNULL(0))
		PG_RETURN_POINTER(bloom_filter_empty(BLOOM_DEFAULT_FPP, 0));
	if (get_func_rettype(fcinfo->flinfo->fn_oid) == BYTEAOID)
		PG_RETURN_BYTEA_P(serialize(state));
	bloom_union_check(state);
	PG_RETURN_POINTER(bloom_union_finish(state));
}

PG_FUNCTION_INFO_V1(bloom_union_agg_deserialfn);
Datum
bloom_union_agg_deserialfn(PG_FUNCTION_ARGS)
{
	bytea *bytes = PG_GETARG_BYTEA_PP(0);
	StringInfoData in = {.data = VARDATA_ANY(bytes),
						 .len = (int) VARSIZE_ANY_EXHDR(bytes)};
	SentUnion *sent = palloc(sizeof(SentUnion));

	sent->tally.inputs = pq_getmsgint64(&in);
	sent->tally.highest_fpp = pq_getmsgfloat8(&in);
	sent->tally.past_max_fpp = pq_getmsgbyte(&in) != 0;
	sent->filter = bloom_from_binary(in.data + in.cursor, in.len - in.cursor);
	PG_RETURN_POINTER(sent);
}
