/*
 * kind_errors.c
 *	  What to tell the user when two kinds do not fit.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"

#include "filter/kind.h"

/* A kind as users see it: without the labels of its enums, which can be many. */
char *
bloom_kind_shown(const char *kind)
{
	StringInfoData shown;
	const char *labels;

	initStringInfo(&shown);
	while ((labels = strstr(kind, BLOOM_SETTING_SYSTEM)) != NULL)
	{
		appendBinaryStringInfo(&shown, kind, (int) (labels - kind));
		kind = labels + strcspn(labels, "(),");
	}
	appendStringInfoString(&shown, kind);
	return shown.data;
}

/* Appends the part that starts here in SQL's type names, less its brackets. */
static void
append_in_sql(StringInfo sql, const char *part)
{
	static const char *const types[][2] = {
		{BLOOM_KIND_INTEGER, "bigint"}, {BLOOM_KIND_INT32, "integer"},
		{BLOOM_KIND_BINARY, "bytea"},	{"float", "float8"},
		{"char", "\"char\""},			{BLOOM_KIND_ENUM, "the_enum_type"},
		{BLOOM_KIND_MIXED, "text"},
	};
	const char *rest = part + strcspn(part, "(),[");
	const char *word = pnstrdup(part, rest - part);

	check_stack_depth();
	if (*rest == '(' && strcmp(word, "array") == 0)
	{
		append_in_sql(sql, rest + 1);
		word = "[]";
	}
	else if (*rest == '(' && strcmp(word, "row") == 0)
	{
		appendStringInfoString(sql, word);
		while (*rest == '(' || *rest == ',')
		{
			appendStringInfoChar(sql, *rest++);
			append_in_sql(sql, rest);
			rest += bloom_kind_part_length(rest);
		}
		word = ")";
	}

	for (size_t i = 0; i < lengthof(types); i++)
	{
		if (strcmp(word, types[i][0]) == 0)
		{
			word = types[i][1];
			break;
		}
	}
	appendStringInfoString(sql, word);
}

static char *
kind_in_sql(const char *kind)
{
	StringInfoData sql;

	initStringInfo(&sql);
	append_in_sql(&sql, kind);
	return sql.data;
}

static bool
is_integer(const char *kind)
{
	return strcmp(kind, BLOOM_KIND_INTEGER) == 0 || strcmp(kind, BLOOM_KIND_INT32) == 0;
}

static int
hint_cast(const char *wanted, const char *given, const char *what)
{
	char *type = kind_in_sql(wanted);
	BloomKind both;

	/* No cast gives the kind int32. */
	if (is_integer(wanted) && is_integer(given))
		return errhint("Add the keys to the filter from Parquet with bloom_add_all().");

	/* If the types agree, the settings in brackets differ. */
	if (bloom_kind_unify(bloom_kind(type), bloom_kind(kind_in_sql(given)), false,
						 &both) == BLOOM_FITS)
		return strstr(wanted, "collation=") || strstr(given, "collation=")
				   ? errhint("Use the same collation with COLLATE.  If the database or "
							 "the collation has changed, build the filter again.")
				   : errhint("Build the filter again in this database.");
	if (strchr(type, '(') != NULL)
		return errhint("Cast each part of %s to match %s.", what, type);
	return errhint("Cast %s: key::%s.", what, type);
}

/* The misfits that read the same for a key and for a second filter. */
static void
report_content_misfit(BloomMisfit misfit)
{
	if (misfit == BLOOM_MISFIT_LABELS)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("bloom filter holds keys of an enum with other labels"),
				errdetail("A label was renamed, or this is another enum type."),
				errhint("Build the filter again."));
	if (misfit == BLOOM_MISFIT_BLANKS)
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("bloom filter cannot compare char(n) keys with varchar keys that "
				   "have trailing blanks"),
			errdetail("The filter keeps those blanks, and char(n) ignores them."),
			errhint("Cast the varchar key where the filter is built: key::bpchar."));
}

/*
 * The kind that a filter has once it holds a key.  Its name may be a new string.
 * An adapted key is one that was hashed in the way of the filter's kind.
 */
BloomKind
bloom_kind_with_key(BloomKind filter, BloomKind key, bool key_adapted)
{
	BloomKind both;
	BloomMisfit misfit = bloom_kind_unify(filter, key, key_adapted, &both);

	report_content_misfit(misfit);
	if (misfit != BLOOM_FITS)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("bloom filter holds keys of kind %s, not %s",
					   bloom_kind_shown(filter.name), bloom_kind_shown(key.name)),
				hint_cast(filter.name, key.name, "the key"));
	return both;
}

/* bloom_kind_with_key() in place.  A new name is allocated in the context. */
void
bloom_kind_join(BloomKind *kind, BloomKind key, MemoryContext context)
{
	BloomKind both = bloom_kind_with_key(*kind, key, false);

	both.name =
		both.id == kind->id ? kind->name : MemoryContextStrdup(context, both.name);
	*kind = both;
}

/* The kind of two filters combined.  Its name may be a new string. */
BloomKind
bloom_kind_with_filter(BloomKind a, BloomKind b)
{
	BloomKind both;
	BloomMisfit misfit = bloom_kind_unify(a, b, false, &both);

	report_content_misfit(misfit);
	if (misfit != BLOOM_FITS)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot combine bloom filters of kinds %s and %s",
					   bloom_kind_shown(a.name), bloom_kind_shown(b.name)),
				hint_cast(a.name, b.name, "the key that builds the second filter"));
	return both;
}
