/*
 * twins.c
 *	  The functions that take a row key as its fields.
 *
 * They are found by their exact signature.  A lookup by name would prefer any
 * overload that someone adds to the schema.
 */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

#include "twins.h"

static Oid
find_twin(const char *name, Oid schema, const Oid *types, int ntypes)
{
	return GetSysCacheOid3(
		PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(psprintf("%s_fields", name)),
		PointerGetDatum(buildoidvector(types, ntypes)), ObjectIdGetDatum(schema));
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
