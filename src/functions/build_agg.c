/*
 * build_agg.c
 *	  bloom_agg() and bloom_duplicates_agg(), as the server's Agg nodes run them.
 *
 * Their state is a builder.
 */
#include "postgres.h"

#include <math.h>

#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "libpq/pqformat.h"

#include "functions/aggregate_arguments.h"
#include "functions/aggregate_spill.h"
#include "functions/build_agg.h"
#include "functions/call_site.h"

/*
 * After its state, a transition function takes either (key, fpp, capacity) or
 * (fpp, capacity, max_bytes, fields).
 */
#define KEY_ARGUMENT(form) ((form) == BLOOM_KEY_FIELDS ? 1 + BLOOM_MAX_OPTIONS : 1)
#define FPP_ARGUMENT(form) ((form) == BLOOM_KEY_FIELDS ? 1 : 2)
#define MAX_OPTIONS(form) ((form) == BLOOM_KEY_FIELDS ? BLOOM_MAX_OPTIONS : 2)

/* A window does not bother to compact fewer hashes. */
#define MIN_COMPACTED_HASHES 64

/* What a final function remembers at its call site. */
typedef struct FinalSite
{
	List *options; /* their expressions, as far as they are known */

	/* In a window: the keys of the last state, and its hashes when last compacted. */
	uint64 last_keys;
	uint64 compacted_length;
} FinalSite;

/* Divides an aggregate's argument expressions into its key and its options. */
void
bloom_split_arguments(List *arguments, BloomKeyForm form, List **key, List **options)
{
	int boundary = form == BLOOM_KEY_FIELDS ? BLOOM_MAX_OPTIONS : 1;

	*(form == BLOOM_KEY_FIELDS ? options : key) =
		list_truncate(list_copy(arguments), boundary);
	*(form == BLOOM_KEY_FIELDS ? key : options) = list_copy_tail(arguments, boundary);
}

/* The arguments are fpp, capacity and max_bytes, or the first few of them. */
BloomBuildOptions
bloom_check_options(const NullableDatum *arguments, int n, bool for_repeats)
{
	BloomBuildOptions options = {.fpp = bloom_default_fpp(for_repeats),
								 .for_repeats = for_repeats};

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

/*
 * A state for options that came as bytes.  The call site has no other use for fn_extra.
 */
BloomBuilder *
bloom_begin_state(FunctionCallInfo fcinfo, BloomBuildOptions sent)
{
	NullableDatum given[] = {{Float8GetDatum(sent.fpp), false},
							 {Float8GetDatum(sent.capacity), sent.capacity == 0},
							 {Float8GetDatum(sent.max_bytes), sent.max_bytes == 0}};
	List *spills = fcinfo->flinfo->fn_extra;
	BloomSpill *spill = bloom_aggregate_spill(fcinfo, &spills);

	fcinfo->flinfo->fn_extra = spills;
	return bloom_builder_begin(
		bloom_check_options(given, lengthof(given), sent.for_repeats), spill, NULL);
}

/* Whether a row's fpp and capacity are those of the first row. */
static inline bool
options_hold(const BloomBuildOptions *options, const NullableDatum *arguments, int n)
{
	if (n > 0 &&
		(arguments[0].isnull || DatumGetFloat8(arguments[0].value) != options->fpp))
		return false;
	return n < 2 || (arguments[1].isnull
						 ? options->capacity == 0
						 : options->capacity != 0 &&
							   DatumGetFloat8(arguments[1].value) == options->capacity);
}

/* The empty filter for these options, which are as for bloom_check_options(). */
BloomFilter *
bloom_filter_of_no_rows(NullableDatum *arguments, int n, bool for_repeats)
{
	BloomBuildOptions options;

	/* A capacity of count(*) is right for an empty table too. */
	if (n > 1 && !arguments[1].isnull && DatumGetFloat8(arguments[1].value) == 0)
		arguments[1].isnull = true;
	options = bloom_check_options(arguments, n, for_repeats);
	return bloom_filter_empty(options.fpp, for_repeats ? 0 : options.capacity);
}

static pg_attribute_always_inline Datum
add_row(FunctionCallInfo fcinfo, BloomKeyForm form, bool for_repeats)
{
	BloomBuilder *state = (BloomBuilder *) PG_GETARG_POINTER(0);
	BloomCallSite *site =
		bloom_call_site(fcinfo, KEY_ARGUMENT(form), bloom_argument_for(form));
	const NullableDatum *options = &fcinfo->args[FPP_ARGUMENT(form)];
	int noptions = Min(PG_NARGS() - FPP_ARGUMENT(form), MAX_OPTIONS(form));

	if (unlikely(PG_ARGISNULL(0)))
		state = bloom_builder_begin(bloom_check_options(options, noptions, for_repeats),
									bloom_aggregate_spill(fcinfo, &site->spills), NULL);
	else if (unlikely(!options_hold(&state->options, options, noptions)))
		bloom_report_changed_options();

	bloom_builder_add_key(state, &site->key, &fcinfo->args[KEY_ARGUMENT(form)], form);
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

PG_FUNCTION_INFO_V1(bloom_agg_serialfn);
Datum
bloom_agg_serialfn(PG_FUNCTION_ARGS)
{
	StringInfoData out;

	pq_begintypsend(&out);
	bloom_builder_serialize((BloomBuilder *) PG_GETARG_POINTER(0), &out);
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
	BloomBuilder *state =
		PG_ARGISNULL(0) ? NULL : (BloomBuilder *) PG_GETARG_POINTER(0);
	StringInfoData in = {0};

	if (PG_ARGISNULL(1))
	{
		fcinfo->isnull = state == NULL;
		PG_RETURN_POINTER(state);
	}

	in.data = VARDATA(PG_GETARG_POINTER(1));
	in.len = (int) (VARSIZE(PG_GETARG_POINTER(1)) - VARHDRSZ);

	if (state == NULL)
		state = bloom_begin_state(fcinfo, bloom_serialized_options(&in));
	bloom_builder_merge(state, false, &in);
	PG_RETURN_POINTER(state);
}

static FinalSite *
final_site(FunctionCallInfo fcinfo)
{
	if (fcinfo->flinfo->fn_extra == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
		FinalSite *site = palloc0(sizeof(FinalSite));
		BloomAggregate aggregate;
		Oid transfn;
		List *arguments = bloom_aggregate_arguments(fcinfo, &transfn);
		List *key;

		/* What the arguments of any other transition function mean, we cannot know. */
		if (bloom_identify_transition(transfn, &aggregate))
			bloom_split_arguments(arguments, aggregate.form, &key, &site->options);
		fcinfo->flinfo->fn_extra = site;
		MemoryContextSwitchTo(caller);
	}
	return fcinfo->flinfo->fn_extra;
}

/* The empty filter, with those of the options that are known without a row. */
static BloomFilter *
finish_without_rows(FunctionCallInfo fcinfo, List *options, bool for_repeats)
{
	NullableDatum given[2] = {{Float8GetDatum(bloom_default_fpp(for_repeats)), false},
							  {0, true}};

	for (int i = 0; i < Min((int) lengthof(given), list_length(options)); i++)
		(void) bloom_evaluate_without_row(fcinfo, list_nth(options, i), &given[i]);
	return bloom_filter_of_no_rows(given, lengthof(given), for_repeats);
}

/*
 * A running window comes back with the same state and more keys.  Compacting it
 * only when it has doubled keeps that work in proportion to the rows.
 */
static void
compact_running_window(BloomBuilder *state, FinalSite *site)
{
	uint64 length = bloom_partitions_length(&state->hashes);
	bool is_running = site->last_keys > 0 && state->keys > site->last_keys;

	site->last_keys = state->keys;
	if (!is_running)
		site->compacted_length = 0;
	else if (length >= Max(2 * site->compacted_length, MIN_COMPACTED_HASHES))
	{
		bloom_builder_compact(state);
		site->compacted_length = bloom_partitions_length(&state->hashes);
	}
}

static Datum
finalize(FunctionCallInfo fcinfo, bool for_repeats)
{
	BloomBuilder *state = (BloomBuilder *) PG_GETARG_POINTER(0);
	FinalSite *site = final_site(fcinfo);
	BloomFilter *result;

	if (PG_ARGISNULL(0))
		PG_RETURN_POINTER(finish_without_rows(fcinfo, site->options, for_repeats));

	if (IsA(fcinfo->context, WindowAggState) && state->writer == NULL)
		compact_running_window(state, site);
	result = bloom_builder_finish(state);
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

static PGFunction
address_of(Oid funcid)
{
	FmgrInfo function;

	if (funcid < FirstNormalObjectId)
		return NULL;
	fmgr_info(funcid, &function);
	return function.fn_addr;
}

/* Returns false for a function that is not one of ours. */
bool
bloom_identify_transition(Oid funcid, BloomAggregate *aggregate)
{
	PGFunction address = address_of(funcid);

	aggregate->for_repeats = address == bloom_duplicates_agg_transfn ||
							 address == bloom_duplicates_agg_fields_transfn;
	aggregate->form = address == bloom_agg_fields_transfn ||
							  address == bloom_duplicates_agg_fields_transfn
						  ? BLOOM_KEY_FIELDS
						  : BLOOM_KEY_VALUE;
	return address == bloom_agg_transfn || aggregate->for_repeats ||
		   aggregate->form == BLOOM_KEY_FIELDS;
}

/* Checks the final function too: another's aggregate may share only our transition. */
bool
bloom_identify_aggregate(Oid aggfnoid, BloomAggregate *aggregate)
{
	return aggfnoid >= FirstNormalObjectId &&
		   bloom_identify_transition(
			   bloom_aggregate_component(aggfnoid, Anum_pg_aggregate_aggtransfn),
			   aggregate) &&
		   address_of(
			   bloom_aggregate_component(aggfnoid, Anum_pg_aggregate_aggfinalfn)) ==
			   (aggregate->for_repeats ? bloom_duplicates_agg_finalfn
									   : bloom_agg_finalfn);
}
