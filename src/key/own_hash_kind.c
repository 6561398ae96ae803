/*
 * own_hash_kind.c
 *	  The kind of a key that is hashed by its type's own function.
 *
 * Such a hash may change with the encoding, the locale or the collation
 * library.  The kind records all that could matter, so that a filter moved to
 * where it would miss is refused instead.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xlog.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_database.h"
#include "catalog/pg_type.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat.h"
#include "filter/kind.h"
#include "key/own_hash_kind.h"
#include "key/utf8.h"

/* Whether strings that differ in their bytes can be equal under the collation. */
bool
bloom_collation_decides(Oid collation)
{
	return OidIsValid(collation) && !get_collation_isdeterministic(collation);
}

/* Escapes a name, so that a kind is the same ASCII in every encoding. */
void
bloom_append_name(StringInfo kind, const char *name)
{
	const char *utf8 = bloom_to_utf8(name, strlen(name));

	for (const char *c = utf8 ? utf8 : name; *c; c++)
	{
		if ((*c >= 'a' && *c <= 'z') || (*c >= 'A' && *c <= 'Z') ||
			(*c >= '0' && *c <= '9') || strchr("_-.", *c))
			appendStringInfoChar(kind, *c);
		else
			appendStringInfo(kind, "%%%02X", (unsigned char) *c);
	}
}

static HeapTuple
catalog_row(int cache, Oid oid)
{
	HeapTuple row = SearchSysCacheCopy1(cache, ObjectIdGetDatum(oid));

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for object %u", oid);
	return row;
}

/* Without its schema: an extension may be restored into another. */
char *
bloom_type_word(Oid typid)
{
	StringInfoData word;

	initStringInfo(&word);
	bloom_append_name(
		&word,
		NameStr(((Form_pg_type) GETSTRUCT(catalog_row(TYPEOID, typid)))->typname));
	return word.data;
}

/* Appends the version that the library has now, if it reports one. */
static void
append_version(StringInfo kind, PGFunction actual_version, Oid object)
{
	LOCAL_FCINFO(fcinfo, 1);
	Datum version;

	InitFunctionCallInfoData(*fcinfo, NULL, 1, InvalidOid, NULL, NULL);
	fcinfo->args[0] = (NullableDatum){.value = ObjectIdGetDatum(object)};
	version = actual_version(fcinfo);
	if (!fcinfo->isnull)
	{
		appendStringInfoChar(kind, '@');
		bloom_append_name(kind, TextDatumGetCString(version));
	}
}

static void
append_collation(StringInfo kind, Oid collation)
{
	Form_pg_collation form =
		(Form_pg_collation) GETSTRUCT(catalog_row(COLLOID, collation));

	appendStringInfoString(kind, "collation=");
	bloom_append_name(kind, get_namespace_name(form->collnamespace));
	appendStringInfoChar(kind, '.');
	bloom_append_name(kind, NameStr(form->collname));
	append_version(kind, pg_collation_actual_version, collation);
	appendStringInfoChar(kind, ';');
}

/* A collation can be dropped and made again, so its name does not say what it does. */
static void
append_collation_definition(StringInfo kind, Oid collation)
{
	HeapTuple row = catalog_row(COLLOID, collation);
	bool isnull;
	Datum value = SysCacheGetAttr(COLLOID, row, Anum_pg_collation_colllocale, &isnull);

	appendStringInfoString(kind, "icu=");
	bloom_append_name(kind, isnull ? "" : TextDatumGetCString(value));
	value = bloom_collation_rules(row, &isnull);
	if (!isnull)
		appendStringInfo(kind, ":" UINT64_FORMAT,
						 bloom_kind_id(TextDatumGetCString(value)));
	appendStringInfoChar(kind, ';');
}

static void
append_database_locale(StringInfo kind)
{
	HeapTuple database = catalog_row(DATABASEOID, MyDatabaseId);
	char provider = ((Form_pg_database) GETSTRUCT(database))->datlocprovider;
	bool isnull;
	Datum locale =
		SysCacheGetAttr(DATABASEOID, database,
						provider == COLLPROVIDER_LIBC ? Anum_pg_database_datctype
													  : Anum_pg_database_datlocale,
						&isnull);

	appendStringInfo(kind, "locale=%c:", provider);
	bloom_append_name(kind, isnull ? "" : TextDatumGetCString(locale));
	append_version(kind, pg_database_collation_actual_version, MyDatabaseId);
	appendStringInfoChar(kind, ';');
}

char *
bloom_own_hash_kind(Oid typid, Oid collation)
{
	StringInfoData kind;

	initStringInfo(&kind);
	appendStringInfo(&kind, "%s[", bloom_type_word(typid));

	/* Any value of variable length may hold strings. */
	if (get_typlen(typid) < 0 && typid != INETOID)
		appendStringInfo(&kind, "encoding=%s;", GetDatabaseEncodingName());
	if (bloom_collation_decides(collation))
		append_collation(&kind, collation);

	/* citext folds case by the database's locale, whatever its collation. */
	if (type_is_collatable(typid) && typid != TEXTOID && typid != BPCHAROID)
		append_database_locale(&kind);

	/* regclass and the like are dumped by name and come back as other numbers. */
	if (typid == ACLITEMOID || (typid != OIDOID && IsBinaryCoercible(typid, OIDOID)))
		appendStringInfo(&kind, "database=" UINT64_FORMAT ":%u;", GetSystemIdentifier(),
						 MyDatabaseId);
	if (bloom_collation_decides(collation))
		append_collation_definition(&kind, collation);

	if (kind.data[kind.len - 1] == '[')
		kind.data[kind.len - 1] = '\0';
	else
		kind.data[kind.len - 1] = ']';
	return kind.data;
}
