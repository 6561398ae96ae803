/*
 * kind.c
 *	  Whether two kinds fit, and the kind that describes both.
 *
 * A kind is a word, then perhaps the kinds of its parts in parentheses, or in
 * brackets the settings that its hash depends on: row(text,array(integer)), or
 * citext[encoding=UTF8;locale=c:C].  docs/format.md has the rules.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "nodes/pg_list.h"

#include "filter/kind.h"

#define PUNCTUATION "(),"

/* A word of a kind, and its settings with their brackets or else "". */
typedef struct Term
{
	const char *word;
	const char *settings;
	bool padded; /* from the whole kind */
} Term;

typedef struct Label
{
	const char *name;
	Oid oid;
} Label;

/* Whether the kind, or the part that starts here, has this word. */
bool
bloom_kind_has_word(const char *kind, const char *word)
{
	size_t length = strlen(word);

	return strncmp(kind, word, length) == 0 && strchr(PUNCTUATION "[", kind[length]);
}

bool
bloom_is_string_word(const char *word)
{
	return strcmp(word, BLOOM_KIND_TEXT) == 0 || strcmp(word, BLOOM_KIND_BPCHAR) == 0 ||
		   strcmp(word, BLOOM_KIND_MIXED) == 0;
}

/* The length of the part that starts here. */
int
bloom_kind_part_length(const char *part)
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

/* These two walk over a kind's parts.  Past the last, they give open ones. */
const char *
bloom_kind_first_part(const char *kind)
{
	kind += strcspn(kind, PUNCTUATION);
	return *kind == '(' ? kind + 1 : BLOOM_KIND_OPEN;
}

const char *
bloom_kind_next_part(const char *part)
{
	part += bloom_kind_part_length(part);
	return *part == ',' ? part + 1 : BLOOM_KIND_OPEN;
}

static Term
read_term(const char **kind, bool padded)
{
	size_t word = strcspn(*kind, PUNCTUATION "[");
	size_t settings = strcspn(*kind + word, PUNCTUATION);
	Term term = {pnstrdup(*kind, word), pnstrdup(*kind + word, settings), padded};

	*kind += word + settings;
	return term;
}

/* Reads "...;labels=name:oid/name:oid]". */
static List *
read_labels(const char *settings)
{
	const char *start = strstr(settings, BLOOM_SETTING_LABELS);
	char *text = pstrdup(start ? start + strlen(BLOOM_SETTING_LABELS) : "");
	List *labels = NIL;
	char *colon;

	while ((colon = strchr(text, ':')) != NULL)
	{
		Label *label = palloc(sizeof(Label));

		*colon = '\0';
		label->name = text;
		label->oid = (Oid) strtoul(colon + 1, &text, 10);
		text += *text != '\0';
		labels = lappend(labels, label);
	}
	return labels;
}

/* Whether the longer list is the shorter with labels added. */
static bool
labels_were_added(List *shorter, List *longer)
{
	int matched = 0;
	ListCell *cell;

	foreach(cell, longer)
	{
		if (matched < list_length(shorter) &&
			strcmp(((Label *) lfirst(cell))->name,
				   ((Label *) list_nth(shorter, matched))->name) == 0)
			matched++;
	}
	return matched == list_length(shorter);
}

static int
compare_names(const ListCell *a, const ListCell *b)
{
	return strcmp(((Label *) lfirst(a))->name, ((Label *) lfirst(b))->name);
}

static int
compare_oids(const ListCell *a, const ListCell *b)
{
	Oid left = ((Label *) lfirst(a))->oid;
	Oid right = ((Label *) lfirst(b))->oid;

	return (left > right) - (left < right);
}

/* Whether an OID has two names.  This finds a label whose old name was used again. */
static bool
label_was_renamed(List *a, List *b)
{
	List *all = list_concat_copy(a, b);

	list_sort(all, compare_oids);
	for (int i = 1; i < list_length(all); i++)
	{
		const Label *first = list_nth(all, i - 1);
		const Label *second = list_nth(all, i);

		if (first->oid == second->oid && strcmp(first->name, second->name) != 0)
			return true;
	}
	return false;
}

/* An enum that release 1.0 described has no labels, and so fits any. */
static const char *
unify_enum_settings(const char *a, const char *b)
{
	List *a_labels = read_labels(a);
	List *b_labels = read_labels(b);
	bool same_cluster = strncmp(a, b, strcspn(a, ":") + 1) == 0;
	bool same_database = strncmp(a, b, strcspn(a, ";") + 1) == 0;

	/* OIDs mean nothing in another cluster. */
	if (same_cluster && label_was_renamed(a_labels, b_labels))
		return NULL;

	/* After a restore, only the order is left to show that two labels were swapped. */
	if (same_database)
	{
		list_sort(a_labels, compare_names);
		list_sort(b_labels, compare_names);
	}
	if (labels_were_added(a_labels, b_labels))
		return b;
	return labels_were_added(b_labels, a_labels) ? a : NULL;
}

/* Whether the new settings only add a collation's definition, which 1.0 left out. */
static bool
adds_definition(const char *old, const char *new)
{
	const char *definition = strstr(new, BLOOM_SETTING_ICU);

	return definition && strncmp(old, new, definition - new) == 0 &&
		   strcmp(old + (definition - new), "]") == 0;
}

/* The settings that describe both terms, or NULL. */
static const char *
unify_settings(Term a, Term b, bool b_is_key)
{
	if (strcmp(a.settings, b.settings) == 0 || adds_definition(b.settings, a.settings))
		return a.settings;
	if (adds_definition(a.settings, b.settings))
		return b.settings;
	if (strcmp(a.word, BLOOM_KIND_ENUM) == 0)
		return unify_enum_settings(a.settings, b.settings);

	/*
	 * A jsonb kind with settings uses release 1.0's hash, which depends on the
	 * encoding. A key can be hashed that way only if the database has the same
	 * encoding.
	 */
	if (strcmp(a.word, BLOOM_KIND_JSONB) == 0 && b.settings[0] == '\0')
		return !b_is_key || strcmp(a.settings, psprintf("[encoding=%s]",
														GetDatabaseEncodingName())) == 0
				   ? a.settings
				   : NULL;
	if (strcmp(a.word, BLOOM_KIND_JSONB) == 0 && a.settings[0] == '\0')
		return b.settings;
	return NULL;
}

/* Whether the term may hold a varchar that equals char(n) keys with another hash. */
static bool
keeps_padding(Term term)
{
	return term.padded && strcmp(term.word, BLOOM_KIND_TEXT) == 0;
}

static BloomMisfit
unify_terms(Term a, Term b, bool b_is_key, StringInfo both)
{
	bool are_strings = bloom_is_string_word(a.word) && bloom_is_string_word(b.word);
	bool same_word = strcmp(a.word, b.word) == 0;
	const char *word = a.word;
	const char *settings;

	if (!same_word && !are_strings &&
		!(b_is_key && strcmp(a.word, BLOOM_KIND_INT32) == 0 &&
		  strcmp(b.word, BLOOM_KIND_INTEGER) == 0))
		return BLOOM_MISFIT_TYPE;

	settings = unify_settings(a, b, b_is_key);
	if (settings == NULL)
		return strcmp(word, BLOOM_KIND_ENUM) == 0 ? BLOOM_MISFIT_LABELS
												  : BLOOM_MISFIT_TYPE;

	/* A key that is hashed for a filter of char(n) keys loses its own blanks. */
	if (are_strings && !same_word &&
		!(b_is_key && strcmp(a.word, BLOOM_KIND_BPCHAR) == 0))
	{
		if (keeps_padding(a) || (keeps_padding(b) && !b_is_key))
			return BLOOM_MISFIT_BLANKS;
		word = BLOOM_KIND_MIXED;
	}
	appendStringInfo(both, "%s%s", word, settings);
	return BLOOM_FITS;
}

/*
 * Finds the kind that describes both, with open parts filled in.  If b_is_key,
 * b is the kind of a key that was hashed in the way that a asks for.
 */
BloomMisfit
bloom_kind_unify(BloomKind a, BloomKind b, bool b_is_key, BloomKind *both)
{
	bool padded = a.padded || b.padded;
	StringInfoData name;

	if (a.id == b.id || a.id == 0 || b.id == 0)
	{
		*both = a.id != 0 ? a : b;
		both->padded = padded;
		return BLOOM_FITS;
	}

	initStringInfo(&name);
	while (*a.name != '\0' || *b.name != '\0')
	{
		CHECK_FOR_INTERRUPTS();

		/* strchr() also finds the end of a name. */
		if (strchr(PUNCTUATION, *a.name) || strchr(PUNCTUATION, *b.name))
		{
			if (*a.name != *b.name++)
				return BLOOM_MISFIT_TYPE;
			appendStringInfoChar(&name, *a.name++);
		}
		else if (*a.name == BLOOM_KIND_OPEN[0] || *b.name == BLOOM_KIND_OPEN[0])
		{
			const char **open = *a.name == BLOOM_KIND_OPEN[0] ? &a.name : &b.name;
			const char **known = open == &a.name ? &b.name : &a.name;
			int length = bloom_kind_part_length(*known);

			appendBinaryStringInfo(&name, *known, length);
			*known += length;
			*open += 1;
		}
		else
		{
			BloomMisfit misfit =
				unify_terms(read_term(&a.name, a.padded), read_term(&b.name, b.padded),
							b_is_key, &name);

			if (misfit != BLOOM_FITS)
				return misfit;
		}
	}
	*both = bloom_kind(name.data);
	both->padded = padded;
	return BLOOM_FITS;
}
