/*
 * references.h
 *	  Keeps a cleanup from losing rows by way of foreign keys.
 */
#ifndef BLOOM_REFERENCES_H
#define BLOOM_REFERENCES_H

#include "dedup/dedup.h"

extern void bloom_refuse_references(BloomTable *table);
extern int64 bloom_count_all_rows(BloomTable *table);

#endif
