/*
 * key_casts.h
 *	  Keeping a key's cast when a call is sent to another server.
 */
#ifndef BLOOM_KEY_CASTS_H
#define BLOOM_KEY_CASTS_H

#include "nodes/pg_list.h"

extern void bloom_show_casts(List *arguments);
extern void bloom_show_aggregate_casts(Node *expressions);

#endif
