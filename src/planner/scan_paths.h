/*
 * scan_paths.h
 *	  Where the planner uses BloomScan.
 */
#ifndef BLOOM_SCAN_PATHS_H
#define BLOOM_SCAN_PATHS_H

extern bool bloom_enable_scan;

extern void bloom_scanpath_init(void);

#endif
