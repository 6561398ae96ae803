/*
 * planner_hooks.c
 *	  Where the planner calls us.
 *
 * Our own stage comes first, and rewrites the query.  The other hooks then add
 * paths to the server's, or change them.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "optimizer/clauses.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"

#include "planner/build_paths.h"
#include "planner/citus.h"
#include "planner/computed_filters.h"
#include "planner/files_paths.h"
#include "planner/key_casts.h"
#include "planner/large_constants.h"
#include "planner/node_paths.h"
#include "planner/planner_hooks.h"
#include "planner/planning.h"
#include "planner/row_keys.h"
#include "planner/rules.h"
#include "planner/scan_paths.h"

int bloom_accelerate = BLOOM_ACCELERATE_ON;
bool bloom_enable_scan;
BloomPlanning *bloom_planning;

static planner_hook_type next_planner_hook;
static set_rel_pathlist_hook_type next_pathlist_hook;
static set_join_pathlist_hook_type next_join_hook;
static create_upper_paths_hook_type next_upper_hook;

static bool stage_has_run;

/* The arguments of the planner, apart from the query. */
typedef struct Call
{
	const char *text;
	int options;
	ParamListInfo parameters;
} Call;

static PlannedStmt *
run_planner(Query *query, const Call *call, BloomPlanning *planning)
{
	PlannedStmt *plan;

	bloom_planning = planning;
	plan = (next_planner_hook ? next_planner_hook : standard_planner)(
		query, call->text, call->options, call->parameters);
	bloom_finish_node_plans(planning->passing_plans);
	return plan;
}

/* Such a table may give other rows when it is read again. */
static bool
reads_foreign_table(const PlannedStmt *plan)
{
	ListCell *cell;

	foreach(cell, plan->rtable)
	{
		if (lfirst_node(RangeTblEntry, cell)->relkind == RELKIND_FOREIGN_TABLE)
			return true;
	}
	return false;
}

/* Plans the statement as it is, and again without NOT IN if that may pay. */
static PlannedStmt *
plan_both_ways(Query *query, const Call *call, BloomPlanning *plannings)
{
	Query *joined = NULL;
	PlannedStmt *plain;
	PlannedStmt *other;

	/* A cursor can go back in a scan, and update its current row, but not in a join. */
	plannings[0].is_cursor = call->options & (CURSOR_OPT_FAST_PLAN | CURSOR_OPT_SCROLL);
	if (bloom_accelerate != BLOOM_ACCELERATE_OFF && !plannings[0].is_cursor &&
		bloom_has_not_in(query))
		joined = copyObject(query);
	plain = run_planner(query, call, &plannings[0]);
	if (joined == NULL ||
		(plain->planTree->total_cost < BLOOM_MIN_COST && !bloom_always()) ||
		reads_foreign_table(plain) || bloom_reads_citus_table(joined) ||
		!bloom_rule_not_in(joined))
		return plain;

	/* A NOT IN that stays for the sake of NULLs costs as much as ever, on paper. */
	plannings[1].is_without_not_in = true;
	other = run_planner(joined, call, &plannings[1]);
	return bloom_always() || plannings[1].filters > plannings[0].filters ||
				   other->planTree->total_cost < 1.01 * plain->planTree->total_cost
			   ? other
			   : plain;
}

static PlannedStmt *
plan_query(Query *query, const char *text, int options, ParamListInfo parameters)
{
	/* The rewrites note in these what the plan depends on. */
	PlannerGlobal glob = {.type = T_PlannerGlobal};
	PlannerInfo root = {.type = T_PlannerInfo, .parse = query, .glob = &glob};
	BloomPlanning *outer_planning = bloom_planning;
	BloomPlanning plannings[2] = {0};
	PlannedStmt *plan;

	stage_has_run = true;
	bloom_rewrite_aggregates(&root, (Node *) query);

	PG_TRY();
	{
		plan = plan_both_ways(query, &(Call){text, options, parameters}, plannings);
	}
	PG_FINALLY();
	{
		bloom_planning = outer_planning;
	}
	PG_END_TRY();
	plan->invalItems = list_concat(plan->invalItems, glob.invalItems);
	return plan;
}

/* Each sort key holds a copy of its expression, which must still match. */
static bool
sorts_by_aggregate(PlannerInfo *root)
{
	ListCell *class;
	ListCell *member;

	foreach(class, root->eq_classes)
	{
		foreach(member, lfirst_node(EquivalenceClass, class)->ec_members)
		{
			if (contain_agg_clause(
					(Node *) lfirst_node(EquivalenceMember, member)->em_expr))
				return true;
		}
	}
	return false;
}

/*
 * The statement that loads this library has already passed our stage.  Its
 * aggregates can still be rewritten if the planner has made no copies of them,
 * which it does for any clause that can refer to one.
 */
void
bloom_catch_up_with_planner(PlannerInfo *root)
{
	Query *query = root->parse;
	bool may_rewrite;

	if (stage_has_run || !query->hasAggs)
		return;
	may_rewrite = !query->hasWindowFuncs && !query->hasTargetSRFs &&
				  !query->havingQual && !sorts_by_aggregate(root);
	if (root->parent_root == NULL)
		bloom_check_late_for_citus(root, may_rewrite);
	if (may_rewrite)
		bloom_rewrite_aggregates(root, (Node *) root->processed_tlist);
}

static void
plan_relation(PlannerInfo *root, RelOptInfo *rel, Index rti, RangeTblEntry *rte)
{
	if (next_pathlist_hook)
		next_pathlist_hook(root, rel, rti, rte);
	if (rel->fdwroutine)
		bloom_show_casts_in_table(rel);
	if (rel->rtekind != RTE_RELATION)
		bloom_mind_computed_filters(root, rel);
	if (bloom_enable_scan)
		bloom_offer_scan(root, rel);
}

static void
plan_join(PlannerInfo *root, RelOptInfo *join, RelOptInfo *outer, RelOptInfo *inner,
		  JoinType type, JoinPathExtraData *extra)
{
	if (next_join_hook)
		next_join_hook(root, join, outer, inner, type, extra);
	bloom_hold_inner_filters(root, join, inner);
	if (bloom_enable_scan && type == JOIN_INNER)
		bloom_offer_inner_scan(root, join, outer, inner, extra->restrictlist);
}

static void
plan_upper(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
		   RelOptInfo *output, void *extra)
{
	if (stage == UPPERREL_FINAL && root->glob->parallelModeOK)
		bloom_hoist_large_filters(root);

	/* Before TimescaleDB hides an INSERT's input behind a node of its own. */
	if (stage == UPPERREL_FINAL && bloom_accelerate != BLOOM_ACCELERATE_OFF)
		bloom_apply_rules(root, output);
	if (next_upper_hook)
		next_upper_hook(root, stage, input, output, extra);

	if (stage == UPPERREL_GROUP_AGG && root->parse->hasAggs)
	{
		List *having = (List *) ((GroupPathExtraData *) extra)->havingQual;

		if (bloom_enable_scan)
			bloom_offer_build(root, input, output, having);
		bloom_add_files_nodes(output, having);
	}
}

void
bloom_planner_init(void)
{
	next_planner_hook = planner_hook;
	planner_hook = plan_query;
	next_pathlist_hook = set_rel_pathlist_hook;
	set_rel_pathlist_hook = plan_relation;
	next_join_hook = set_join_pathlist_hook;
	set_join_pathlist_hook = plan_join;
	next_upper_hook = create_upper_paths_hook;
	create_upper_paths_hook = plan_upper;
}
