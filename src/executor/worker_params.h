/*
 * worker_params.h
 *	  Parameters that parallel workers could not read.
 */
#ifndef BLOOM_WORKER_PARAMS_H
#define BLOOM_WORKER_PARAMS_H

#include "nodes/execnodes.h"

extern void bloom_watch_worker_params(PlanState *node);

#endif
