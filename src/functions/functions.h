/*
 * functions.h
 *	  The entry points that the planner's helpers recognize.
 */
#ifndef BLOOM_FUNCTIONS_H
#define BLOOM_FUNCTIONS_H

#include "fmgr.h"

extern PGDLLEXPORT Datum bloom_contains(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum bloom_contains_fields(PG_FUNCTION_ARGS);

#endif
