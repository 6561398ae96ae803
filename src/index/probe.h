/*
 * probe.h
 *	  Asking an index about keys.
 */
#ifndef BLOOM_PROBE_H
#define BLOOM_PROBE_H

#include "index/layers.h"

typedef struct BloomIndexFigures
{
	double target_fpp;
	double fpp;
	int64 keys;
	int layers;
} BloomIndexFigures;

extern void bloom_group_probe(Relation index, BloomGroup group, bool *found);
extern bool bloom_index_probe(Relation index, uint64 fingerprint,
							  const BloomSortedHashes *keys, bool wants_all,
							  bool *found);
extern BloomIndexFigures bloom_index_measure(Relation index);

#endif
