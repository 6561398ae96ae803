/*
 * harmless.h
 *	  What may be evaluated again, or for rows that the server would have skipped.
 */
#ifndef BLOOM_HARMLESS_H
#define BLOOM_HARMLESS_H

#include "nodes/pathnodes.h"

extern bool bloom_is_harmless_step(Node *node);
extern bool bloom_is_harmless(Node *expression);
extern bool bloom_path_is_harmless(Path *path);
extern bool bloom_node_is_repeatable(const Path *path);
extern void bloom_find_listed_rows(PlannerInfo *root);
extern bool bloom_is_count(Oid function);
extern bool bloom_is_rank(Oid function);

#endif
