/*
 * hold_node.h
 *	  BloomHold: keeps rows with filters in memory, for a plan that rereads them.
 */
#ifndef BLOOM_HOLD_NODE_H
#define BLOOM_HOLD_NODE_H

#include "nodes/extensible.h"

#define BLOOM_HOLD_NAME "BloomHold"

extern const CustomScanMethods bloom_hold_methods;

#endif
