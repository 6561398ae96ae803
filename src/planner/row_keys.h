/*
 * row_keys.h
 *	  Rewrites a call whose key is (a, b) to one that takes a and b as arguments.
 */
#ifndef BLOOM_ROW_KEYS_H
#define BLOOM_ROW_KEYS_H

#include "nodes/pathnodes.h"

extern FuncExpr *bloom_rewrite_probe(PlannerInfo *root, FuncExpr *call);
extern void bloom_rewrite_aggregates(PlannerInfo *root, Node *tree);

#endif
