/*
 * insert_new.c
 *	  bloom_insert_new(): inserts the source's rows whose key is new.
 *
 * It is one statement, which reads the source once:
 *
 *	WITH batch AS (SELECT key, rest, row_number() OVER () AS n FROM source)
 *	INSERT INTO target SELECT key, rest FROM (
 *		SELECT DISTINCT ON (key) * FROM (
 *			SELECT * FROM batch b WHERE NOT EXISTS (
 *				SELECT FROM target t WHERE t.key = b.key AND probe)
 *			UNION ALL
 *			SELECT key, NULL, 0 FROM target t WHERE key has a NULL AND probe)
 *		ORDER BY key, n)
 *	WHERE n > 0
 *
 * "=" can use a hash join or an index but never matches a NULL.  So the
 * target's keys that have one go in ahead of the batch, and DISTINCT ON drops
 * their twins.  The probe asks a filter of the batch's keys, where that pays.
 */
#include "postgres.h"

#include "access/relation.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "parser/parse_expr.h"
#include "utils/builtins.h"
#include "utils/typcache.h"

#include "dedup.h"

/* A statement this cheap takes a few milliseconds: planning another would show. */
#define TRIVIAL_COST 2000

typedef struct Load
{
	BloomTable target;
	char *source;
	List *columns; /* the target's columns that the source fills, the key first */
} Load;

static const char *
column_name(const ListCell *cell)
{
	return NameStr(((Form_pg_attribute) lfirst(cell))->attname);
}

static void
match_columns(Load *load, Relation source)
{
	Relation target = load->target.relation;
	Bitmapset *in_key = NULL;
	ListCell *cell;

	foreach(cell, load->target.key)
	{
		Form_pg_attribute column = lfirst(cell);

		if (column->attgenerated)
			ereport(
				ERROR, errcode(ERRCODE_GENERATED_ALWAYS),
				errmsg("key column \"%s\" is a generated column", column_name(cell)),
				errhint("Use the columns that it is computed from."));
		(void) bloom_require_column(source, column_name(cell));
		in_key = bms_add_member(in_key, column->attnum);
	}

	load->columns = list_copy(load->target.key);
	for (int i = 0; i < RelationGetNumberOfAttributes(target); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(target), i);
		const char *name = NameStr(column->attname);

		if (!column->attisdropped && !column->attgenerated &&
			!bms_is_member(column->attnum, in_key) && bloom_find_column(source, name))
			load->columns = lappend(load->columns, bloom_find_column(target, name));
	}
}

/*
 * In the statement, $n is the source's nth key column as the target would store
 * it.  SQL has no way to write that: CAST would cut a string that is too long.
 */
static Node *
key_as_stored(ParseState *pstate, ParamRef *ref)
{
	Form_pg_attribute column =
		list_nth(((Load *) pstate->p_ref_hook_state)->target.key, ref->number - 1);
	ColumnRef *name = makeNode(ColumnRef);
	CollateExpr *collate;
	Node *given;
	Node *stored;

	name->fields = list_make2(makeString("s"), makeString(NameStr(column->attname)));
	name->location = -1;
	given = transformExpr(pstate, (Node *) name, pstate->p_expr_kind);
	stored = coerce_to_target_type(pstate, given, exprType(given), column->atttypid,
								   column->atttypmod, COERCION_ASSIGNMENT,
								   COERCE_IMPLICIT_CAST, -1);
	if (stored == NULL)
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg(
				"column \"%s\" is of type %s in the target but of type %s in the source",
				NameStr(column->attname), format_type_be(column->atttypid),
				format_type_be(exprType(given))),
			errhint("Load through a view that casts the column."));
	if (!OidIsValid(column->attcollation))
		return stored;

	collate = makeNode(CollateExpr);
	collate->arg = (Expr *) stored;
	collate->collOid = column->attcollation;
	collate->location = -1;
	return (Node *) collate;
}

static void
setup_parser(ParseState *pstate, void *load)
{
	pstate->p_paramref_hook = key_as_stored;
	pstate->p_ref_hook_state = load;
}

/* The batch's columns are named c1, c2 ... so that none can clash with n. */
static char *
batch_columns(int count)
{
	StringInfoData list;

	initStringInfo(&list);
	for (int i = 1; i <= count; i++)
		appendStringInfo(&list, "%sc%d", i > 1 ? ", " : "", i);
	return list.data;
}

static char *
batch_sql(const Load *load)
{
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	appendStringInfo(&sql, "WITH batch (%s, n) AS (SELECT ",
					 batch_columns(list_length(load->columns)));
	foreach(cell, load->columns)
	{
		if (foreach_current_index(cell) < list_length(load->target.key))
			appendStringInfo(&sql, "$%d, ", foreach_current_index(cell) + 1);
		else
			appendStringInfo(&sql, "s.%s, ", quote_identifier(column_name(cell)));
	}
	appendStringInfo(&sql, "pg_catalog.row_number() OVER () FROM %s s)", load->source);
	return sql.data;
}

static char *
unmatched_sql(const Load *load, const char *probe)
{
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	appendStringInfo(
		&sql, "SELECT * FROM batch b WHERE NOT EXISTS (SELECT FROM %s t WHERE %s",
		load->target.name, probe);
	foreach(cell, load->target.key)
	{
		Oid type = ((Form_pg_attribute) lfirst(cell))->atttypid;

		appendStringInfoString(&sql, " AND ");
		generate_operator_clause(
			&sql, psprintf("t.%s", quote_identifier(column_name(cell))), type,
			lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr,
			psprintf("b.c%d", foreach_current_index(cell) + 1), type);
	}
	appendStringInfoChar(&sql, ')');
	return sql.data;
}

/* The branch for the target's keys with a NULL.  It runs only if the batch has one. */
static char *
null_keys_sql(const Load *load, const char *probe)
{
	/* Plain IS NULL would also take a row of NULLs. */
	static const char is_null[] = "IS NOT DISTINCT FROM NULL";
	StringInfoData in_target;
	StringInfoData in_batch;
	StringInfoData rest;
	ListCell *cell;

	initStringInfo(&in_target);
	initStringInfo(&in_batch);
	initStringInfo(&rest);
	foreach(cell, load->columns)
	{
		if (foreach_current_index(cell) >= list_length(load->target.key))
			appendStringInfoString(&rest, ", NULL");
		else if (!((Form_pg_attribute) lfirst(cell))->attnotnull ||
				 load->target.relation->rd_rel->relhassubclass)
		{
			appendStringInfo(&in_target, " OR t.%s %s",
							 quote_identifier(column_name(cell)), is_null);
			appendStringInfo(&in_batch, " OR c%d %s", foreach_current_index(cell) + 1,
							 is_null);
		}
	}
	if (in_target.len == 0)
		return "";
	return psprintf(" UNION ALL SELECT %s%s, 0 FROM %s t WHERE (false%s) AND %s"
					" AND EXISTS (SELECT FROM batch WHERE false%s)",
					bloom_column_list("t.", load->target.key), rest.data,
					load->target.name, in_target.data, probe, in_batch.data);
}

static char *
insert_sql(const Load *load, const char *probe)
{
	char *key = batch_columns(list_length(load->target.key));

	return psprintf("%s INSERT INTO %s (%s) SELECT %s FROM ("
					"SELECT DISTINCT ON (%s) * FROM (%s%s) candidates ORDER BY %s, n"
					") firsts WHERE n OPERATOR(pg_catalog.>) 0",
					batch_sql(load), load->target.name,
					bloom_column_list("", load->columns),
					batch_columns(list_length(load->columns)), key,
					unmatched_sql(load, probe), null_keys_sql(load, probe), key);
}

/* Serial, as the INSERT will be. */
static BloomStatement
estimate(Load *load, const char *sql)
{
	static const BloomPlannerSetting serial = {"max_parallel_workers_per_gather", "0"};

	return bloom_plan(sql, setup_parser, load, &serial);
}

/*
 * A filter makes the join cost about as much as a bare scan of the target.  That
 * is no gain over an index that beats the scan, or for a batch nearly as large.
 */
static bool
filter_pays(Load *load)
{
	BloomStatement target =
		estimate(load, psprintf("SELECT FROM %s", load->target.name));
	BloomStatement batch = estimate(load, psprintf("%s TABLE batch", batch_sql(load)));
	BloomStatement join =
		estimate(load, psprintf("%s %s", batch_sql(load), unmatched_sql(load, "true")));

	return 2 * batch.rows < target.rows && join.cost - batch.cost > target.cost;
}

PG_FUNCTION_INFO_V1(bloom_insert_new);
Datum
bloom_insert_new(PG_FUNCTION_ARGS)
{
	/* If the batch is larger than the planner thinks, a loop would never end. */
	static const BloomPlannerSetting no_loop = {"enable_nestloop", "off"};
	BloomStatement insert;
	Relation source;
	uint64 inserted;
	Load load;

	SPI_connect();
	bloom_table_open(&load.target, fcinfo, 2);
	bloom_require_argument(fcinfo, 1, "the source");
	source = bloom_open_relation(PG_GETARG_OID(1));
	load.source = bloom_relation_name(source);
	match_columns(&load, source);
	relation_close(source, NoLock);
	bloom_table_exclude_writers(&load.target, ACL_INSERT);

	insert = bloom_plan(insert_sql(&load, "true"), setup_parser, &load, NULL);
	if (insert.cost > TRIVIAL_COST && filter_pays(&load))
	{
		char *probe =
			bloom_probe_sql(&load.target, "bloom_agg",
							batch_columns(list_length(load.target.key)), "batch");

		insert = bloom_plan(insert_sql(&load, probe), setup_parser, &load, &no_loop);
	}
	inserted = bloom_run(insert, None_Receiver);

	relation_close(load.target.relation, NoLock);
	SPI_finish();
	PG_RETURN_INT64((int64) inserted);
}
