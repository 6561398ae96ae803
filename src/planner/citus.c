/*
 * citus.c
 *	  What the planner does differently on tables that Citus distributes.
 *
 * On the coordinator such a table is an empty shell.  Its shards are ordinary tables.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/stratnum.h"
#include "access/table.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "planner/citus.h"
#include "planner/field_functions.h"

/* Citus lists its tables in pg_dist_partition, whose first column has their OIDs. */
bool
bloom_is_citus_table(Oid relid)
{
	Oid catalog_id = get_relname_relid("pg_dist_partition", PG_CATALOG_NAMESPACE);
	Relation catalog;
	ScanKeyData key;
	SysScanDesc scan;
	bool found;

	if (!OidIsValid(catalog_id))
		return false;
	catalog = table_open(catalog_id, AccessShareLock);
	ScanKeyInit(&key, 1, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(relid));
	scan = systable_beginscan(catalog, InvalidOid, false, NULL, 1, &key);
	found = systable_getnext(scan) != NULL;
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return found;
}

static bool
find_citus_table(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (IsA(node, RangeTblEntry))
		return ((RangeTblEntry *) node)->rtekind == RTE_RELATION &&
			   bloom_is_citus_table(((RangeTblEntry *) node)->relid);
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, find_citus_table, NULL,
								 QTW_EXAMINE_RTES_BEFORE);
	return expression_tree_walker(node, find_citus_table, NULL);
}

bool
bloom_reads_citus_table(Query *query)
{
	return find_citus_table((Node *) query, NULL);
}

/*
 * For a call of one of our aggregates: finds the aggregate that Citus can divide (see
 * functions/hashed_keys.c), and returns its argument.  Returns NULL if there is none.
 */
Expr *
bloom_hashed_key_call(PlannerInfo *root, const Aggref *call, List *options,
					  List *fields, bool for_repeats, Oid *aggregate)
{
	Oid schema = get_func_namespace(call->aggfnoid);
	Oid hasher = bloom_key_hasher(schema);
	List *arguments = list_make4(linitial(options), lsecond(options),
								 makeBoolConst(for_repeats, false),
								 makeBoolConst(fields != NIL, false));

	*aggregate = bloom_aggregate_of_hashes(get_func_name(call->aggfnoid), schema);
	if (!OidIsValid(hasher) || !OidIsValid(*aggregate) ||
		list_length(arguments) + list_length(fields) > FUNC_MAX_ARGS ||
		!bloom_may_stand_in(root, call->aggfnoid, hasher) ||
		!bloom_may_stand_in(root, call->aggfnoid, *aggregate))
		return NULL;

	arguments = fields
					? list_concat(arguments, fields)
					: lappend(arguments, linitial_node(TargetEntry, call->args)->expr);
	return (Expr *) makeFuncExpr(hasher, BYTEAOID, arguments, InvalidOid,
								 call->inputcollid, COERCE_EXPLICIT_CALL);
}

/*
 * For the outermost query of the statement that loads this library.  Citus has kept a
 * copy of it from before, and works from that unless the query is a simple one.
 */
void
bloom_check_late_for_citus(PlannerInfo *root, bool may_rewrite)
{
	Query *query = root->parse;
	bool has_own_citus_table = false;
	ListCell *cell;

	may_rewrite &= !query->hasSubLinks && query->cteList == NIL;
	foreach(cell, query->rtable)
	{
		RangeTblEntry *entry = lfirst(cell);

		may_rewrite &= entry->rtekind != RTE_SUBQUERY;
		has_own_citus_table |= find_citus_table((Node *) entry, NULL);
	}
	if (has_own_citus_table && !may_rewrite)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg(
				"this bloom aggregate on a distributed table needs the library to be "
				"loaded first"),
			errhint("Run the statement again, start with SELECT bloom_empty(), or add "
					"pg_bloom to session_preload_libraries."));
}
