/*
 * key.c
 *	  The key of one call site or plan node, from its type to its hash.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "key/comparison.h"
#include "key/key.h"

/* Sets up a key of this type, which lives in the current context. */
void
bloom_key_init(BloomKey *key, Oid typid, Oid collation)
{
	*key = (BloomKey){
		.target = bloom_kind(pstrdup("")),
		.typid = typid,
		.collation = collation,
		.generation = bloom_catalog_generation - 1,
		.context = CurrentMemoryContext,
	};
	key->type_context =
		AllocSetContextCreate(key->context, "bloom key type", ALLOCSET_SMALL_SIZES);
}

/* The same for the value of one expression, or for a row of several. */
void
bloom_key_init_expressions(BloomKey *key, List *expressions, BloomKeyForm form)
{
	Assert(form == BLOOM_KEY_FIELDS || list_length(expressions) == 1);
	if (form == BLOOM_KEY_VALUE)
		bloom_key_init(key, exprType(linitial(expressions)),
					   exprCollation(linitial(expressions)));
	else
	{
		bloom_key_init(key, InvalidOid, InvalidOid);
		key->fields = expressions;
	}
}

/* The fields of a key that is written as (a, b), or NIL. */
List *
bloom_key_row_fields(Node *key)
{
	ListCell *cell;

	if (!IsA(key, RowExpr) || ((RowExpr *) key)->row_typeid != RECORDOID)
		return NIL;

	/* Sent to another server by itself, a bare NULL could change its type. */
	foreach(cell, ((RowExpr *) key)->args)
	{
		if (exprType(lfirst(cell)) == UNKNOWNOID)
			return NIL;
	}
	return ((RowExpr *) key)->args;
}

/* Gives such a key as its fields, which saves building a tuple for each row. */
void
bloom_key_unpack_row(List **expressions, BloomKeyForm *form)
{
	List *fields =
		*form == BLOOM_KEY_VALUE ? bloom_key_row_fields(linitial(*expressions)) : NIL;

	if (fields != NIL)
	{
		*expressions = fields;
		*form = BLOOM_KEY_FIELDS;
	}
}

/* Works the type out anew, and adapts it to the target. */
void
bloom_key_describe(BloomKey *key)
{
	uint64 generation = bloom_catalog_generation;
	MemoryContext caller;

	/* If a lookup fails, the next call must start over. */
	key->generation = generation - 1;
	MemoryContextReset(key->type_context);

	caller = MemoryContextSwitchTo(key->type_context);
	if (key->comparison)
		key->type = bloom_keytype_of_comparison(key->comparison);
	else if (OidIsValid(key->typid))
		key->type = bloom_keytype(key->typid, key->collation);
	else
		key->type = bloom_keytype_of_fields(key->fields);
	MemoryContextSwitchTo(caller);

	bloom_keytype_adapt(key->type, key->target.name, &key->hashing);
	key->kind = key->type->kind;
	key->generation = generation;
}

void
bloom_key_describe_fields(BloomKey *key, const NullableDatum *fields)
{
	BloomKeyType *row = key->type;

	for (int i = 0; i < row->nparts; i++)
	{
		row->values[i] = fields[i].value;
		row->nulls[i] = fields[i].isnull;
	}
	key->kind = bloom_fields_kind(row);
}

/* Another transaction has added an enum label since the type was worked out. */
uint64
bloom_key_hash_again(BloomKey *key, const NullableDatum *argument)
{
	uint64 hash;

	AcceptInvalidationMessages();
	bloom_key_describe(key);
	hash = bloom_key_hash_once(
		key, argument, OidIsValid(key->typid) ? BLOOM_KEY_VALUE : BLOOM_KEY_FIELDS);
	if (key->hashing.findings & BLOOM_FOUND_NEW_LABEL)
		ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
				errmsg("key holds a value that its enum type does not have"));
	return hash;
}

/* The key's hash for the layers that a union has marked with new_hash. */
uint64
bloom_key_new_hash(BloomKey *key, const NullableDatum *argument, BloomKeyForm form)
{
	/* If hashing fails, the key must be adapted again. */
	uint64 target = key->target.id;
	uint64 hash;

	key->target.id = ~target;
	key->hashing.old_jsonb = false;
	hash = bloom_key_hash(key, argument, form);
	key->hashing.old_jsonb = true;
	key->target.id = target;
	return hash;
}

void
bloom_key_set_target(BloomKey *key, BloomKind filter)
{
	char *old_name = unconstify(char *, key->target.name);
	uint64 generation = key->generation;

	key->target.name = MemoryContextStrdup(key->context, filter.name);
	key->target.id = filter.id;
	key->hashing.old_jsonb = bloom_kind_has_old_hash(filter.name);
	pfree(old_name);

	/* If the walk fails, the next call must start over. */
	key->generation = generation - 1;
	bloom_keytype_adapt(key->type, key->target.name, &key->hashing);
	key->generation = generation;
}

/* bloom_key_fit() where the kinds are not the very same, or hashing found blanks. */
void
bloom_key_fit_other(BloomKey *key, BloomKind *filter, bool adding)
{
	if (key->kind.id != filter->id && (key->fit_key_id != key->kind.id ||
									   !bloom_same_kind(key->fit_filter, *filter) ||
									   (adding && key->fit_changes_filter)))
	{
		BloomKind both = bloom_kind_with_key(*filter, key->kind, true);

		key->fit_filter = (BloomKind){NULL, filter->id, filter->padded};
		key->fit_key_id = key->kind.id;
		key->fit_changes_filter = both.id != filter->id;
		if (adding)
			*filter = (BloomKind){pstrdup(both.name), both.id, both.padded};
	}

	if (key->hashing.findings & BLOOM_FOUND_AMBIGUOUS_BLANKS)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("a key with trailing blanks does not fit a bloom filter that "
					   "holds both char(n) and other strings"),
				errdetail("The blanks count for some of its keys, and not for others."),
				errhint("Build the filter from keys of one type: key::bpchar ignores "
						"trailing blanks, and key::text keeps them."));
	if (adding && (key->hashing.findings & BLOOM_FOUND_PADDING))
		filter->padded = true;
}
