/*
 * text_folding.c
 *	  Faster lower() and trim() for a statement's keys.
 *
 * They are the most common functions in a key, and a filter evaluates its key once more
 * than the plain plan does.  The server's versions take apart multibyte characters even
 * where there are none, which is most of a scan's time.
 */
#include "postgres.h"

#include "nodes/primnodes.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"

#include "compat.h"
#include "key/ascii.h"
#include "key/text_folding.h"

/* The calls around a value.  Their order does not matter: lower() keeps all blanks. */
struct BloomFolding
{
	bool trims;
	bool lowers;
	Oid collation;
};

static Datum
server_lower(Oid collation, const char *string, int length)
{
	return DirectFunctionCall1Coll(
		lower, collation, PointerGetDatum(cstring_to_text_with_len(string, length)));
}

/* It does not in Turkish, where I becomes a dotless i. */
static bool
lowers_ascii_plainly(Oid collation)
{
	char all[128] = {0};
	char *lowered;

	for (int i = 1; i < 128; i++)
		all[i - 1] = (char) i;
	lowered = TextDatumGetCString(server_lower(collation, all, 127));
	for (int i = 0; i < 127; i++)
		all[i] = (char) pg_ascii_tolower(all[i]);
	return strcmp(all, lowered) == 0;
}

/* Takes trim() and one lower() off the expression.  Returns NULL if it has neither. */
BloomFolding *
bloom_take_folding(Node **expression)
{
	BloomFolding folding = {0};

	while (IsA(*expression, FuncExpr))
	{
		FuncExpr *call = (FuncExpr *) *expression;

		if (call->funcid == F_BTRIM_TEXT)
			folding.trims = true;
		else if (call->funcid == F_LOWER_TEXT && !folding.lowers &&
				 OidIsValid(call->inputcollid) &&
				 lowers_ascii_plainly(call->inputcollid))
		{
			folding.lowers = true;
			folding.collation = call->inputcollid;
		}
		else
			break;
		*expression = linitial(call->args);
	}
	if (!folding.trims && !folding.lowers)
		return NULL;
	return memcpy(palloc(sizeof(folding)), &folding, sizeof(folding));
}

/* For a text that is not NULL.  The result is in the current context. */
Datum
bloom_fold(const BloomFolding *folding, Datum value)
{
	const text *given = DatumGetTextPP(value);
	const char *start = VARDATA_ANY(given);
	const char *end = start + VARSIZE_ANY_EXHDR(given);
	text *result;
	int length;

	/* In every encoding that a database can have, this byte is always a blank. */
	while (folding->trims && start < end && *start == ' ')
		start++;
	while (folding->trims && start < end && end[-1] == ' ')
		end--;
	length = (int) (end - start);
	if (!folding->lowers)
		return PointerGetDatum(cstring_to_text_with_len(start, length));

	result = palloc(VARHDRSZ + length);
	SET_VARSIZE(result, VARHDRSZ + length);
	return bloom_lower_ascii(VARDATA(result), start, length)
			   ? PointerGetDatum(result)
			   : server_lower(folding->collation, start, length);
}

/* The result is new, since another field of the key may read the same column. */
static BloomColumn *
fold_column(const BloomFolding *folding, const BloomColumn *column, int nrows)
{
	BloomColumn *folded = palloc(sizeof(BloomColumn));

	folded->has_nulls = column->has_nulls;
	for (int i = 0; i < nrows; i++)
	{
		folded->nulls[i] = column->has_nulls && column->nulls[i];
		folded->values[i] =
			folded->nulls[i] ? 0 : bloom_fold(folding, column->values[i]);
	}
	return folded;
}

/* The same for each field of many keys.  A field whose folding is NULL stays as it is.
 */
BloomColumn *const *
bloom_fold_columns(BloomFolding *const *foldings, BloomColumn *const *fields,
				   int nfields, int nrows)
{
	BloomColumn **folded = NULL;

	for (int i = 0; i < nfields; i++)
	{
		if (foldings[i] == NULL)
			continue;
		if (folded == NULL)
			folded = memcpy(palloc(nfields * sizeof(BloomColumn *)), fields,
							nfields * sizeof(BloomColumn *));
		folded[i] = fold_column(foldings[i], fields[i], nrows);
	}
	return folded ? folded : fields;
}
