/*
 * references.h
 *	  Keeps a cleanup from losing rows by way of foreign keys.
 */
#ifndef BLOOM_REFERENCES_H
#define BLOOM_REFERENCES_H

#include "dedup/surplus.h"

extern void bloom_refuse_references(BloomCleanup *cleanup);
extern void bloom_move_references(BloomCleanup *cleanup);
extern uint64 bloom_count_all_rows(const BloomTable *table);

#endif
