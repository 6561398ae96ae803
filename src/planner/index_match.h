/*
 * index_match.h
 *	  Which of a table's indexes can answer for a key.
 */
#ifndef BLOOM_INDEX_MATCH_H
#define BLOOM_INDEX_MATCH_H

#include "nodes/pathnodes.h"

/* How a field of a table's key is compared with a value from elsewhere. */
typedef struct BloomEquality
{
	Oid operator; /* the table's field is on its left */
	Oid collation;
	Oid value_type;
} BloomEquality;

extern bool bloom_query_has_index(PlannerInfo *root);
extern BloomEquality *bloom_equality(Oid operator, Oid collation, Oid value_type);
extern List *bloom_match_indexes(RelOptInfo *table, List *fields, List *equalities,
								 int param, bool may_look_up);

#endif
