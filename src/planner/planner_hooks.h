/*
 * planner_hooks.h
 *	  Where the planner calls us.
 */
#ifndef BLOOM_PLANNER_HOOKS_H
#define BLOOM_PLANNER_HOOKS_H

#include "nodes/pathnodes.h"

extern void bloom_planner_init(void);
extern void bloom_catch_up_with_planner(PlannerInfo *root);

#endif
