/*
 * large_constants.h
 *	  Keeps large filters out of the plan that is sent to workers.
 */
#ifndef BLOOM_LARGE_CONSTANTS_H
#define BLOOM_LARGE_CONSTANTS_H

#include "nodes/pathnodes.h"

extern void bloom_hoist_large_filters(PlannerInfo *root);

#endif
