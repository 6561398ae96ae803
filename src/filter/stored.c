/*
 * stored.c
 *	  From a Datum to a filter in memory, however the server has stored it.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/heaptoast.h"
#include "access/table.h"
#include "access/tableam.h"
#include "fmgr.h"

#include "filter/alloc.h"
#include "filter/expanded.h"
#include "filter/filter.h"
#include "filter/stored.h"

static void
check_stored(const BloomFilter *filter, size_t size)
{
	const char *problem = bloom_check_layout(filter, size);

	if (problem)
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("stored bloom filter is damaged"), errdetail("%s", problem));
}

varatt_external
bloom_toast_pointer(const struct varlena *value)
{
	varatt_external pointer;

	VARATT_EXTERNAL_GET_POINTER(pointer, value);
	return pointer;
}

bool
bloom_stored_can_slice(const struct varlena *value)
{
	return VARATT_IS_EXTERNAL_ONDISK(value) &&
		   !VARATT_EXTERNAL_IS_COMPRESSED(bloom_toast_pointer(value));
}

/* Detoasts straight into memory of the caller's choice. */
BloomFilter *
bloom_stored_read_into(void *memory, struct varlena *value, size_t size)
{
	if (bloom_stored_can_slice(value))
	{
		varatt_external pointer = bloom_toast_pointer(value);
		Relation toast = table_open(pointer.va_toastrelid, AccessShareLock);
		int32 length = (int32) (size - VARHDRSZ);

		SET_VARSIZE(memory, size);
		table_relation_fetch_toast_slice(toast, pointer.va_valueid, length, 0, length,
										 memory);
		table_close(toast, AccessShareLock);
	}
	else
	{
		struct varlena *plain = pg_detoast_datum(value);

		bloom_fill(memory, plain, size);
		if (plain != value)
			pfree(plain);
	}
	check_stored(memory, size);
	return memory;
}

/* A copy that the caller owns. */
BloomFilter *
bloom_stored_copy(Datum value, MemoryContext context)
{
	size_t size;

	if (VARATT_IS_EXTERNAL_EXPANDED(DatumGetPointer(value)))
		return bloom_filter_copy(bloom_stored_whole(value), context);
	size = toast_raw_datum_size(value);
	return bloom_stored_read_into(bloom_alloc(context, size),
								  (struct varlena *) DatumGetPointer(value), size);
}

/* The whole filter, for reading once.  Bypasses the cache. */
const BloomFilter *
bloom_stored_whole(Datum value)
{
	if (VARATT_IS_EXTERNAL_EXPANDED(DatumGetPointer(value)))
		return ((BloomExpanded *) DatumGetEOHP(value))->filter;
	if (VARATT_IS_EXTENDED(DatumGetPointer(value)))
		return bloom_stored_copy(value, CurrentMemoryContext);
	return (const BloomFilter *) DatumGetPointer(value);
}

/* Reads the head into the current context.  One TOAST chunk nearly always holds it. */
const BloomFilter *
bloom_stored_read_head(struct varlena *value, size_t size)
{
	const BloomFilter *head =
		(const BloomFilter *) detoast_attr_slice(value, 0, TOAST_MAX_CHUNK_SIZE);

	if (size >= sizeof(BloomFilter) && bloom_head_size(head) > VARSIZE(head))
		head = (const BloomFilter *) detoast_attr_slice(
			value, 0, (int32) (Min(bloom_head_size(head), size) - VARHDRSZ));
	check_stored(head, size);
	return head;
}
