/*
 * aggregate_node.h
 *	  BloomAggregate: returns the filters of the BloomBuild below it, as one row.
 */
#ifndef BLOOM_AGGREGATE_NODE_H
#define BLOOM_AGGREGATE_NODE_H

#include "nodes/extensible.h"

#define BLOOM_AGGREGATE_NAME "BloomAggregate"

extern const CustomScanMethods bloom_aggregate_methods;

#endif
