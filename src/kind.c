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
#include "miscadmin.h"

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

/* Appends the part that starts here in SQL's type names, less its brackets. */
static void
append_in_sql(StringInfo sql, const char *part)
{
	static const char *const types[][2] = {
		{BLOOM_KIND_INTEGER, "bigint"}, {BLOOM_KIND_INT32, "integer"},
		{BLOOM_KIND_BINARY, "bytea"},	{"float", "float8"},
		{"char", "\"char\""},			{"enum", "the_enum_type"},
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
			rest += part_length(rest);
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

	/* No cast gives the kind int32. */
	if (is_integer(wanted) && is_integer(given))
		return errhint("Add the keys to the filter from Parquet with bloom_add_all().");
	if (bloom_kind_unify(type, kind_in_sql(given)) != NULL)
		return strstr(wanted, "collation=") || strstr(given, "collation=")
				   ? errhint("Use the same collation with COLLATE.  If the database or "
							 "the collation has changed, build the filter again.")
				   : errhint("Build the filter again in this database.");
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
