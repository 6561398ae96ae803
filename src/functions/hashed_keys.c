/*
 * hashed_keys.c
 *	  bloom_agg() and bloom_duplicates_agg(), in a form that Citus can divide.
 *
 * Citus runs an aggregate's transition function on its workers, but only if the
 * arguments have just the declared types, and without telling it their types.  So on a
 * distributed table the planner (planner/citus.c) splits a call in two.
 * bloom_hashed_key() turns each key into a bytea, and an aggregate of bytea takes it
 * from there.
 */
#include "postgres.h"

#include "functions/build_agg.h"
#include "functions/call_site.h"

/* The arguments of bloom_hashed_key(). */
enum
{
	ARG_FPP,
	ARG_CAPACITY,
	ARG_FOR_REPEATS,
	ARG_IS_ROW,
	ARG_KEY,
};

/* The bytea has this, and then the name of the key's kind. */
typedef struct HashedKey
{
	double fpp;
	double capacity;
	uint64 hash;
	uint8 for_repeats;
	uint8 isnull;
	uint8 padded;
} HashedKey;

PG_FUNCTION_INFO_V1(bloom_hashed_key);
Datum
bloom_hashed_key(PG_FUNCTION_ARGS)
{
	BloomKeyForm form = PG_GETARG_BOOL(ARG_IS_ROW) ? BLOOM_KEY_FIELDS : BLOOM_KEY_VALUE;
	BloomKey *key = &bloom_call_site(fcinfo, ARG_KEY, bloom_argument_for(form))->key;
	BloomBuildOptions options =
		bloom_check_options(&fcinfo->args[ARG_FPP], 2, PG_GETARG_BOOL(ARG_FOR_REPEATS));
	bool isnull = bloom_key_is_null(&fcinfo->args[ARG_KEY], form);
	HashedKey hashed;
	Size kind_size;
	bytea *result;

	/* A call site is made for one form. */
	if ((form == BLOOM_KEY_FIELDS) != (key->fields != NIL))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("is_row must be the same in all rows"));

	memset(&hashed, 0, sizeof(hashed));
	hashed.fpp = options.fpp;
	hashed.capacity = options.capacity;
	hashed.for_repeats = options.for_repeats;
	hashed.isnull = isnull;
	if (!isnull)
	{
		hashed.hash = bloom_key_hash(key, &fcinfo->args[ARG_KEY], form);
		hashed.padded = (key->hashing.findings & BLOOM_FOUND_PADDING) != 0;
	}

	kind_size = isnull ? 1 : strlen(key->kind.name) + 1;
	result = palloc(VARHDRSZ + sizeof(hashed) + kind_size);
	SET_VARSIZE(result, VARHDRSZ + sizeof(hashed) + kind_size);
	memcpy(VARDATA(result), &hashed, sizeof(hashed));
	memcpy(VARDATA(result) + sizeof(hashed), isnull ? "" : key->kind.name, kind_size);
	PG_RETURN_BYTEA_P(result);
}

/* Returns the name of the key's kind. */
static const char *
unpack(NullableDatum argument, HashedKey *hashed)
{
	bytea *given = argument.isnull ? NULL : DatumGetByteaPP(argument.value);

	if (given == NULL || VARSIZE_ANY_EXHDR(given) <= sizeof(HashedKey) ||
		VARDATA_ANY(given)[VARSIZE_ANY_EXHDR(given) - 1] != '\0')
		ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
				errmsg("the argument is not a result of bloom_hashed_key"));
	memcpy(hashed, VARDATA_ANY(given), sizeof(HashedKey));
	return VARDATA_ANY(given) + sizeof(HashedKey);
}

PG_FUNCTION_INFO_V1(bloom_agg_hashed_transfn);
Datum
bloom_agg_hashed_transfn(PG_FUNCTION_ARGS)
{
	BloomBuilder *state = (BloomBuilder *) PG_GETARG_POINTER(0);
	HashedKey hashed;
	const char *kind = unpack(fcinfo->args[1], &hashed);

	if (PG_ARGISNULL(0))
		state = bloom_begin_state(
			fcinfo, (BloomBuildOptions){.fpp = hashed.fpp,
										.capacity = hashed.capacity,
										.for_repeats = hashed.for_repeats != 0});
	else if (hashed.fpp != state->options.fpp ||
			 hashed.capacity != state->options.capacity)
		bloom_report_changed_options();

	if (hashed.isnull)
		state->nulls++;
	else
	{
		if (kind[0] == '\0')
			bloom_report_invalid_state();
		if (strcmp(kind, state->kind.name) != 0 ||
			(hashed.padded && !state->kind.padded))
			bloom_builder_take_kind(state, kind, hashed.padded != 0);
		bloom_builder_add_hash(state, hashed.hash);
	}
	PG_RETURN_POINTER(state);
}
