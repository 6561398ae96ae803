/*
 * demand.h
 *	  Which nodes of a plan will be read to their end.
 */
#ifndef BLOOM_DEMAND_H
#define BLOOM_DEMAND_H

#include "executor/execdesc.h"

extern void bloom_mark_demand(QueryDesc *query, bool runs_to_end);

#endif
