/*
 * build_agg.h
 *	  bloom_agg() and bloom_duplicates_agg(), as the server's Agg nodes run them.
 */
#ifndef BLOOM_BUILD_AGG_H
#define BLOOM_BUILD_AGG_H

#include "build/builder.h"

/* The aggregates named ..._fields take fpp, capacity and max_bytes first. */
#define BLOOM_MAX_OPTIONS 3

/* Their transition function takes the state besides. */
#define BLOOM_MAX_FIELDS (FUNC_MAX_ARGS - BLOOM_MAX_OPTIONS - 1)

/* Which of our aggregates a transition function belongs to. */
typedef struct BloomAggregate
{
	BloomKeyForm form;
	bool for_repeats;
} BloomAggregate;

extern bool bloom_identify_transition(Oid funcid, BloomAggregate *aggregate);
extern bool bloom_identify_aggregate(Oid aggfnoid, BloomAggregate *aggregate);
extern void bloom_split_arguments(List *arguments, BloomKeyForm form, List **key,
								  List **options);
extern BloomBuildOptions bloom_check_options(const NullableDatum *arguments, int n,
											 bool for_repeats);
extern BloomBuilder *bloom_begin_state(FunctionCallInfo fcinfo, BloomBuildOptions sent);
extern BloomFilter *bloom_filter_of_no_rows(NullableDatum *arguments, int n,
											bool for_repeats);

static inline double
bloom_default_fpp(bool for_repeats)
{
	return for_repeats ? BLOOM_DUPLICATES_FPP : BLOOM_DEFAULT_FPP;
}

#endif
