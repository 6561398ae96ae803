/*
 * build_agg.c
 *	  bloom_agg() and bloom_duplicates_agg().
 *
 * bloom_agg() with a capacity sets bits as the rows come.  Every other form
 * collects hashes in a bag, and builds its filter when it knows how many there
 * are.  Final functions keep the state's meaning, for windows and for sibling
 * aggregates that share it.
 */
#include "postgres.h"

#include <math.h>

#include "libpq/pqformat.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "functions/aggregate_arguments.h"
#include "filter/alloc.h"
#include "build/hash_partitions.h"
#include "build/smallest_filter.h"
#include "key/key.h"
#include "core/sizing.h"
#include "planner/field_functions.h"

/* By the time this many more rows have come, a prefetched block has arrived. */
#define PENDING_HASHES 64

/* Past this share of bits set, they tell little about the number of keys. */
#define SATURATED 0.95

/* The two signatures: (key, fpp, capacity) and (fpp, capacity, max_bytes, fields). */
#define KEY_ARGUMENT(form) ((form) == BLOOM_KEY_FIELDS ? 1 + BLOOM_TWIN_OPTIONS : 1)
#define FPP_ARGUMENT(form) ((form) == BLOOM_KEY_FIELDS ? 1 : 2)
#define MAX_OPTIONS(form) ((form) == BLOOM_KEY_FIELDS ? BLOOM_TWIN_OPTIONS : 2)

typedef struct Options
{
	double fpp;
	double capacity;  /* 0 for none, else as it was given */
	double max_bytes; /* 0 for none; see bloom_fit() */
} Options;

/* The part of the state that is serialized as it is. */
typedef struct Totals
{
	Options options;
	uint64 keys;
	uint64 nulls;
	bool for_repeats;
} Totals;

typedef struct BuildState
{
	Totals totals;
	BloomKind kind;
	BloomBlock *blocks; /* NULL where the bag is used */
	union
	{
		BloomBag bag;
		struct
		{
			BloomLayer layer;
			uint64 *pending; /* NULL if the blocks are few */
			int npending;
		};
	};
} BuildState;

typedef struct FinalSite
{
	Oid function; /* the one that takes the arguments */
	List *arguments;
	bool in_window;
	MemoryContext scratch;
} FinalSite;

static MemoryContext
aggregate_context(FunctionCallInfo fcinfo)
{
	MemoryContext context;

	if (!AggCheckCallContext(fcinfo, &context))
		elog(ERROR, "bloom aggregate support function called outside an aggregate");
	return context;
}

static double
default_fpp(bool for_repeats)
{
	return for_repeats ? BLOOM_DUPLICATES_FPP : BLOOM_DEFAULT_FPP;
}

/* The arguments are fpp, capacity and max_bytes, or the first few of them. */
static Options
check_options(const NullableDatum *arguments, int n, bool for_repeats)
{
	Options options = {.fpp = default_fpp(for_repeats)};

	if (n > 0)
		options.fpp = bloom_check_fpp(
			arguments[0],
			for_repeats
				? "The capacity comes third: bloom_duplicates_agg(key, 0.01, capacity)."
				: "The capacity comes third: bloom_agg(key, 0.01, capacity).");
	if (n > 1)
		options.capacity = bloom_check_capacity(arguments[1]);
	if (n > 2 && !arguments[2].isnull)
		options.max_bytes = fmax(
			1, fmin(DatumGetFloat8(arguments[2].value), BLOOM_MAX_LAYER_BYTES / 2.0));
	return options;
}

static pg_noinline void
report_changed_options(void)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("fpp and capacity must be the same in all rows of an aggregate"));
}

/* Whether a row's fpp and capacity are those of the first row. */
static inline bool
options_hold(const Options *options, const NullableDatum *arguments, int n)
{
	if (n > 0 &&
		(arguments[0].isnull || DatumGetFloat8(arguments[0].value) != options->fpp))
		return false;
	return n < 2 || (arguments[1].isnull
						 ? options->capacity == 0
						 : options->capacity != 0 &&
							   DatumGetFloat8(arguments[1].value) == options->capacity);
}

static BuildState *
create_state(MemoryContext context, Options options, bool for_repeats)
{
	BuildState *state = MemoryContextAllocZero(context, sizeof(BuildState));

	state->totals.options = options;
	state->totals.for_repeats = for_repeats;
	state->kind = bloom_kind("");

	if (options.capacity > 0 && !for_repeats)
	{
		size_t bytes;

		state->layer = bloom_layer_for(options.capacity, options.fpp);
		bytes = bloom_layer_bytes(&state->layer);
		state->blocks = bloom_fill(bloom_alloc_aligned(context, bytes, 0), NULL, bytes);
		if (bytes > BLOOM_CACHED_BYTES)
			state->pending =
				MemoryContextAlloc(context, PENDING_HASHES * sizeof(uint64));
	}
	else
		state->bag.first.context = context;
	return state;
}

static void
add_kind(BuildState *state, BloomKind kind)
{
	kind = bloom_kind_with_key(state->kind, kind, false);
	kind.name = kind.id == state->kind.id
					? state->kind.name
					: MemoryContextStrdup(GetMemoryChunkContext(state), kind.name);
	state->kind = kind;
}

static void
insert_pending(BuildState *state)
{
	bloom_kernel->insert(&state->layer, state->blocks, state->pending, state->npending);
	state->npending = 0;
}

/* Apart, since taking the hash's address would slow the other paths. */
static pg_noinline void
insert_now(BuildState *state, uint64 hash)
{
	bloom_kernel->insert(&state->layer, state->blocks, &hash, 1);
}

static pg_attribute_always_inline void
add_hash(BuildState *state, uint64 hash)
{
	state->totals.keys++;
	if (state->blocks == NULL)
		bloom_bag_add(&state->bag, hash);
	else if (state->pending == NULL)
		insert_now(state, hash);
	else
	{
		__builtin_prefetch(
			&state->blocks[bloom_block_index(hash, state->layer.nblocks)], 1);
		state->pending[state->npending++] = hash;
		if (state->npending == PENDING_HASHES)
			insert_pending(state);
	}
}

static pg_attribute_always_inline Datum
add_row(FunctionCallInfo fcinfo, BloomKeyForm form, bool for_repeats)
{
	BuildState *state = (BuildState *) PG_GETARG_POINTER(0);
	BloomKey *key = bloom_key(fcinfo, KEY_ARGUMENT(form), form);
	const NullableDatum *value = &fcinfo->args[KEY_ARGUMENT(form)];
	const NullableDatum *options = &fcinfo->args[FPP_ARGUMENT(form)];
	int noptions = Min(PG_NARGS() - FPP_ARGUMENT(form), MAX_OPTIONS(form));

	if (unlikely(PG_ARGISNULL(0)))
		state =
			create_state(aggregate_context(fcinfo),
						 check_options(options, noptions, for_repeats), for_repeats);
	else if (unlikely(!options_hold(&state->totals.options, options, noptions)))
		report_changed_options();

	if (form == BLOOM_KEY_VALUE && value->isnull)
		state->totals.nulls++;
	else
	{
		uint64 hash = bloom_key_hash(key, value, form);

		if (unlikely(key->kind.id != state->kind.id || key->hashing.findings != 0))
			add_kind(state, bloom_key_kind(key));
		add_hash(state, hash);
	}
	PG_RETURN_POINTER(state);
}

PG_FUNCTION_INFO_V1(bloom_agg_transfn);
Datum
bloom_agg_transfn(PG_FUNCTION_ARGS)
{
	return add_row(fcinfo, BLOOM_KEY_VALUE, false);
}

PG_FUNCTION_INFO_V1(bloom_agg_fields_transfn);
Datum
bloom_agg_fields_transfn(PG_FUNCTION_ARGS)
{
	return add_row(fcinfo, BLOOM_KEY_FIELDS, false);
}

PG_FUNCTION_INFO_V1(bloom_duplicates_agg_transfn);
Datum
bloom_duplicates_agg_transfn(PG_FUNCTION_ARGS)
{
	return add_row(fcinfo, BLOOM_KEY_VALUE, true);
}

PG_FUNCTION_INFO_V1(bloom_duplicates_agg_fields_transfn);
Datum
bloom_duplicates_agg_fields_transfn(PG_FUNCTION_ARGS)
{
	return add_row(fcinfo, BLOOM_KEY_FIELDS, true);
}

/* The totals, the blocks or the bag, then the kind.  Blocks stay aligned. */
PG_FUNCTION_INFO_V1(bloom_agg_serialfn);
Datum
bloom_agg_serialfn(PG_FUNCTION_ARGS)
{
	BuildState *state = (BuildState *) PG_GETARG_POINTER(0);
	int kind_size = (int) strlen(state->kind.name) + 1;
	StringInfoData out;

	pq_begintypsend(&out);
	if (state->blocks)
	{
		out.maxlen =
			(int) (VARHDRSZ + sizeof(Totals) + bloom_layer_bytes(&state->layer)) +
			kind_size + 2;
		out.data = bloom_alloc(CurrentMemoryContext, out.maxlen);
	}

	pq_sendbytes(&out, (const char *) &state->totals, sizeof(Totals));
	if (state->blocks)
	{
		insert_pending(state);
		pq_sendbytes(&out, (const char *) state->blocks,
					 (int) bloom_layer_bytes(&state->layer));
	}
	else
		bloom_bag_serialize(&state->bag, &out, fcinfo->flinfo->fn_mcxt);
	pq_sendbytes(&out, state->kind.name, kind_size);
	pq_sendbyte(&out, state->kind.padded);
	PG_RETURN_BYTEA_P(pq_endtypsend(&out));
}

/* A combine function reads the bytes where they lie, which saves a copy. */
PG_FUNCTION_INFO_V1(bloom_agg_deserialfn);
Datum
bloom_agg_deserialfn(PG_FUNCTION_ARGS)
{
	PG_RETURN_POINTER(PG_GETARG_BYTEA_P(0));
}

PG_FUNCTION_INFO_V1(bloom_agg_combinefn);
Datum
bloom_agg_combinefn(PG_FUNCTION_ARGS)
{
	BuildState *state = PG_ARGISNULL(0) ? NULL : (BuildState *) PG_GETARG_POINTER(0);
	StringInfoData in = {0};
	Totals theirs;
	BloomKind kind;

	if (PG_ARGISNULL(1))
	{
		fcinfo->isnull = state == NULL;
		PG_RETURN_POINTER(state);
	}

	in.data = VARDATA(PG_GETARG_POINTER(1));
	in.len = (int) (VARSIZE(PG_GETARG_POINTER(1)) - VARHDRSZ);
	pq_copymsgbytes(&in, (char *) &theirs, sizeof(theirs));

	if (state == NULL)
		state =
			create_state(aggregate_context(fcinfo), theirs.options, theirs.for_repeats);
	else if (theirs.options.fpp != state->totals.options.fpp ||
			 theirs.options.capacity != state->totals.options.capacity)
		report_changed_options();

	state->totals.keys += theirs.keys;
	state->totals.nulls += theirs.nulls;
	if (state->blocks)
		bloom_kernel->unite(state->blocks,
							(const BloomBlock *) pq_getmsgbytes(
								&in, (int) bloom_layer_bytes(&state->layer)),
							state->layer.nblocks);
	else
		bloom_bag_deserialize(&state->bag, &in);
	kind = bloom_kind(pq_getmsgrawstring(&in));
	kind.padded = pq_getmsgbyte(&in);
	add_kind(state, kind);
	PG_RETURN_POINTER(state);
}

/* Refuses a filter that too many keys, or skewed ones, have pushed past twice its rate.
 */
static void
check_overflow(const BuildState *state)
{
	const BloomLayer *layer = &state->layer;
	double fpp = state->totals.options.fpp;
	double keys = (double) state->totals.keys;
	double distinct = bloom_layer_keys(layer);
	double needed = keys;

	if (bloom_layer_rate(layer) <= 2 * fpp || fmin(keys, distinct) <= layer->capacity)
	{
		/* One block may be crowded by chance, which is no reason to refuse. */
		if (bloom_layer_crowded_rate(layer, state->blocks, 1) > 2 * fpp)
			bloom_report_skew(bloom_layer_crowded_rate(layer, state->blocks, 0), fpp);
		return;
	}

	if (layer->bits_set < SATURATED * layer->nblocks * BLOOM_BLOCK_BITS)
		needed = fmin(keys, ceil(distinct * 1.01 + 4 * sqrt(distinct)));
	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("too many keys for a bloom filter of capacity %u", layer->capacity),
		errdetail(
			"Its false-positive rate would be %.3g, more than twice the fpp of %g.",
			bloom_layer_rate(layer), fpp),
		errhint("Use a capacity of %.0f or more, or leave the capacity out.", needed));
}

static BloomFilter *
finish(BuildState *state, FinalSite *site)
{
	const Totals *totals = &state->totals;
	uint64 nulls = totals->nulls - (totals->for_repeats && totals->nulls > 0);
	BloomBag repeats = {.first.context = site->scratch};
	BloomFilter *result;
	BloomParts parts = bloom_parts_empty(totals->options.fpp);

	parts.kind = state->kind;
	parts.count = totals->keys + nulls;
	parts.has_null = nulls > 0;

	if (state->blocks)
	{
		insert_pending(state);
		bloom_kernel->measure(&state->layer, state->blocks, state->blocks);
		check_overflow(state);
		return bloom_filter_of_layer(parts, state->layer, state->blocks);
	}
	if (!totals->for_repeats)
	{
		result = bloom_fit(parts, &state->bag, totals->options.max_bytes);

		/* A running window comes back for each row, and would reread all repeats. */
		if (site->in_window && result != NULL)
			bloom_bag_compact(&state->bag, bloom_filter_capacity(result));
		return result;
	}

	bloom_bag_find_repeats(&state->bag, &repeats);
	parts.count = bloom_bag_length(&repeats) + nulls;
	result = bloom_fit(parts, &repeats, totals->options.max_bytes);
	MemoryContextReset(site->scratch);
	return result;
}

/* The empty filter, with those of the options that are known without a row. */
static BloomFilter *
finish_without_rows(FunctionCallInfo fcinfo, FinalSite *site, bool for_repeats)
{
	BloomKeyForm form = OidIsValid(get_func_variadictype(site->function))
							? BLOOM_KEY_FIELDS
							: BLOOM_KEY_VALUE;
	NullableDatum given[2] = {{Float8GetDatum(default_fpp(for_repeats)), false},
							  {0, true}};
	Options options;

	for (int i = 0, argno = FPP_ARGUMENT(form) - 1;
		 i < (int) lengthof(given) && argno < list_length(site->arguments);
		 i++, argno++)
		(void) bloom_evaluate_without_row(fcinfo, list_nth(site->arguments, argno),
										  &given[i]);

	/* A capacity of count(*) is right for an empty table too. */
	given[1].isnull = given[1].isnull || DatumGetFloat8(given[1].value) == 0;
	options = check_options(given, lengthof(given), for_repeats);
	return bloom_filter_empty(options.fpp, for_repeats ? 0 : options.capacity);
}

static Datum
finalize(FunctionCallInfo fcinfo, bool for_repeats)
{
	FinalSite *site = fcinfo->flinfo->fn_extra;
	BloomFilter *result;

	if (site == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);

		site = palloc(sizeof(FinalSite));
		site->arguments = bloom_aggregate_arguments(fcinfo, &site->function);
		site->in_window = IsA(fcinfo->context, WindowAggState);
		site->scratch = AllocSetContextCreate(CurrentMemoryContext, "bloom repeats",
											  ALLOCSET_DEFAULT_SIZES);
		fcinfo->flinfo->fn_extra = site;
		MemoryContextSwitchTo(caller);
	}

	result = PG_ARGISNULL(0) ? finish_without_rows(fcinfo, site, for_repeats)
							 : finish((BuildState *) PG_GETARG_POINTER(0), site);
	fcinfo->isnull = result == NULL;
	PG_RETURN_POINTER(result);
}

PG_FUNCTION_INFO_V1(bloom_agg_finalfn);
Datum
bloom_agg_finalfn(PG_FUNCTION_ARGS)
{
	return finalize(fcinfo, false);
}

PG_FUNCTION_INFO_V1(bloom_duplicates_agg_finalfn);
Datum
bloom_duplicates_agg_finalfn(PG_FUNCTION_ARGS)
{
	return finalize(fcinfo, true);
}
