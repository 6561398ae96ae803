/*
 * key_trace.h
 *	  Following a key down a path, to the tables that it comes from.
 */
#ifndef BLOOM_KEY_TRACE_H
#define BLOOM_KEY_TRACE_H

#include "planner/site.h"

/* A path, and a key for its rows. */
typedef struct BloomKeyed
{
	BloomSite site;
	Path *path;
	List *fields;
	List *hashers; /* one for each field; see comparison.h */

	/* A BloomEquality for each field, until the key is taken down the path. */
	List *equalities;
} BloomKeyed;

/* Where a filter can get its keys. */
typedef struct BloomSource
{
	BloomKeyed keyed;
	Path *reading;		 /* a serial path that returns just the key */
	bool is_surely_read; /* the server would evaluate the key for all these rows */
} BloomSource;

extern void bloom_add_field(BloomKeyed *keyed, Node *field, Oid equality,
							Oid collation);
extern BloomKeyed bloom_group_key(const BloomSite *site, Path *grouping);
extern bool bloom_key_step(const BloomKeyed *keyed, Path *input, int number,
						   BloomKeyed *below);
extern bool bloom_find_source(const BloomKeyed *keyed, bool through_joins,
							  BloomSource *source);

#endif
