/*
 * field_functions.h
 *	  The functions that take a row key as its fields.
 */
#ifndef BLOOM_FIELD_FUNCTIONS_H
#define BLOOM_FIELD_FUNCTIONS_H

#include "nodes/pathnodes.h"

/* An aggregate's twin takes fpp, capacity and max_bytes before the fields. */
#define BLOOM_TWIN_OPTIONS 3

/* Its transition function takes the state besides. */
#define BLOOM_MAX_FIELDS (FUNC_MAX_ARGS - BLOOM_TWIN_OPTIONS - 1)

/* Each returns InvalidOid if the schema has no such twin, or the user may not call it.
 */
extern Oid bloom_aggregate_twin(const char *name, Oid schema);
extern Oid bloom_probe_twin(const char *name, Oid schema, Oid filter_type);

extern bool bloom_twin_may_stand_in(PlannerInfo *root, Oid called, Oid twin);

#endif
