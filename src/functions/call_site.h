/*
 * call_site.h
 *	  What a function remembers at one place in a query.
 */
#ifndef BLOOM_CALL_SITE_H
#define BLOOM_CALL_SITE_H

#include "key/key.h"

/* Lives in fn_extra. */
typedef struct BloomCallSite
{
	BloomKey key;
	List *spills; /* of a transition function: see aggregate_spill.c */
} BloomCallSite;

/* Where a call has its key. */
typedef enum BloomKeyArgument
{
	BLOOM_ARGUMENT_VALUE,	 /* the argument is the key */
	BLOOM_ARGUMENT_ELEMENTS, /* it is an array of keys */
	BLOOM_ARGUMENT_FIELDS,	 /* it and all after it are the fields of a row key */
} BloomKeyArgument;

extern BloomCallSite *bloom_call_site_create(FunctionCallInfo fcinfo, int argno,
											 BloomKeyArgument argument);

static pg_attribute_always_inline BloomCallSite *
bloom_call_site(FunctionCallInfo fcinfo, int argno, BloomKeyArgument argument)
{
	BloomCallSite *site = fcinfo->flinfo->fn_extra;

	if (unlikely(site == NULL))
		site = bloom_call_site_create(fcinfo, argno, argument);
	bloom_key_refresh(&site->key);
	return site;
}

static inline BloomKeyArgument
bloom_argument_for(BloomKeyForm form)
{
	return form == BLOOM_KEY_FIELDS ? BLOOM_ARGUMENT_FIELDS : BLOOM_ARGUMENT_VALUE;
}

#endif
