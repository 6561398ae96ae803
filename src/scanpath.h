/*
 * scanpath.h
 *	  Where the planner uses BloomScan.
 */
#ifndef BLOOM_SCANPATH_H
#define BLOOM_SCANPATH_H

extern bool bloom_enable_scan;

extern void bloom_scanpath_init(void);

#endif
