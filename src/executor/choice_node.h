/*
 * choice_node.h
 *	  BloomChoice: runs the plan that uses a filter, or the server's own.
 */
#ifndef BLOOM_CHOICE_NODE_H
#define BLOOM_CHOICE_NODE_H

#include "nodes/extensible.h"

#define BLOOM_CHOICE_NAME "BloomChoice"

extern const CustomScanMethods bloom_choice_methods;

/* The plan's custom_private has these integers.  Its custom_exprs have the Param. */
enum
{
	BLOOM_CHOICE_PARAM,
	BLOOM_CHOICE_SAMPLES, /* whether to try the filter on some pages first */
	BLOOM_CHOICE_UNDER_GATHER,
	BLOOM_CHOICE_JIT_FLAGS, /* that the plain plan would have had */
};

#endif
