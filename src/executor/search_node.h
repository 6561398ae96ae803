/*
 * search_node.h
 *	  BloomSearch: the InitPlan that puts a join's keys to bloom_filter indexes.
 */
#ifndef BLOOM_SEARCH_NODE_H
#define BLOOM_SEARCH_NODE_H

#include "nodes/extensible.h"

#define BLOOM_SEARCH_NAME "BloomSearch"

extern const CustomScanMethods bloom_search_methods;

/* The plan's custom_private has these integers. */
enum
{
	BLOOM_SEARCH_ACCESSES,	/* as BLOOM_ACCESS_PARAM */
	BLOOM_SEARCH_MAX_SHARE, /* as in index_search.h, in millionths */
};

#endif
