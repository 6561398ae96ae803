/*
 * compat.h
 *	  The differences between the server's major versions.
 *
 * Where a later version has a name for something, older ones get that name.
 */
#ifndef BLOOM_COMPAT_H
#define BLOOM_COMPAT_H

#include "access/tupdesc.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_proc.h"
#include "commands/explain.h"
#include "nodes/pathnodes.h"
#include "nodes/supportnodes.h"
#include "utils/acl.h"
#include "utils/syscache.h"

#if PG_VERSION_NUM >= 160000
#include "varatt.h"

#define BLOOM_TUPLES_RETURNED(stats) ((stats)->counts.tuples_returned)

static inline AclResult
bloom_function_aclcheck(Oid function, Oid role)
{
	return object_aclcheck(ProcedureRelationId, function, role, ACL_EXECUTE);
}

static inline void
bloom_forget_presorting(Aggref *call)
{
	call->aggpresorted = false;
}

static inline Datum
bloom_collation_rules(HeapTuple collation, bool *isnull)
{
	return SysCacheGetAttr(COLLOID, collation, Anum_pg_collation_collicurules, isnull);
}
#else
/* Every input error is a hard one. */
#define errsave(context, ...) ereport(ERROR, __VA_ARGS__)

#define BLOOM_TUPLES_RETURNED(stats) ((stats)->t_counts.t_tuples_returned)

static inline AclResult
bloom_function_aclcheck(Oid function, Oid role)
{
	return pg_proc_aclcheck(function, role, ACL_EXECUTE);
}

/* No path has this type. */
#define JOIN_RIGHT_ANTI JOIN_UNIQUE_OUTER

static inline void
bloom_forget_presorting(Aggref *call)
{
}

static inline Datum
bloom_collation_rules(HeapTuple collation, bool *isnull)
{
	*isnull = true;
	return (Datum) 0;
}
#endif

#if PG_VERSION_NUM < 170000
#define ACL_MAINTAIN ACL_NO_RIGHTS
#define Anum_pg_collation_colllocale Anum_pg_collation_colliculocale
#define Anum_pg_database_datlocale Anum_pg_database_daticulocale
#define BLOOM_RUN_CONDITION(window) ((window)->winclause->runCondition)
#define BLOOM_IS_RUN_CONDITION(node) false
#else
#define BLOOM_RUN_CONDITION(window) ((window)->runCondition)
#define BLOOM_IS_RUN_CONDITION(node) IsA(node, WindowFuncRunCondition)
#endif

#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"

#define BLOOM_MODULE_MAGIC \
	PG_MODULE_MAGIC_EXT(.name = "pg_bloom", .version = BLOOM_VERSION)

#define BLOOM_RUN_PARAMETERS QueryDesc *query, ScanDirection direction, uint64 count
#define BLOOM_RUN_ARGUMENTS query, direction, count
#define bloom_executor_run(query) ExecutorRun(query, ForwardScanDirection, 0)

#define bloom_index_beginscan(table, index, snapshot, nkeys) \
	index_beginscan(table, index, snapshot, NULL, nkeys, 0)

typedef CompareType BloomOrderingKind;

#define BLOOM_HAS_PERIOD(constraint) ((constraint)->conperiod)
#define BLOOM_OUTER_PRESORTED_KEYS(merge) ((merge)->outer_presorted_keys)
#define BLOOM_SETOP_CLAUSES(path) ((path)->groupList)
#define BLOOM_SETOP_INPUTS offsetof(SetOpPath, leftpath), offsetof(SetOpPath, rightpath)

/* A NOT NULL constraint may be NOT VALID. */
static inline bool
bloom_column_is_not_null(TupleDesc columns, AttrNumber number)
{
	return TupleDescCompactAttr(columns, number - 1)->attnullability ==
		   ATTNULLABLE_VALID;
}

/* Answers a support request: a PL/pgSQL variable that comes first may be changed. */
static inline Node *
bloom_modify_first_argument(Node *node)
{
	SupportRequestModifyInPlace *request = (SupportRequestModifyInPlace *) node;
	Param *first;

	if (!IsA(node, SupportRequestModifyInPlace))
		return NULL;
	first = linitial(request->args);
	return IsA(first, Param) && first->paramkind == PARAM_EXTERN &&
				   first->paramid == request->paramid
			   ? (Node *) first
			   : NULL;
}
#else
#define BLOOM_MODULE_MAGIC PG_MODULE_MAGIC

#define bloom_index_beginscan(table, index, snapshot, nkeys) \
	index_beginscan(table, index, snapshot, nkeys, 0)

typedef int16 BloomOrderingKind;

#define BLOOM_HAS_PERIOD(constraint) false
#define BLOOM_OUTER_PRESORTED_KEYS(merge) 0

/* The one input is an Append of the two sides, and may be sorted. */
#define BLOOM_SETOP_CLAUSES(path) ((path)->distinctList)
#define BLOOM_SETOP_INPUTS offsetof(SetOpPath, subpath)

/* No path has this type. */
#define JOIN_RIGHT_SEMI JOIN_UNIQUE_INNER

#define F_HASHBYTEA F_HASHVARLENA
#define F_HASHDATE F_HASHINT4
#define F_TIMESTAMPTZ_HASH F_TIMESTAMP_HASH

#define BLOOM_RUN_PARAMETERS \
	QueryDesc *query, ScanDirection direction, uint64 count, bool execute_once
#define BLOOM_RUN_ARGUMENTS query, direction, count, execute_once
#define bloom_executor_run(query) ExecutorRun(query, ForwardScanDirection, 0, true)

static inline bool
bloom_column_is_not_null(TupleDesc columns, AttrNumber number)
{
	return TupleDescAttr(columns, number - 1)->attnotnull;
}

static inline Node *
bloom_modify_first_argument(Node *node)
{
	return NULL;
}
#endif

#endif
