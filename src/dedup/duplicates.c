/*
 * duplicates.c
 *	  bloom_duplicates(): the rows that a cleanup would delete, and those that it keeps.
 */
#include "postgres.h"

#include "access/relation.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "dedup/surplus.h"

enum
{
	ARG_ROW,
	ARG_KEY_COLUMNS,
	ARG_KEY_SQL,
	ARG_ORDER_BY,
	ARG_ONLY_WHERE,
	ARG_NULLS_DISTINCT,
};

/* The table is given by its type, so that the result can have that type. */
static Oid
table_of_type(Oid type)
{
	Oid relid = get_typ_typrelid(type);

	if (!OidIsValid(relid))
		ereport(
			ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("type %s is not that of a table's rows", format_type_be(type)),
			errhint("Name the table in this way: bloom_duplicates(NULL::customers)."));
	bloom_require_local_table(relid);
	return relid;
}

PG_FUNCTION_INFO_V1(bloom_duplicates);
Datum
bloom_duplicates(PG_FUNCTION_ARGS)
{
	Oid relid = table_of_type(get_fn_expr_argtype(fcinfo->flinfo, ARG_ROW));
	BloomKeyArguments key =
		bloom_key_arguments(fcinfo, ARG_KEY_COLUMNS, ARG_KEY_SQL, ARG_NULLS_DISTINCT);
	BloomCleanup cleanup = {bloom_table_open(relid, NIL)};

	bloom_describe_cleanup(&cleanup, &key, bloom_text_argument(fcinfo, ARG_ORDER_BY),
						   bloom_text_argument(fcinfo, ARG_ONLY_WHERE));
	InitMaterializedSRF(fcinfo, 0);
	bloom_list_surplus(&cleanup, ((ReturnSetInfo *) fcinfo->resultinfo)->setResult);
	relation_close(cleanup.table.relation, NoLock);
	return (Datum) 0;
}
