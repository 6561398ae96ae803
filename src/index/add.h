/*
 * add.h
 *	  Writing hashes to an index.
 */
#ifndef BLOOM_ADD_H
#define BLOOM_ADD_H

#include "utils/rel.h"

extern void bloom_index_add(Relation index, uint64 fingerprint, const uint64 *hashes,
							int n);

#endif
