/*
 * index_scan.h
 *	  BloomIndexScan: a sequential scan for keys that the statement names.
 */
#ifndef BLOOM_INDEX_SCAN_H
#define BLOOM_INDEX_SCAN_H

#include "nodes/extensible.h"

#define BLOOM_INDEX_SCAN_NAME "BloomIndexScan"

extern const CustomScanMethods bloom_index_scan_methods;

/*
 * The plan's custom_private has a list of these integers, and the settings of its
 * access.  Its custom_exprs have a value for each field of the key.
 */
enum
{
	BLOOM_INDEX_SCAN_ARRAY, /* the field whose value is an array of values, or -1 */
	BLOOM_INDEX_SCAN_ALWAYS,
};

extern bool bloom_index_scan_search(List *accesses, double max_share);

#endif
