/*
 * aggregate_spill.h
 *	  The temporary file of an aggregate's states.
 */
#ifndef BLOOM_AGGREGATE_SPILL_H
#define BLOOM_AGGREGATE_SPILL_H

#include "nodes/execnodes.h"

#include "build/spill_file.h"

extern BloomSpill *bloom_aggregate_spill(FunctionCallInfo fcinfo, List **spills);
extern void bloom_share_aggregate_files(AggState *aggregate, SharedFileSet **set);

#endif
