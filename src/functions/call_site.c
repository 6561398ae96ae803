/*
 * call_site.c
 *	  What a function remembers at one place in a query.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/lsyscache.h"

#include "functions/call_site.h"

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

BloomCallSite *
bloom_call_site_create(FunctionCallInfo fcinfo, int argno, BloomKeyArgument argument)
{
	Oid typid = get_fn_expr_argtype(fcinfo->flinfo, argno);
	MemoryContext caller;
	BloomCallSite *site;

	if (!OidIsValid(typid))
		elog(ERROR, "could not determine the type of the key");
	if (argument == BLOOM_ARGUMENT_ELEMENTS)
		typid = get_base_element_type(typid);

	caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
	site = palloc0(sizeof(BloomCallSite));
	if (argument == BLOOM_ARGUMENT_FIELDS)
		bloom_key_init_expressions(&site->key, field_expressions(fcinfo, argno),
								   BLOOM_KEY_FIELDS);
	else
		bloom_key_init(&site->key, typid, PG_GET_COLLATION());
	MemoryContextSwitchTo(caller);

	fcinfo->flinfo->fn_extra = site;
	return site;
}
