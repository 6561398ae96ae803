/*
 * statements.c
 *	  Running the table functions' SQL.
 *
 * It is plain SQL, which the planner's rules make fast.  It does not go through SPI,
 * which would quote it in every error that the caller's data or triggers raise.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/plancat.h"
#include "parser/parsetree.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "dedup/statements.h"

static get_relation_info_hook_type next_relation_hook;

/* The tables whose indexes the planner is not to see, while it plans our statement. */
static List *unindexed;

static void
hide_indexes(PlannerInfo *root, Oid relid, bool is_parent, RelOptInfo *rel)
{
	if (next_relation_hook)
		next_relation_hook(root, relid, is_parent, rel);

	/* A subquery of the caller's on the same table has another alias, and may need
	 * them. */
	if (unindexed != NIL && list_member_oid(unindexed, relid) &&
		strcmp(planner_rt_fetch(rel->relid, root)->eref->aliasname, "t") == 0)
		rel->indexlist = NIL;
}

void
bloom_statements_init(void)
{
	next_relation_hook = get_relation_info_hook;
	get_relation_info_hook = hide_indexes;
}

/* The value lasts until the caller's level of settings ends. */
void
bloom_set_for_now(const char *name, const char *value)
{
	(void) set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE,
							 true, 0, false);
}

/* A position in our SQL would be shown in the caller's. */
static void
forget_position(void *unused)
{
	errposition(0);
}

static List *
analyze(const BloomTable *table, RawStmt *statement, const char *sql)
{
	static const Oid parameter_type = BYTEAOID;
	ErrorContextCallback callback = {error_context_stack, forget_position};
	List *queries;

	error_context_stack = &callback;
	queries = pg_analyze_and_rewrite_fixedparams(statement, sql, &parameter_type, 1,
												 table->stores);
	error_context_stack = callback.previous;
	return queries;
}

/* The settings here are for planning alone, and so do not reach the table's triggers.
 */
static List *
plan(List *queries, const char *sql, const BloomRun *options)
{
	List *outer_unindexed = unindexed;
	int level = NewGUCNestLevel();
	List *plans;

	/* These statements spend little of their time in expressions. */
	bloom_set_for_now("jit", "off");

	/* In disk order, fetching a row costs about as much as scanning six. */
	if (options->fetches_by_tid)
		bloom_set_for_now("random_page_cost", "0.1");

	unindexed = options->unindexed;
	PG_TRY();
	{
		plans = pg_plan_queries(
			queries, sql, options->keeps_order ? 0 : CURSOR_OPT_PARALLEL_OK, NULL);
	}
	PG_FINALLY();
	{
		unindexed = outer_unindexed;
	}
	PG_END_TRY();
	AtEOXact_GUC(true, level);
	return plans;
}

static uint64
execute(PlannedStmt *plan, const char *sql, const BloomTable *table,
		const BloomRun *options)
{
	ParamListInfo parameters = makeParamList(1);
	QueryDesc *query;
	uint64 rows;

	parameters->params[0] = (ParamExternData){PointerGetDatum(options->parameter),
											  options->parameter == NULL, 0, BYTEAOID};

	/* A rule may add a NOTIFY. */
	if (plan->utilityStmt)
	{
		ProcessUtility(plan, sql, false, PROCESS_UTILITY_QUERY, parameters,
					   table->stores, None_Receiver, NULL);
		return 0;
	}

	query = CreateQueryDesc(plan, sql, GetActiveSnapshot(), InvalidSnapshot,
							options->receiver ? options->receiver : None_Receiver,
							parameters, table->stores, 0);
	ExecutorStart(query, 0);
	bloom_executor_run(query);
	rows = query->estate->es_processed;
	ExecutorFinish(query);
	ExecutorEnd(query);
	FreeQueryDesc(query);
	return plan->canSetTag ? rows : 0;
}

static void
set_for_running(const BloomTable *table, bool only_reads, const BloomRun *options)
{
	/* As the server does when it checks a new foreign key. */
	if (only_reads && maintenance_work_mem > get_hash_memory_limit() / 1024)
	{
		bloom_set_for_now("work_mem", psprintf("%d", maintenance_work_mem));
		bloom_set_for_now("hash_mem_multiplier", "1");
	}

	/* Two points may differ in their last digit. */
	if (only_reads && table->compares_text)
		bloom_set_for_now("extra_float_digits", "3");

	/* A scan of a large table would start where another scan of it is, or last stopped.
	 */
	if (options->keeps_order)
		bloom_set_for_now("synchronize_seqscans", "off");
}

static void
check_rules(const BloomTable *table, List *queries, const BloomRun *options)
{
	const char *name = RelationGetRelationName(table->relation);
	int writers = 0;
	ListCell *cell;

	if (options->refuses_rules && list_length(queries) > 1)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot load table \"%s\", which has a rule that adds statements",
				   name));

	/* The first of them would move the rows that the next is to fetch. */
	foreach(cell, options->fetches_by_tid ? queries : NIL)
	{
		Query *query = lfirst(cell);

		writers +=
			query->commandType != CMD_INSERT && query->resultRelation > 0 &&
			list_member_oid(table->members,
							rt_fetch(query->resultRelation, query->rtable)->relid);
	}
	if (writers > 1)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg(
				"cannot clean table \"%s\", which has a rule that also changes its rows",
				name));
}

/* Returns how many rows the statement gave or changed. */
uint64
bloom_run(const BloomTable *table, const char *sql, BloomRun options)
{
	RawStmt *statement = linitial(pg_parse_query(sql));
	bool only_reads = IsA(statement->stmt, SelectStmt);
	List *queries = analyze(table, statement, sql);
	bool has_settings = only_reads || options.keeps_order;
	int level = has_settings ? NewGUCNestLevel() : 0;
	uint64 rows = 0;
	ListCell *cell;

	check_rules(table, queries, &options);

	set_for_running(table, only_reads, &options);
	PushCopiedSnapshot(options.keeps_snapshot ? GetActiveSnapshot()
											  : GetTransactionSnapshot());
	foreach(cell, plan(queries, sql, &options))
	{
		if (!options.keeps_snapshot)
		{
			CommandCounterIncrement();
			UpdateActiveSnapshotCommandId();
		}
		rows += execute(lfirst(cell), sql, table, &options);
	}
	PopActiveSnapshot();
	if (!options.keeps_snapshot)
		CommandCounterIncrement();
	if (has_settings)
		AtEOXact_GUC(true, level);
	return rows;
}
