/*
 * page_columns.c
 *	  Takes some columns out of many tuples of a heap page.
 *
 * It goes through the tuples once for each column, where the server would go
 * through the columns for each tuple.  So each loop knows its column's type, and
 * the processor can work on several tuples at once.
 */
#include "postgres.h"

#include "compat.h"
#include "key/page_columns.h"

typedef struct Attribute
{
	int16 length;
	uint8 alignment;
	bool by_value;
	NullableDatum missing; /* for tuples that are older than the column */
	BloomColumn *result;   /* NULL if it is only stepped over */
} Attribute;

struct BloomPageColumns
{
	int nattributes; /* up to the last that is wanted */
	Attribute *attributes;
	BloomColumn **results; /* in the order asked for */

	/* A regular tuple, with a value in each of those, can be read from here on. */
	int first_attribute;
	uint32 first_offset;

	/* For each tuple, and how far it has been read. */
	HeapTupleHeader tuples[MaxHeapTuplesPerPage];
	const char *positions[MaxHeapTuplesPerPage];
};

BloomPageColumns *
bloom_columns_create(TupleDesc table, List *numbers)
{
	BloomPageColumns *columns = palloc0(sizeof(BloomPageColumns));
	ListCell *cell;

	foreach(cell, numbers)
		columns->nattributes = Max(columns->nattributes, lfirst_int(cell));
	columns->attributes = palloc0(columns->nattributes * sizeof(Attribute));
	columns->results = palloc(list_length(numbers) * sizeof(BloomColumn *));

	for (int i = 0; i < columns->nattributes; i++)
	{
		Form_pg_attribute form = TupleDescAttr(table, i);
		Attribute *attribute = &columns->attributes[i];

		Assert(form->attlen > 0 || form->attlen == -1);
		attribute->length = form->attlen;
		attribute->alignment = (uint8) att_align_nominal(1, form->attalign);
		attribute->by_value = form->attbyval;
		if (list_member_int(numbers, i + 1))
		{
			attribute->result = palloc(sizeof(BloomColumn));
			attribute->missing.value =
				getmissingattr(table, i + 1, &attribute->missing.isnull);
		}
		else if (i == columns->first_attribute && attribute->length > 0)
		{
			columns->first_offset =
				TYPEALIGN(attribute->alignment, columns->first_offset) +
				attribute->length;
			columns->first_attribute++;
		}
	}

	foreach(cell, numbers)
		columns->results[foreach_current_index(cell)] =
			columns->attributes[lfirst_int(cell) - 1].result;
	return columns;
}

/*
 * Reads attribute n of all tuples.  Returns whether any of the values is compressed
 * or lies in a TOAST table.  The last three arguments should be constants.
 */
static pg_attribute_always_inline bool
read_attribute(BloomPageColumns *columns, int n, int nrows,
			   BloomColumn *restrict result, bool regular, int length, bool by_value)
{
	Attribute attribute = columns->attributes[n];
	bool toasted = false;

	result->has_nulls = !regular;
	for (int i = 0; i < nrows; i++)
	{
		HeapTupleHeader tuple = columns->tuples[i];
		const char *at = columns->positions[i];

		if (!regular)
		{
			bool is_missing = n >= (int) HeapTupleHeaderGetNatts(tuple);

			result->values[i] = attribute.missing.value;
			result->nulls[i] = is_missing ? attribute.missing.isnull
										  : (tuple->t_infomask & HEAP_HASNULL) &&
												att_isnull(n, tuple->t_bits);
			if (is_missing || result->nulls[i])
				continue;
		}

		/* A tuple's data starts fully aligned, so we can align the address itself. */
		if (length > 0 || !VARATT_NOT_PAD_BYTE(at))
			at = (const char *) TYPEALIGN(attribute.alignment, at);
		result->values[i] = fetch_att(at, by_value, length);
		if (length < 0)
			toasted |= !bloom_varlena_is_plain(PointerGetDatum(at));
		columns->positions[i] = at + (length > 0 ? (size_t) length : VARSIZE_ANY(at));
	}
	return toasted;
}

static bool
read_any_attribute(BloomPageColumns *columns, int n, int nrows, BloomColumn *result,
				   bool regular)
{
	const Attribute *attribute = &columns->attributes[n];

	if (!regular)
		return read_attribute(columns, n, nrows, result, false, attribute->length,
							  attribute->by_value);
	if (attribute->length < 0)
		return read_attribute(columns, n, nrows, result, true, -1, false);
	if (attribute->length == sizeof(int64) && attribute->by_value)
		return read_attribute(columns, n, nrows, result, true, sizeof(int64), true);
	if (attribute->length == sizeof(int32) && attribute->by_value)
		return read_attribute(columns, n, nrows, result, true, sizeof(int32), true);
	return read_attribute(columns, n, nrows, result, true, attribute->length,
						  attribute->by_value);
}

/* Whether any of the first n attributes is NULL, in a tuple that has a bitmap. */
static inline bool
has_null_before(HeapTupleHeader tuple, int n)
{
	const bits8 *bits = tuple->t_bits;

	for (n = Min(n, (int) HeapTupleHeaderGetNatts(tuple)); n > BITS_PER_BYTE;
		 n -= BITS_PER_BYTE)
	{
		if (*bits++ != PG_UINT8_MAX)
			return true;
	}
	return (~*bits & ((1 << n) - 1)) != 0;
}

/*
 * Returns the columns, which point into the page and last until the next call, or
 * NULL if a value would have to be detoasted.
 */
BloomColumn *const *
bloom_columns_read(BloomPageColumns *columns, Page page, const OffsetNumber *rows,
				   int nrows)
{
	bool has_nulls = false;
	int fewest = columns->nattributes;
	BloomColumn skipped;
	bool regular;

	for (int i = 0; i < nrows; i++)
	{
		HeapTupleHeader tuple = bloom_page_row(page, rows[i]);

		columns->tuples[i] = tuple;
		columns->positions[i] = (const char *) tuple + tuple->t_hoff;
		if (tuple->t_infomask & HEAP_HASNULL)
			has_nulls |= has_null_before(tuple, columns->nattributes);
		fewest = Min(fewest, (int) HeapTupleHeaderGetNatts(tuple));
	}
	regular = !has_nulls && fewest == columns->nattributes;
	for (int i = 0; regular && columns->first_offset > 0 && i < nrows; i++)
		columns->positions[i] += columns->first_offset;

	for (int n = regular ? columns->first_attribute : 0; n < columns->nattributes; n++)
	{
		BloomColumn *result = columns->attributes[n].result;

		if (read_any_attribute(columns, n, nrows, result ? result : &skipped,
							   regular) &&
			result)
			return NULL;
	}
	return columns->results;
}
