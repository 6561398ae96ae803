/*
 * expanded.c
 *	  A filter that its holder may change in place.
 *
 * Functions that add to a filter return it as an expanded object.  The server
 * passes such a value back read-write where nobody else can see it: in nested
 * calls, and from PostgreSQL 18 in "f := bloom_add(f, key)".  That saves a copy
 * of the filter for each key.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "filter/expanded.h"
#include "filter/filter.h"
#include "filter/stored.h"

static Size
flat_size(ExpandedObjectHeader *header)
{
	return VARSIZE(((BloomExpanded *) header)->filter);
}

static void
flatten(ExpandedObjectHeader *header, void *result, Size size)
{
	memcpy(result, ((BloomExpanded *) header)->filter, size);
}

static const ExpandedObjectMethods methods = {flat_size, flatten};

/* A filter that the caller may change.  NULL gives an empty one. */
BloomExpanded *
bloom_expand(NullableDatum argument)
{
	MemoryContext context;
	BloomExpanded *expanded;

	if (!argument.isnull &&
		VARATT_IS_EXTERNAL_EXPANDED_RW(DatumGetPointer(argument.value)))
		return (BloomExpanded *) DatumGetEOHP(argument.value);

	context = AllocSetContextCreate(CurrentMemoryContext, "expanded bloom",
									ALLOCSET_SMALL_SIZES);
	expanded = MemoryContextAlloc(context, sizeof(BloomExpanded));
	EOH_init_header(&expanded->header, &methods, context);
	expanded->filter =
		argument.isnull
			? bloom_filter_copy(bloom_filter_empty(BLOOM_DEFAULT_FPP, 0), context)
			: bloom_stored_copy(argument.value, context);
	return expanded;
}
