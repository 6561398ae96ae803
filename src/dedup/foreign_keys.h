/*
 * foreign_keys.h
 *	  The foreign keys that reference a table, as the catalog has them.
 */
#ifndef BLOOM_FOREIGN_KEYS_H
#define BLOOM_FOREIGN_KEYS_H

#include "access/attnum.h"
#include "nodes/pg_list.h"

typedef struct BloomForeignKey
{
	Oid constraint; /* the one that was declared, not its copy for a partition */
	Oid referencing;
	Oid referenced;
	char on_delete;
	bool has_period; /* as its last column */
	int ncolumns;
	AttrNumber referencing_columns[INDEX_MAX_KEYS];
	AttrNumber referenced_columns[INDEX_MAX_KEYS];
	Oid equals[INDEX_MAX_KEYS]; /* referenced value = referencing value */
} BloomForeignKey;

/* Each takes the OIDs of a table and all its descendants. */
extern List *bloom_foreign_keys_to(List *members);
extern bool bloom_cascade_may_return(List *members);

#endif
