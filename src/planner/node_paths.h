/*
 * node_paths.h
 *	  Paths for the nodes that use a statement's filter.
 */
#ifndef BLOOM_NODE_PATHS_H
#define BLOOM_NODE_PATHS_H

#include "nodes/extensible.h"

typedef struct BloomNodePath
{
	CustomPath custom;
	const CustomScanMethods *methods;
	List *expressions;
} BloomNodePath;

extern Path *bloom_scan_node_path(const Path *seq_scan,
								  const CustomScanMethods *methods, List *settings,
								  List *expressions);
extern Path *bloom_passing_node_path(const Path *like, List *inputs,
									 const CustomScanMethods *methods, List *settings,
									 List *expressions);
extern Path *bloom_append_path(const Path *like, List *inputs);
extern bool bloom_is_node_on_one_input(const Path *path);
extern void bloom_finish_later(CustomScan *plan);
extern void bloom_finish_node_plans(List *plans);

#endif
