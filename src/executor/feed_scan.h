/*
 * feed_scan.h
 *	  BloomFeed: a sequential scan that hashes its keys for the BloomBuild above.
 */
#ifndef BLOOM_FEED_SCAN_H
#define BLOOM_FEED_SCAN_H

#include "nodes/extensible.h"

#include "key/key_batch.h"

#define BLOOM_FEED_NAME "BloomFeed"

extern const CustomScanMethods bloom_feed_methods;

/* What a BloomBuild needs for one of its filters. */
typedef struct BloomOrder
{
	int nfields; /* of the key, among the custom_exprs of both nodes */
	BloomKeyForm form;
	List *comparison;
	BloomKeyBatch batch;
} BloomOrder;

/* Gets the batch of order n, with the keys of a page.  Returns whether to go on. */
typedef bool (*BloomDelivery)(void *arg, int n);

extern void bloom_feed_connect(PlanState *node, List *orders, BloomDelivery deliver,
							   void *arg);

#endif
