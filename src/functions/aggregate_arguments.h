/*
 * aggregate_arguments.h
 *	  The arguments of an aggregate that saw no rows.
 */
#ifndef BLOOM_AGGREGATE_ARGUMENTS_H
#define BLOOM_AGGREGATE_ARGUMENTS_H

#include "fmgr.h"
#include "nodes/primnodes.h"

extern Oid bloom_aggregate_component(Oid aggregate, AttrNumber column);
extern List *bloom_aggregate_arguments(FunctionCallInfo final_call, Oid *transfn);
extern bool bloom_evaluate_without_row(FunctionCallInfo final_call, Expr *argument,
									   NullableDatum *result);

#endif
