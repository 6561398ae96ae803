/*
 * page_update.h
 *	  Changing a page of an index.
 */
#ifndef BLOOM_PAGE_UPDATE_H
#define BLOOM_PAGE_UPDATE_H

#include "index/pages.h"

extern void bloom_index_page_copy(Buffer buffer, PGAlignedBlock *copy);
extern void bloom_index_page_update(Relation index, Buffer buffer,
									PGAlignedBlock *copy);

#endif
