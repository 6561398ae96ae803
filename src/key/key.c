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

#include "key/key.h"

/* The expressions from argno on.  Only they know each field's collation. */
static List *
field_expressions(FunctionCallInfo fcinfo, int argno)
{
	Node *call = fcinfo->flinfo->fn_expr;
	Aggref *aggregate = AggGetAggref(fcinfo);
	List *fields = NIL;
	ListCell *cell;

	/* In somebody else's aggregate, its arguments are not this function's. */
	if (aggregate == NULL || get_fn_expr_argtype(fcinfo->flinfo, 0) != INTERNALOID)
	{
		if (!IsA(call, FuncExpr))
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("this function cannot be called through an operator"));
		return list_copy_tail(((FuncExpr *) call)->args, argno);
	}

	/* A transition function's first argument is its state. */
	for_each_from(cell, aggregate->args, argno - 1)
	{
		TargetEntry *argument = lfirst(cell);

		if (!argument->resjunk)
			fields = lappend(fields, argument->expr);
	}
	return fields;
}

/* Works the type out anew, and adapts it to the target. */
static void
describe(BloomKey *key)
{
	uint64 generation = bloom_catalog_generation;
	MemoryContext caller;

	/* If a lookup fails, the next call must start over. */
	key->generation = generation - 1;
	MemoryContextReset(key->context);

	caller = MemoryContextSwitchTo(key->context);
	key->type = OidIsValid(key->typid) ? bloom_keytype(key->typid, key->collation)
									   : bloom_keytype_of_fields(key->fields);
	MemoryContextSwitchTo(caller);

	bloom_keytype_adapt(key->type, key->target.name, &key->hashing);
	key->kind = key->type->kind;
	key->generation = generation;
}

static BloomKey *
allocate_key(Oid typid, Oid collation, List *fields)
{
	BloomKey *key = palloc0(sizeof(BloomKey));

	key->target = bloom_kind(pstrdup(""));
	key->fields = fields;
	key->typid = typid;
	key->collation = collation;
	key->context = AllocSetContextCreate(CurrentMemoryContext, "bloom key type",
										 ALLOCSET_SMALL_SIZES);
	return key;
}

/* A key of this type or, for InvalidOid, a row of these expressions. */
BloomKey *
bloom_key_create(Oid typid, Oid collation, List *fields)
{
	BloomKey *key = allocate_key(typid, collation, fields);

	describe(key);
	return key;
}

/* bloom_key() where the call site has no key yet, or one that may be out of date. */
BloomKey *
bloom_key_of_call(FunctionCallInfo fcinfo, int argno, BloomKeyForm form)
{
	FmgrInfo *flinfo = fcinfo->flinfo;

	if (flinfo->fn_extra == NULL)
	{
		Oid typid = get_fn_expr_argtype(flinfo, argno);
		MemoryContext caller;

		if (!OidIsValid(typid))
			elog(ERROR, "could not determine the type of the key");
		if (form == BLOOM_KEY_ELEMENTS)
			typid = get_base_element_type(typid);

		caller = MemoryContextSwitchTo(flinfo->fn_mcxt);
		flinfo->fn_extra =
			form == BLOOM_KEY_FIELDS
				? allocate_key(InvalidOid, InvalidOid, field_expressions(fcinfo, argno))
				: allocate_key(typid, PG_GET_COLLATION(), NIL);
		MemoryContextSwitchTo(caller);
	}
	describe(flinfo->fn_extra);
	return flinfo->fn_extra;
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
	describe(key);
	hash = bloom_key_hash_once(
		key, argument, OidIsValid(key->typid) ? BLOOM_KEY_VALUE : BLOOM_KEY_FIELDS);
	if (key->hashing.findings & BLOOM_FOUND_NEW_LABEL)
		ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
				errmsg("key holds a value that its enum type does not have"));
	return hash;
}

void
bloom_key_set_target(BloomKey *key, BloomKind filter)
{
	char *old_name = unconstify(char *, key->target.name);
	uint64 generation = key->generation;

	key->target.name = MemoryContextStrdup(GetMemoryChunkContext(key), filter.name);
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
