/*
 * lone_rows.h
 *	  What a group or partition gives if it has just one row.
 */
#ifndef BLOOM_LONE_ROWS_H
#define BLOOM_LONE_ROWS_H

#include "nodes/pathnodes.h"

extern bool bloom_rejects_lone_rows(Path *grouping, List *conditions);
extern PathTarget *bloom_lone_row_target(Path *grouping);

#endif
