/*
 * joins.h
 *	  A join as the rules see it, and the hash join that they make of it.
 */
#ifndef BLOOM_JOINS_H
#define BLOOM_JOINS_H

#include "planner/key_trace.h"

/* Of an inner join, either side may be the left. */
enum
{
	BLOOM_LEFT,
	BLOOM_RIGHT,
};

typedef struct BloomJoin
{
	BloomSite site;
	JoinPath *plain;
	JoinType type; /* JOIN_INNER, JOIN_LEFT, JOIN_SEMI or JOIN_ANTI */
	bool left_is_outer;
	List *clauses; /* of RestrictInfos */
	List *hash_clauses;
	BloomKeyed sides[2];
} BloomJoin;

extern bool bloom_describe_join(const BloomSite *site, Path *path, BloomJoin *join);
extern bool bloom_describe_new_join(const BloomSite *site, Path *path, BloomJoin *join);
extern Path *bloom_hash_join(const BloomJoin *join, Path *const *sides, int hashed);

/* Whether the join drops the rows of that side that match nothing. */
static inline bool
bloom_may_prune_side(const BloomJoin *join, int side)
{
	return side == BLOOM_RIGHT || join->type == JOIN_INNER || join->type == JOIN_SEMI;
}

#endif
