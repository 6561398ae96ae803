/*
 * rereading.h
 *	  A second way to read the rows of a path.
 */
#ifndef BLOOM_REREADING_H
#define BLOOM_REREADING_H

#include "nodes/pathnodes.h"

extern Path *bloom_reread(PlannerInfo *root, Path *path, PathTarget *target,
						  int workers);
extern int bloom_workers_for(PlannerInfo *root, Path *serial);
extern Path *bloom_gather(PlannerInfo *root, Path *partial);

#endif
