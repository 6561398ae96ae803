/*
 * support.h
 *	  What the planner is told about the functions.
 */
#ifndef BLOOM_SUPPORT_H
#define BLOOM_SUPPORT_H

#include "nodes/pg_list.h"

#include "key.h"

extern List *bloom_probe_arguments(Node *expr, BloomKeyForm *form);

#endif
