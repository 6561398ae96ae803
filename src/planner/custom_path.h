/*
 * custom_path.h
 *	  What the paths that we put above others have in common.
 */
#ifndef BLOOM_CUSTOM_PATH_H
#define BLOOM_CUSTOM_PATH_H

#include "nodes/extensible.h"

#include "key/key.h"

extern CustomPath *bloom_path_above(Path *input, const CustomPathMethods *methods);
extern CustomScan *bloom_plan_above(List *inputs, List *tlist,
									const CustomScanMethods *methods);
extern List *bloom_aggregate_calls(RelOptInfo *grouped, List *having);
extern void bloom_call_arguments(const Aggref *call, BloomKeyForm form, List **key,
								 List **options);

#endif
