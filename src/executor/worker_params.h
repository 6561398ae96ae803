/*
 * worker_params.h
 *	  Parameters that parallel workers could not read.
 */
#ifndef BLOOM_WORKER_PARAMS_H
#define BLOOM_WORKER_PARAMS_H

#include "executor/execdesc.h"

extern void bloom_watch_worker_params(QueryDesc *query);

#endif
