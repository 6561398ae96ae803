/*
 * text_folding.h
 *	  Faster lower() and trim() for a statement's keys.
 */
#ifndef BLOOM_TEXT_FOLDING_H
#define BLOOM_TEXT_FOLDING_H

#include "nodes/nodes.h"

typedef struct BloomFolding BloomFolding;

extern BloomFolding *bloom_take_folding(Node **expression);
extern Datum bloom_fold(const BloomFolding *folding, Datum value);

#endif
