/*
 * scan.h
 *	  BloomScan: a sequential scan that probes a filter a page at a time.
 */
#ifndef BLOOM_SCAN_H
#define BLOOM_SCAN_H

#include "nodes/extensible.h"

#define BLOOM_SCAN_NAME "BloomScan"

extern const CustomScanMethods bloom_scan_methods;

#endif
