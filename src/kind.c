/*
 * kind.c
 *	  Whether two kinds fit, and what to tell the user when they do not.
 *
 * A kind is a word, then perhaps the kinds of its parts in parentheses, or
 * what its hash depends on in brackets: row(text,array(integer)), or
 * jsonb[encoding=UTF8].
 */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "kind.h"

/* The length of the part that starts here. */
static int
part_length(const char *part)
{
	int depth = 0;
	int length = 0;

	for (; part[length] != '\0'; length++)
	{
		if (depth == 0 && (part[length] == ',' || part[length] == ')'))
			break;
		depth += (part[length] == '(') - (part[length] == ')');
	}
	return length;
}

/* The kind that both describe, with open parts filled in, or NULL if none is. */
char *
bloom_kind_unify(const char *a, const char *b)
{
	StringInfoData both;

	if (*a == '\0' || *b == '\0')
		return pstrdup(*a == '\0' ? b : a);

	initStringInfo(&both);
	while (*a != '\0' || *b != '\0')
	{
		if (*a == *b)
		{
			appendStringInfoChar(&both, *a++);
			b++;
		}
		else if (*a == BLOOM_KIND_OPEN[0] || *b == BLOOM_KIND_OPEN[0])
		{
			const char **open = *a == BLOOM_KIND_OPEN[0] ? &a : &b;
			const char **known = open == &a ? &b : &a;
			int length = part_length(*known);

			if (length == 0)
				return NULL;
			appendBinaryStringInfo(&both, *known, length);
			*known += length;
			*open += 1;
		}
		else
			return NULL;
	}
	return both.data;
}

/* The kind in SQL's type names, without what stands in brackets. */
static char *
kind_in_sql(const char *kind)
{
	static const char *const types[][2] = {
		{BLOOM_KIND_INTEGER, "bigint"}, {BLOOM_KIND_INT32, "integer"},
		{BLOOM_KIND_BINARY, "bytea"},	{"float", "float8"},
		{"enum", "the_enum_type"},
	};
	StringInfoData sql;

	initStringInfo(&sql);
	while (*kind != '\0')
	{
		size_t length = strcspn(kind, "(),[");
		const char *word = pnstrdup(kind, length);

		for (size_t i = 0; i < lengthof(types); i++)
		{
			if (strcmp(word, types[i][0]) == 0)
			{
				word = types[i][1];
				break;
			}
		}
		appendStringInfoString(&sql, word);
		kind += length;
		if (*kind == '[')
			kind += strcspn(kind, "(),");
		if (*kind != '\0')
			appendStringInfoChar(&sql, *kind++);
	}
	return sql.data;
}

static int
hint_cast(const char *wanted, const char *given, const char *what)
{
	char *type = kind_in_sql(wanted);

	if (strcmp(type, kind_in_sql(given)) == 0 && strchr(wanted, '[') == NULL &&
		strchr(given, '[') == NULL)
		return errhint("Add the keys to a filter from Parquet with bloom_add_all().");
	if (strcmp(type, kind_in_sql(given)) == 0)
		return errhint("Use the same collation with COLLATE.  If the database or the "
					   "collation has changed, build the filter again.");
	if (strchr(type, '(') != NULL)
		return errhint("Cast each part of %s to match %s.", what, type);
	return errhint("Cast %s: key::%s.", what, type);
}

/* The kind that a filter has once it holds a key.  Its name may be a new string. */
BloomKind
bloom_kind_with_key(BloomKind filter, BloomKind key)
{
	char *both = bloom_kind_unify(filter.name, key.name);

	if (both == NULL)
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("bloom filter holds keys of kind %s, not %s", filter.name, key.name),
			hint_cast(filter.name, key.name, "the key"));
	return bloom_kind(both);
}

/* The kind of two filters combined. */
BloomKind
bloom_kind_with_filter(BloomKind a, BloomKind b)
{
	char *both;

	if (a.id == b.id)
		return a;
	both = bloom_kind_unify(a.name, b.name);
	if (both == NULL)
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("cannot combine bloom filters of kinds %s and %s", a.name, b.name),
			hint_cast(a.name, b.name, "the key that builds the second filter"));
	return bloom_kind(both);
}
