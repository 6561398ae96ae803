/*
 * sizing.h
 *	  The arithmetic between keys, blocks and false-positive rates.
 *
 * Plain C, without server headers.  Counts are doubles, so that a request far
 * past the limits can still be worked out and reported.
 */
#ifndef BLOOM_SIZING_H
#define BLOOM_SIZING_H

#include "core/layer.h"

extern int bloom_blocks_per_key(double rate);
extern double bloom_keys_per_block(double rate, int blocks_per_key);
extern double bloom_blocks_for_keys(double keys, double rate);
extern double bloom_keys_for_blocks(double nblocks, double rate);

extern double bloom_layer_rate(const BloomLayer *layer);
extern uint64_t bloom_layer_max_weight(const BloomLayer *layer, double rate);
extern double bloom_layer_crowded_rate(const BloomLayer *layer,
									   const BloomBlock *blocks, int spared_blocks);
extern double bloom_layer_keys(const BloomLayer *layer);

#endif
