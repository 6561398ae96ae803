/*
 * prune_node.h
 *	  BloomPruneRows: drops the rows of any input by a statement's filter.
 */
#ifndef BLOOM_PRUNE_NODE_H
#define BLOOM_PRUNE_NODE_H

#include "nodes/extensible.h"

#define BLOOM_PRUNE_ROWS_NAME "BloomPruneRows"

extern const CustomScanMethods bloom_prune_rows_methods;

#endif
