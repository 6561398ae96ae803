/*
 * text_folding.h
 *	  Faster lower() and trim() for a statement's keys.
 */
#ifndef BLOOM_TEXT_FOLDING_H
#define BLOOM_TEXT_FOLDING_H

#include "key/key_batch.h"

typedef struct BloomFolding BloomFolding;

extern BloomFolding *bloom_take_folding(Node **expression);
extern Datum bloom_fold(const BloomFolding *folding, Datum value);
extern BloomColumn *const *bloom_fold_columns(BloomFolding *const *foldings,
											  BloomColumn *const *fields, int nfields,
											  int nrows);

#endif
