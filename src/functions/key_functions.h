/*
 * key_functions.h
 *	  The SQL functions that add keys to a filter, or look for them.
 */
#ifndef BLOOM_KEY_FUNCTIONS_H
#define BLOOM_KEY_FUNCTIONS_H

#include "key/key.h"

extern bool bloom_is_probe_function(Oid funcid, BloomKeyForm *form);

#endif
