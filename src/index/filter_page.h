/*
 * filter_page.h
 *	  The bits on one page of a layer.
 */
#ifndef BLOOM_FILTER_PAGE_H
#define BLOOM_FILTER_PAGE_H

#include "index/layers.h"

extern void bloom_filter_page_probe(const BloomIndexLayer *layer, Page page,
									const uint64 *hashes, int n, bool *found);
extern bool bloom_filter_page_add(const BloomIndexLayer *layer, Page page,
								  const uint64 *hashes, int n);
extern double bloom_filter_page_rate(const BloomIndexLayer *layer, Page page);

#endif
