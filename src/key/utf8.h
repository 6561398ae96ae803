/*
 * utf8.h
 *	  Text in a form that does not depend on the database's encoding.
 */
#ifndef BLOOM_UTF8_H
#define BLOOM_UTF8_H

#include "mb/pg_wchar.h"

extern char *bloom_to_utf8(const char *string, size_t length);

/* SQL_ASCII has no encoding to convert from, so its bytes count as they are. */
static inline bool
bloom_text_is_utf8(void)
{
	return GetDatabaseEncoding() == PG_UTF8 || GetDatabaseEncoding() == PG_SQL_ASCII;
}

#endif
