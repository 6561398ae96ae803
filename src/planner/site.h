/*
 * site.h
 *	  What the plan around a path expects of it.
 */
#ifndef BLOOM_SITE_H
#define BLOOM_SITE_H

#include "nodes/pathnodes.h"

/* How many of a path's rows are read, once it has been asked for the first. */
typedef enum BloomNeed
{
	BLOOM_NEED_FIRST_ROWS,
	BLOOM_NEED_LIKELY_ALL,
	BLOOM_NEED_ALL,
} BloomNeed;

typedef struct BloomSite
{
	PlannerInfo *root; /* the query that the path belongs to */
	PlannerInfo *host; /* the one that takes a filter's InitPlan, or NULL if none can */
	bool host_is_fixed; /* below a Gather or a BloomChoice, no subquery can be one */

	BloomNeed need;
	bool streams; /* its rows reach the client as they come */
	bool runs_once;
	bool under_gather;
	bool order_matters;
	bool has_searched; /* the indexes have been asked for its named keys, in vain */

	/* A row that fails one of these would be dropped further up, and not be missed. */
	List *conditions;
} BloomSite;

extern BloomSite bloom_site_of_query(PlannerInfo *root);
extern BloomSite bloom_site_of_input(const BloomSite *site, Path *path, int input);

static inline bool
bloom_owes_order(const BloomSite *site, const Path *path)
{
	return site->order_matters && path->pathkeys != NIL;
}

#endif
