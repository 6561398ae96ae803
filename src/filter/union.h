/*
 * union.h
 *	  The union of any number of filters.
 */
#ifndef BLOOM_UNION_H
#define BLOOM_UNION_H

#include "nodes/pg_list.h"

#include "filter/filter.h"

/* What a union has taken in.  An aggregate sends it along with its filter. */
typedef struct BloomUnionTally
{
	int64 inputs;
	double highest_fpp; /* of the inputs that have keys */
	bool past_max_fpp;	/* if so, later inputs are only counted */
} BloomUnionTally;

typedef struct BloomUnion
{
	BloomUnionTally tally;
	MemoryContext context;
	BloomParts parts;
	List *filters; /* our own copies, which the parts point into */
	double rate;   /* the sum of the layers' rates */
	size_t bytes;  /* and of their sizes */
	bool needs_sort;
} BloomUnion;

extern BloomUnionTally bloom_union_tally(const BloomFilter *head);
extern BloomUnion *bloom_union_begin(BloomFilter *first, BloomUnionTally tally);
extern void bloom_union_add(BloomUnion *all, const BloomFilter *filter,
							BloomUnionTally tally);
extern void bloom_union_check(const BloomUnion *all);
extern BloomFilter *bloom_union_finish(const BloomUnion *all);

#endif
