/*
 * field_functions.c
 *	  The functions that stand in for others: mostly, to take a row key as its fields.
 *
 * They are found by their exact signature.  A lookup by name would prefer any
 * overload that someone adds to the schema.
 *
 * The executor checks rights on the function that is in the plan.  So one of these may
 * only stand in for a function if everyone may call both.  Rights that rest on
 * a role are not enough: older servers keep a plan when a role loses a member.
 */
#include "postgres.h"

#include "catalog/pg_aggregate.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "optimizer/planmain.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

#include "compat.h"
#include "functions/aggregate_arguments.h"
#include "planner/field_functions.h"

/* The functions that an aggregate calls, outside a moving window. */
static const AttrNumber component_columns[] = {
	Anum_pg_aggregate_aggtransfn,	 Anum_pg_aggregate_aggfinalfn,
	Anum_pg_aggregate_aggcombinefn,	 Anum_pg_aggregate_aggserialfn,
	Anum_pg_aggregate_aggdeserialfn,
};

static bool
has_execute(Oid role, Oid function)
{
	return bloom_function_aclcheck(function, role) == ACLCHECK_OK;
}

/* As in the executor, an aggregate's owner needs the rights on its functions. */
static bool
may_call(Oid role, Oid function)
{
	Oid owner =
		GetSysCacheOid1(PROCOID, Anum_pg_proc_proowner, ObjectIdGetDatum(function));

	for (int i = 0; i < (int) lengthof(component_columns); i++)
	{
		Oid component = bloom_aggregate_component(function, component_columns[i]);

		if (OidIsValid(component) && !has_execute(owner, component))
			return false;
	}
	return has_execute(role, function);
}

static Oid
find_function(const char *name, Oid schema, const Oid *types, int ntypes)
{
	Oid found = GetSysCacheOid3(
		PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
		PointerGetDatum(buildoidvector(types, ntypes)), ObjectIdGetDatum(schema));

	return OidIsValid(found) && may_call(GetUserId(), found) ? found : InvalidOid;
}

Oid
bloom_aggregate_by_fields(const char *name, Oid schema)
{
	static const Oid types[] = {FLOAT8OID, FLOAT8OID, FLOAT8OID, ANYOID};

	return find_function(psprintf("%s_fields", name), schema, types, lengthof(types));
}

Oid
bloom_probe_by_fields(const char *name, Oid schema, Oid filter_type)
{
	const Oid types[] = {filter_type, ANYOID};

	return find_function(psprintf("%s_fields", name), schema, types, lengthof(types));
}

Oid
bloom_aggregate_of_hashes(const char *name, Oid schema)
{
	static const Oid types[] = {BYTEAOID};

	return find_function(psprintf("%s_hashed", name), schema, types, lengthof(types));
}

Oid
bloom_key_hasher(Oid schema)
{
	static const Oid types[] = {FLOAT8OID, FLOAT8OID, BOOLOID, BOOLOID, ANYOID};

	return find_function("bloom_hashed_key", schema, types, lengthof(types));
}

static void
depend_on(PlannerInfo *root, Oid function)
{
	record_plan_function_dependency(root, function);
	for (int i = 0; i < (int) lengthof(component_columns); i++)
		record_plan_function_dependency(
			root, bloom_aggregate_component(function, component_columns[i]));
}

/*
 * Whether rights allow one of these in place of the function that was called.  If so,
 * a change in those rights will invalidate the plan.
 */
bool
bloom_may_stand_in(PlannerInfo *root, Oid called, Oid stand_in)
{
	if (!may_call(ACL_ID_PUBLIC, called) || !may_call(ACL_ID_PUBLIC, stand_in))
		return false;
	if (root != NULL && root->parse != NULL)
	{
		depend_on(root, called);
		depend_on(root, stand_in);
	}
	return true;
}
