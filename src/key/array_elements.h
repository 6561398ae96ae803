/*
 * array_elements.h
 *	  A walk over an array's elements that answers a cancel.
 */
#ifndef BLOOM_ARRAY_ELEMENTS_H
#define BLOOM_ARRAY_ELEMENTS_H

#include "miscadmin.h"
#include "utils/arrayaccess.h"

#include "key/key_type.h"

typedef struct BloomElements
{
	Datum value;
	bool isnull;
	int index;
	int count;
	int16 typlen;
	bool typbyval;
	char typalign;
	array_iter iterator;
} BloomElements;

static inline void
bloom_elements_begin(BloomElements *elements, AnyArrayType *array,
					 const BloomKeyType *type)
{
	elements->index = -1;
	elements->count = ArrayGetNItems(AARR_NDIM(array), AARR_DIMS(array));
	elements->typlen = type->typlen;
	elements->typbyval = type->typbyval;
	elements->typalign = type->typalign;
	array_iter_setup(&elements->iterator, array);
}

static inline bool
bloom_elements_next(BloomElements *elements)
{
	if (++elements->index == elements->count)
		return false;
	CHECK_FOR_INTERRUPTS();
	elements->value =
		array_iter_next(&elements->iterator, &elements->isnull, elements->index,
						elements->typlen, elements->typbyval, elements->typalign);
	return true;
}

#endif
