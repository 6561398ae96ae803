/*
 * named_keys.h
 *	  Scans for keys that the statement names, as in WHERE id = $1.
 */
#ifndef BLOOM_NAMED_KEYS_H
#define BLOOM_NAMED_KEYS_H

#include "planner/prune_paths.h"

extern Path *bloom_scan_for_named_keys(const BloomSite *site, Path *scan,
									   BloomIndexUse *use);

#endif
