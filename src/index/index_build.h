/*
 * index_build.h
 *	  Building an index.
 */
#ifndef BLOOM_INDEX_BUILD_H
#define BLOOM_INDEX_BUILD_H

#include "access/genam.h"

extern IndexBuildResult *bloom_index_build(Relation table, Relation index,
										   struct IndexInfo *info);
extern void bloom_index_build_empty(Relation index);
extern char *bloom_index_phase_name(int64 phase);

#endif
