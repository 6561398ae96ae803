/*
 * scan.h
 *	  BloomScan: a sequential scan that probes a filter a page at a time.
 */
#ifndef BLOOM_SCAN_H
#define BLOOM_SCAN_H

extern bool bloom_enable_scan;

extern void bloom_scan_init(void);

#endif
