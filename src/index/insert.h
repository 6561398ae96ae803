/*
 * insert.h
 *	  The keys of a statement's new rows, on their way to an index.
 */
#ifndef BLOOM_INSERT_H
#define BLOOM_INSERT_H

#include "access/genam.h"

extern bool bloom_index_insert(Relation index, Datum *values, bool *isnull,
							   ItemPointer row, Relation table, IndexUniqueCheck check,
							   bool is_unchanged, struct IndexInfo *info);
extern void bloom_flush_inserts(void);
extern void bloom_inserts_init(void);

#endif
