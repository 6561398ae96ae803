/*
 * estimates.h
 *	  How many rows the planner should expect to pass a filter.
 */
#ifndef BLOOM_ESTIMATES_H
#define BLOOM_ESTIMATES_H

#include "nodes/pathnodes.h"

extern Selectivity bloom_probe_selectivity(PlannerInfo *root, Oid function,
										   List *arguments, int varRelid);

#endif
