/*
 * twins.c
 *	  The functions that take a row key as its fields.
 *
 * They are found by their exact signature.  A lookup by name would prefer any
 * overload that someone adds to the schema.
 *
 * The executor checks rights on the function that is in the plan.  So a twin may
 * only stand in for a function if the user could call both.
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

#include "aggargs.h"
#include "twins.h"

/* The functions that an aggregate calls, outside a moving window. */
static const AttrNumber component_columns[] = {
	Anum_pg_aggregate_aggtransfn,	 Anum_pg_aggregate_aggfinalfn,
	Anum_pg_aggregate_aggcombinefn,	 Anum_pg_aggregate_aggserialfn,
	Anum_pg_aggregate_aggdeserialfn,
};

/* What a verdict on rights rests on, and so when a plan must be made again. */
typedef struct Grounds
{
	List *functions;
	bool depends_on_role;
} Grounds;

static bool
has_execute(Oid role, Oid function)
{
#if PG_VERSION_NUM >= 160000
	return object_aclcheck(ProcedureRelationId, function, role, ACL_EXECUTE) ==
		   ACLCHECK_OK;
#else
	return pg_proc_aclcheck(function, role, ACL_EXECUTE) == ACLCHECK_OK;
#endif
}

/*
 * Asks for PUBLIC first, because a plan that depends on the role is made again at
 * each change of user, and is no simple expression to PL/pgSQL.
 */
static bool
may_execute(Oid role, Oid function, Grounds *grounds)
{
	grounds->functions = lappend_oid(grounds->functions, function);
	if (has_execute(ACL_ID_PUBLIC, function))
		return true;
	grounds->depends_on_role = true;
	return has_execute(role, function);
}

/* As in the executor, an aggregate's owner needs the rights on its functions. */
static bool
may_call(Oid function, Grounds *grounds)
{
	Oid owner =
		GetSysCacheOid1(PROCOID, Anum_pg_proc_proowner, ObjectIdGetDatum(function));

	Assert(OidIsValid(function));
	for (int i = 0; i < (int) lengthof(component_columns); i++)
	{
		Oid component = bloom_aggregate_component(function, component_columns[i]);

		if (OidIsValid(component) && !may_execute(owner, component, grounds))
			return false;
	}
	return may_execute(GetUserId(), function, grounds);
}

static Oid
find_twin(const char *name, Oid schema, const Oid *types, int ntypes)
{
	Oid twin = GetSysCacheOid3(
		PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(psprintf("%s_fields", name)),
		PointerGetDatum(buildoidvector(types, ntypes)), ObjectIdGetDatum(schema));
	Grounds unused = {0};

	return OidIsValid(twin) && may_call(twin, &unused) ? twin : InvalidOid;
}

Oid
bloom_aggregate_twin(const char *name, Oid schema)
{
	static const Oid types[] = {FLOAT8OID, FLOAT8OID, FLOAT8OID, ANYOID};

	return find_twin(name, schema, types, lengthof(types));
}

Oid
bloom_probe_twin(const char *name, Oid schema, Oid filter_type)
{
	const Oid types[] = {filter_type, ANYOID};

	return find_twin(name, schema, types, lengthof(types));
}

/*
 * Whether rights allow the twin in place of the function that was called.  If so,
 * a change in those rights will invalidate the plan.
 *
 * An expression that is planned outside a query, such as an index's predicate,
 * may be kept and used by any role.  It gets only what PUBLIC may call.
 */
bool
bloom_twin_may_stand_in(PlannerInfo *root, Oid called, Oid twin)
{
	Grounds grounds = {0};
	ListCell *cell;

	if (!may_call(called, &grounds) || !may_call(twin, &grounds))
		return false;
	if (root == NULL || root->parse == NULL)
		return !grounds.depends_on_role;

	root->glob->dependsOnRole |= grounds.depends_on_role;
	foreach(cell, grounds.functions)
		record_plan_function_dependency(root, lfirst_oid(cell));
	return true;
}
