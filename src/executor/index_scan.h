/*
 * index_scan.h
 *	  BloomIndexScan: a sequential scan for keys that the statement names.
 */
#ifndef BLOOM_INDEX_SCAN_H
#define BLOOM_INDEX_SCAN_H

#include "nodes/extensible.h"

#define BLOOM_INDEX_SCAN_NAME "BloomIndexScan"

/*
 * The plan's custom_exprs are two lists: a value for each field of the key, and the
 * conditions that a lookup in the btree settles.  Its custom_private has the number of
 * the value that is an array of values, or -1, and its access's settings.
 */
extern const CustomScanMethods bloom_index_scan_methods;

extern bool bloom_index_scan_search(List *accesses, double max_share);

#endif
