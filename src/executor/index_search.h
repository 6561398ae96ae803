/*
 * index_search.h
 *	  Putting keys to the bloom_filter indexes of some tables.
 */
#ifndef BLOOM_INDEX_SEARCH_H
#define BLOOM_INDEX_SEARCH_H

#include "executor/table_access.h"

typedef struct BloomIndexSearch BloomIndexSearch;

typedef struct BloomIndexSearchOptions
{
	bool nulls_are_equal;

	/*
	 * The search gives up once reading the tables would cost more than this share of
	 * scanning all of them.  With 0, it never does.
	 */
	double max_share;
} BloomIndexSearchOptions;

extern List *bloom_types_of(List *expressions);
extern BloomIndexSearch *bloom_index_search_create(List *accesses, List *types,
												   BloomIndexSearchOptions options);
extern bool bloom_index_search_add(BloomIndexSearch *search, const NullableDatum *key);
extern bool bloom_index_search_finish(BloomIndexSearch *search);
extern void bloom_index_search_abandon(BloomIndexSearch *search);

#endif
