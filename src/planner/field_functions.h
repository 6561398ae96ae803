/*
 * field_functions.h
 *	  The functions that stand in for others: mostly, to take a row key as its fields.
 */
#ifndef BLOOM_FIELD_FUNCTIONS_H
#define BLOOM_FIELD_FUNCTIONS_H

#include "nodes/pathnodes.h"

/*
 * Each returns InvalidOid if the schema has no such function, or the user may not call
 * it.
 */
extern Oid bloom_aggregate_by_fields(const char *name, Oid schema);
extern Oid bloom_probe_by_fields(const char *name, Oid schema, Oid filter_type);
extern Oid bloom_aggregate_of_hashes(const char *name, Oid schema);
extern Oid bloom_key_hasher(Oid schema);

extern bool bloom_may_stand_in(PlannerInfo *root, Oid called, Oid stand_in);

#endif
