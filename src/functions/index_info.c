/*
 * index_info.c
 *	  bloom_index_info(): the figures of an index.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/xlog.h"
#include "catalog/pg_inherits.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

#include "index/access_method.h"
#include "index/probe.h"

static void
check_readable(Relation index)
{
	const char *name = RelationGetRelationName(index);

	if (RELATION_IS_OTHER_TEMP(index))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot access temporary indexes of other sessions"));
	if (!RelationIsPermanent(index) && RecoveryInProgress())
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot access unlogged index \"%s\" during recovery", name));
	if (!index->rd_index->indisready)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("index \"%s\" is not built", name));
}

/* The figures tell of the table's rows, so the caller must be allowed to read those. */
static void
check_index(Relation index)
{
	Oid table;

	if (!bloom_is_filter_index(index))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a bloom_filter index",
					   RelationGetRelationName(index)));
	table = index->rd_index->indrelid;
	if (pg_class_aclcheck(table, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, get_rel_name(table));
}

/*
 * Keys and bytes are summed over the partitions.  The other figures are their highest.
 */
static void
add_figures(Relation index, BloomIndexFigures *total, int64 *bytes)
{
	BloomIndexFigures own;

	check_readable(index);
	own = bloom_index_measure(index);
	total->keys += own.keys;
	total->target_fpp = Max(total->target_fpp, own.target_fpp);
	total->fpp = Max(total->fpp, own.fpp);
	total->layers = Max(total->layers, own.layers);
	*bytes += (int64) RelationGetNumberOfBlocks(index) * BLCKSZ;
}

PG_FUNCTION_INFO_V1(bloom_index_info);
Datum
bloom_index_info(PG_FUNCTION_ARGS)
{
	Relation index = relation_open(PG_GETARG_OID(0), AccessShareLock);
	BloomIndexFigures total = {0};
	int64 bytes = 0;
	bool nulls[5] = {0};
	TupleDesc columns;
	ListCell *cell;

	check_index(index);
	foreach(cell, find_all_inheritors(RelationGetRelid(index), AccessShareLock, NULL))
	{
		Relation member = relation_open(lfirst_oid(cell), NoLock);

		if (member->rd_rel->relkind == RELKIND_INDEX)
			add_figures(member, &total, &bytes);
		relation_close(member, AccessShareLock);
	}
	if (total.layers == 0)
		total.target_fpp = bloom_index_fpp(index);
	relation_close(index, NoLock);

	(void) get_call_result_type(fcinfo, NULL, &columns);
	PG_RETURN_DATUM(HeapTupleGetDatum(heap_form_tuple(
		BlessTupleDesc(columns),
		(Datum[]){Int64GetDatum(total.keys), Float8GetDatum(total.target_fpp),
				  Float8GetDatum(total.fpp), Int32GetDatum(total.layers),
				  Int64GetDatum(bytes)},
		nulls)));
}
