/*
 * access_method.h
 *	  The index access method bloom_filter.
 */
#ifndef BLOOM_ACCESS_METHOD_H
#define BLOOM_ACCESS_METHOD_H

#include "nodes/pathnodes.h"
#include "utils/rel.h"

extern void bloom_access_method_init(void);
extern bool bloom_is_filter_index(Relation index);
extern bool bloom_is_filter_index_info(const IndexOptInfo *index);
extern double bloom_index_fpp(Relation index);

#endif
