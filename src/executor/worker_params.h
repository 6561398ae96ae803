/*
 * worker_params.h
 *	  Parameters that parallel workers could not read.
 */
#ifndef BLOOM_WORKER_PARAMS_H
#define BLOOM_WORKER_PARAMS_H

extern void bloom_worker_params_init(void);

#endif
