/*
 * estimates.c
 *	  How many rows the planner should expect to pass a filter.
 */
#include "postgres.h"

#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "filter/reader.h"
#include "functions/key_functions.h"
#include "planner/estimates.h"

/* A filter pays when few rows pass: 1% that are really there, and 1% false. */
#define DEFAULT_SELECTIVITY 0.02

/* Someone may have given our estimators to a function that takes other types. */
Selectivity
bloom_probe_selectivity(PlannerInfo *root, Oid function, List *arguments, int varRelid)
{
	BloomKeyForm form;
	Node *filter;
	const BloomFilter *head;
	VariableStatData key;
	bool is_guess;
	double present;

	if (!bloom_is_probe_function(function, &form))
		return DEFAULT_SELECTIVITY;
	Assert(list_length(arguments) >= 2);

	filter = estimate_expression_value(root, linitial(arguments));
	if (!IsA(filter, Const))
		return DEFAULT_SELECTIVITY;
	if (((Const *) filter)->constisnull)
		return 0;

	examine_variable(root, lsecond(arguments), varRelid, &key);
	present = 1 / get_variable_numdistinct(&key, &is_guess);
	ReleaseVariableStats(key);

	head = bloom_stored_head(((Const *) filter)->constvalue);
	present = is_guess || list_length(arguments) > 2
				  ? DEFAULT_SELECTIVITY / 2
				  : Min(present * (double) bloom_filter_cardinality(head), 1);
	return present + (1 - present) * bloom_filter_rate(head);
}

/* The estimator of the @> operator. */
PG_FUNCTION_INFO_V1(bloom_contains_sel);
Datum
bloom_contains_sel(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(bloom_probe_selectivity(
		(PlannerInfo *) PG_GETARG_POINTER(0), get_opcode(PG_GETARG_OID(1)),
		(List *) PG_GETARG_POINTER(2), PG_GETARG_INT32(3)));
}
