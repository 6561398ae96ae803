/*
 * executor_hooks.h
 *	  Where the executor calls us.
 */
#ifndef BLOOM_EXECUTOR_HOOKS_H
#define BLOOM_EXECUTOR_HOOKS_H

extern void bloom_executor_init(void);

#endif
