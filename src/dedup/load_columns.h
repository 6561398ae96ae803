/*
 * load_columns.h
 *	  Which column of a load's source fills which column of its target.
 */
#ifndef BLOOM_LOAD_COLUMNS_H
#define BLOOM_LOAD_COLUMNS_H

#include "dedup/dedup.h"

/* Two lists of the same length.  The key comes first, in its own order. */
typedef struct BloomLoadColumns
{
	List *source;
	List *target;
} BloomLoadColumns;

extern BloomLoadColumns bloom_load_columns(const BloomTable *target, Relation source,
										   List *ignored);

#endif
