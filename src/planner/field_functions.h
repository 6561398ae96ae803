/*
 * field_functions.h
 *	  The functions that take a row key as its fields.
 */
#ifndef BLOOM_FIELD_FUNCTIONS_H
#define BLOOM_FIELD_FUNCTIONS_H

#include "nodes/pathnodes.h"

/* Each returns InvalidOid if the schema has no such function, or the user may not call
 * it.
 */
extern Oid bloom_aggregate_by_fields(const char *name, Oid schema);
extern Oid bloom_probe_by_fields(const char *name, Oid schema, Oid filter_type);

extern bool bloom_may_stand_in(PlannerInfo *root, Oid called, Oid by_fields);

#endif
