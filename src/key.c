/*
 * key.c
 *	  The key argument of one call site.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "key.h"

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

BloomKey *
bloom_key_resolve(FunctionCallInfo fcinfo, int argno, BloomKeyForm form)
{
	FmgrInfo *flinfo = fcinfo->flinfo;
	BloomKey *key = flinfo->fn_extra;
	Oid typid = get_fn_expr_argtype(flinfo, argno);
	uint64 generation = bloom_catalog_generation;
	MemoryContext caller;

	if (!OidIsValid(typid))
		elog(ERROR, "could not determine the type of the key");

	if (key == NULL)
	{
		key = MemoryContextAllocZero(flinfo->fn_mcxt, sizeof(BloomKey));
		key->context = AllocSetContextCreate(flinfo->fn_mcxt, "bloom key type",
											 ALLOCSET_SMALL_SIZES);
		flinfo->fn_extra = key;
	}

	/* If a lookup fails, the next call must start over. */
	key->generation = generation - 1;
	MemoryContextReset(key->context);

	caller = MemoryContextSwitchTo(key->context);
	if (form == BLOOM_KEY_FIELDS)
		key->type = bloom_keytype_of_fields(field_expressions(fcinfo, argno));
	else
		key->type = bloom_keytype(
			form == BLOOM_KEY_ELEMENTS ? get_base_element_type(typid) : typid,
			PG_GET_COLLATION());
	MemoryContextSwitchTo(caller);

	key->kind = key->type->kind;
	key->generation = generation;
	return key;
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

/* bloom_key_fit() where the kinds are not the very same. */
uint64
bloom_key_fit_other(const BloomKey *key, Datum value, uint64 hash, BloomKind *kind)
{
	if (strcmp(kind->name, BLOOM_KIND_INT32) == 0 &&
		strcmp(key->kind.name, BLOOM_KIND_INTEGER) == 0)
	{
		int64 wide = key->type->encoding == BLOOM_AS_INT64	 ? DatumGetInt64(value)
					 : key->type->encoding == BLOOM_AS_INT32 ? DatumGetInt32(value)
															 : DatumGetInt16(value);
		uint32 narrow = (uint32) wide;

		/* Parquet's INT32 holds unsigned columns too.  Wider values stay themselves. */
		if (wide < PG_INT32_MIN || wide > PG_UINT32_MAX)
			return hash;
		return bloom_hash_bytes(&narrow, sizeof(narrow), 0);
	}

	*kind = bloom_kind_with_key(*kind, key->kind);
	return hash;
}
