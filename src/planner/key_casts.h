/*
 * key_casts.h
 *	  Keeping a key's cast when a call is sent to another server.
 */
#ifndef BLOOM_KEY_CASTS_H
#define BLOOM_KEY_CASTS_H

#include "nodes/pathnodes.h"

extern void bloom_show_casts(FuncExpr *call);
extern void bloom_show_casts_in_table(RelOptInfo *table);
extern void bloom_show_casts_in_query(PlannerInfo *root);

#endif
