/*
 * utf8.c
 *	  Text in a form that does not depend on the database's encoding.
 */
#include "postgres.h"

#include "catalog/pg_conversion.h"
#include "catalog/pg_namespace.h"
#include "fmgr.h"
#include "utils/memutils.h"

#include "key/utf8.h"

/* NULL for MULE_INTERNAL, which has no conversion. */
static FmgrInfo *
conversion(void)
{
	static FmgrInfo function;

	if (!OidIsValid(function.fn_oid))
	{
		Oid found =
			FindDefaultConversion(PG_CATALOG_NAMESPACE, GetDatabaseEncoding(), PG_UTF8);

		if (!OidIsValid(found))
			return NULL;
		fmgr_info_cxt(found, &function, TopMemoryContext);
	}
	return &function;
}

/*
 * Returns a new string, or NULL if the bytes count as they are.  So do those
 * of a string with no UTF-8 form: it cannot move to another encoding anyway.
 */
char *
bloom_to_utf8(const char *string, size_t length)
{
	size_t ascii = 0;
	Datum converted;
	char *utf8;

	if (bloom_text_is_utf8())
		return NULL;
	while (ascii < length && !IS_HIGHBIT_SET(string[ascii]))
		ascii++;
	if (ascii == length || conversion() == NULL)
		return NULL;

	utf8 = palloc_extended(length * MAX_CONVERSION_GROWTH + 1, MCXT_ALLOC_HUGE);
	converted = FunctionCall6(conversion(), Int32GetDatum(GetDatabaseEncoding()),
							  Int32GetDatum(PG_UTF8), CStringGetDatum(string),
							  CStringGetDatum(utf8), Int32GetDatum((int32) length),
							  BoolGetDatum(true) /* no error */);
	if (DatumGetInt32(converted) == (int32) length)
		return utf8;
	pfree(utf8);
	return NULL;
}
