/*
 * statements.c
 *	  Planning and running the table functions' SQL.
 *
 * A qualified name does not pin down a function: an overload in the same schema
 * would run with the caller's rights.  So the SQL has parameters where our own
 * calls go, and a parser hook fills them in by OID.
 */
#include "postgres.h"

#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "executor/tstoreReceiver.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_agg.h"
#include "parser/parse_coerce.h"
#include "parser/parse_expr.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "dedup/dedup.h"
#include "filter/filter.h"
#include "planner/field_functions.h"

/*
 * A condition that the key of the table, aliased t, may be in a filter built by
 * the aggregate.  The filter stays within maintenance_work_mem: with too many
 * keys for that it lets more rows pass, and in the end all.
 */
const char *
bloom_probe_sql(BloomTable *table, const char *aggregate, const char *filter_key,
				const char *filter_from)
{
	if (!table->can_filter)
		return "true";

	/* A caller who may not execute the two functions does without a filter. */
	table->build.function =
		bloom_aggregate_by_fields(aggregate, table->extension_schema);
	if (!OidIsValid(table->build.function))
		return "true";
	table->probe.function =
		bloom_probe_by_fields("bloom_contains", table->extension_schema,
							  get_func_rettype(table->build.function));
	if (!OidIsValid(table->probe.function))
		return "true";

	table->build.arguments = psprintf(
		"%g::pg_catalog.float8, NULL::pg_catalog.float8, %lld::pg_catalog.float8, %s",
		BLOOM_DUPLICATES_FPP, maintenance_work_mem * 1024LL, filter_key);
	table->probe.arguments = psprintf("(SELECT $2 FROM %s), %s", filter_from,
									  bloom_column_list("t.", table->key));
	return "$1 IS NOT FALSE";
}

static List *
parse_arguments(ParseState *pstate, const char *sql)
{
	RawStmt *parsed =
		linitial(raw_parser(psprintf("SELECT %s", sql), RAW_PARSE_DEFAULT));
	List *arguments = NIL;
	ListCell *cell;

	foreach(cell, castNode(SelectStmt, parsed->stmt)->targetList)
		arguments =
			lappend(arguments, transformExpr(pstate, lfirst_node(ResTarget, cell)->val,
											 pstate->p_expr_kind));
	return arguments;
}

/*
 * The source's column as the target would store it.  SQL has no way to write
 * that: CAST would cut a string that is too long.
 */
static Node *
key_as_stored(ParseState *pstate, Form_pg_attribute source, Form_pg_attribute column)
{
	ColumnRef *name = makeNode(ColumnRef);
	CollateExpr *collate;
	Node *given;
	Node *stored;

	name->fields = list_make2(makeString("s"), makeString(NameStr(source->attname)));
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

/* $1 is the probe, $2 the aggregate inside it, and the rest are the source's key. */
static Node *
fill_parameter(ParseState *pstate, ParamRef *ref)
{
	BloomTable *table = pstate->p_ref_hook_state;
	int key_index = ref->number - BLOOM_FIRST_KEY_PARAMETER;
	Aggref *build;

	if (key_index >= 0)
		return key_as_stored(pstate, list_nth(table->source_key, key_index),
							 list_nth(table->key, key_index));

	Assert(OidIsValid(table->probe.function) && OidIsValid(table->build.function));
	if (ref->number == 1)
		return (Node *) makeFuncExpr(table->probe.function, BOOLOID,
									 parse_arguments(pstate, table->probe.arguments),
									 InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);

	build = makeNode(Aggref);
	build->aggfnoid = table->build.function;
	build->aggtype = get_func_rettype(build->aggfnoid);
	build->aggkind = AGGKIND_NORMAL;
	build->aggno = build->aggtransno = build->location = -1;
	transformAggregateCall(pstate, build,
						   parse_arguments(pstate, table->build.arguments), NIL, false);
	return (Node *) build;
}

static void
setup_parser(ParseState *pstate, void *table)
{
	pstate->p_paramref_hook = fill_parameter;
	pstate->p_ref_hook_state = table;
}

static void
set_for_planning(const char *name, const char *value)
{
	(void) set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE,
							 true, 0, false);
}

/* Plans now, so that the settings do not reach the table's triggers. */
BloomStatement
bloom_plan(const char *sql, BloomTable *table, const BloomPlannerSetting *setting)
{
	int level = NewGUCNestLevel();
	BloomStatement statement;
	CachedPlan *cached;

	/* The cost counts branches that will not run, and compiling would not pay. */
	set_for_planning("jit", "off");
	if (setting)
		set_for_planning(setting->name, setting->value);

	statement = (BloomStatement){
		SPI_prepare_params(sql, setup_parser, table, CURSOR_OPT_PARALLEL_OK)};
	if (statement.plan == NULL)
		elog(ERROR, "SPI_prepare_params failed: %s",
			 SPI_result_code_string(SPI_result));
	cached = SPI_plan_get_cached_plan(statement.plan);

	/* A rule may have replaced the statement with nothing. */
	if (cached->stmt_list != NIL &&
		linitial_node(PlannedStmt, cached->stmt_list)->planTree)
	{
		Plan *top = linitial_node(PlannedStmt, cached->stmt_list)->planTree;

		statement.cost = top->total_cost;
		statement.rows = top->plan_rows;
	}
	ReleaseCachedPlan(cached, NULL);

	AtEOXact_GUC(true, level);
	return statement;
}

/* Runs with a new snapshot, and returns the number of rows changed. */
uint64
bloom_run(BloomStatement statement, DestReceiver *dest)
{
	SPIExecuteOptions options = {.dest = dest};
	int status = SPI_execute_plan_extended(statement.plan, &options);

	if (status < 0)
		elog(ERROR, "SPI_execute_plan_extended failed: %s",
			 SPI_result_code_string(status));
	return SPI_processed;
}

/*
 * Runs a query with these columns, and keeps its rows.  Later statements can read
 * them as a table of that name.
 */
Tuplestorestate *
bloom_run_into(BloomStatement statement, const char *name, TupleDesc columns)
{
	EphemeralNamedRelation table = palloc0(sizeof(EphemeralNamedRelationData));
	Tuplestorestate *rows = tuplestore_begin_heap(false, false, work_mem);
	DestReceiver *dest = CreateDestReceiver(DestTuplestore);
	int status;

	SetTuplestoreDestReceiverParams(dest, rows, CurrentMemoryContext, false, NULL,
									NULL);
	(void) bloom_run(statement, dest);

	table->md.name = pstrdup(name);
	table->md.enrtype = ENR_NAMED_TUPLESTORE;
	table->md.enrtuples = (double) tuplestore_tuple_count(rows);
	table->md.tupdesc = columns;
	table->reldata = rows;
	status = SPI_register_relation(table);
	if (status < 0)
		elog(ERROR, "SPI_register_relation failed: %s", SPI_result_code_string(status));
	return rows;
}
