/*
 * demand.h
 *	  Which nodes of a plan will be read to their end.
 */
#ifndef BLOOM_DEMAND_H
#define BLOOM_DEMAND_H

#include "executor/execdesc.h"

/* Whether this process has ever started a node that needs to be told. */
extern bool bloom_demand_matters;

extern void bloom_mark_demand(QueryDesc *query, bool runs_to_end);

#endif
