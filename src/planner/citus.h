/*
 * citus.h
 *	  What the planner does differently on tables that Citus distributes.
 */
#ifndef BLOOM_CITUS_H
#define BLOOM_CITUS_H

#include "nodes/pathnodes.h"

extern bool bloom_is_citus_table(Oid relid);
extern bool bloom_reads_citus_table(Query *query);
extern Expr *bloom_hashed_key_call(PlannerInfo *root, const Aggref *call, List *options,
								   List *fields, bool for_repeats, Oid *aggregate);
extern void bloom_check_late_for_citus(PlannerInfo *root, bool may_rewrite);

#endif
