/*
 * statement_filters.c
 *	  The parts of a plan that build a statement's filter, or choose by it.
 *
 * A filter comes from an InitPlan that reads its keys on its own,
 *
 * 	BloomFilter -> [Gather ->] BloomBuild -> the tables
 *
 * or from a BloomTap in the plan that reads them anyway.
 */
#include "postgres.h"

#include <limits.h>
#include <math.h>

#include "catalog/pg_type.h"
#include "jit/jit.h"
#include "nodes/makefuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/paramassign.h"
#include "optimizer/pathnode.h"
#include "optimizer/planmain.h"
#include "optimizer/subselect.h"
#include "optimizer/tlist.h"

#include "executor/build_node.h"
#include "executor/choice_node.h"
#include "executor/filter_node.h"
#include "executor/search_node.h"
#include "executor/tap_node.h"
#include "key/comparison.h"
#include "planner/custom_path.h"
#include "planner/feed_plans.h"
#include "planner/harmless.h"
#include "planner/node_paths.h"
#include "planner/path_tree.h"
#include "planner/planning.h"
#include "planner/rereading.h"
#include "planner/scan_paths.h"
#include "planner/statement_filters.h"

/* Each InitPlan copies its query's list of tables, which may have all partitions. */
#define MAX_FILTERS 32

/* What building a filter costs, as a share of a Seq Scan of its keys. */
#define BUILD_COST_SHARE 0.3

#define MAX_COST_PER_KEY (20 * cpu_tuple_cost)

/* The share of a table's rows that are expected to have a repeated key. */
#define REPEATS_SHARE 0.03

bool
bloom_may_add_filter(const BloomSite *site)
{
	return site->host != NULL && bloom_planning->filters < MAX_FILTERS;
}

/*
 * A request to prune by a filter that is yet to be added.  For a tap, clear its host.
 */
BloomPruneRequest
bloom_request_filter(const BloomSite *site, BloomKeep keeps, double share)
{
	return (BloomPruneRequest){
		.param = generate_new_exec_param(site->root, BYTEAOID, -1, InvalidOid),
		.host = site->host,
		.keeps = keeps,
		.share = share,
	};
}

static int
as_setting(double keys)
{
	return (int) Min(keys, INT_MAX);
}

static Plan *
create_build_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist,
				  List *clauses, List *inputs)
{
	CustomScan *plan = bloom_plan_above(inputs, tlist, &bloom_build_methods);
	List *fields = get_tlist_exprs(plan->custom_scan_tlist, true);
	List *options = list_make3(makeConst(FLOAT8OID, -1, InvalidOid, sizeof(float8),
										 Float8GetDatum(BLOOM_STATEMENT_FPP), false,
										 FLOAT8PASSBYVAL),
							   makeNullConst(FLOAT8OID, -1, InvalidOid),
							   makeConst(FLOAT8OID, -1, InvalidOid, sizeof(float8),
										 Float8GetDatum(bloom_statement_filter_bytes()),
										 false, FLOAT8PASSBYVAL));

	plan->custom_private = path->custom_private;
	plan->custom_exprs = list_concat_copy(fields, options);
	if (bloom_enable_scan)
		outerPlan(plan) =
			bloom_with_feeds(root, outerPlan(plan), fields, bloom_is_heap);
	bloom_finish_later(plan);
	return &plan->scan.plan;
}

/* For the top of an InitPlan.  Its scan slot is that of its own one row. */
static Plan *
create_result_plan(CustomPath *path, List *tlist, List *inputs,
				   const CustomScanMethods *methods)
{
	CustomScan *plan = bloom_plan_above(inputs, tlist, methods);

	plan->custom_private = path->custom_private;
	plan->custom_scan_tlist = copyObject(tlist);
	return &plan->scan.plan;
}

static Plan *
create_filter_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist,
				   List *clauses, List *inputs)
{
	return create_result_plan(path, tlist, inputs, &bloom_filter_methods);
}

static Plan *
create_search_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist,
				   List *clauses, List *inputs)
{
	return create_result_plan(path, tlist, inputs, &bloom_search_methods);
}

static const CustomPathMethods search_methods = {
	.CustomName = BLOOM_SEARCH_NAME,
	.PlanCustomPath = create_search_plan,
};

static const CustomPathMethods build_methods = {
	.CustomName = BLOOM_BUILD_NAME,
	.PlanCustomPath = create_build_plan,
};

static const CustomPathMethods filter_methods = {
	.CustomName = BLOOM_FILTER_NAME,
	.PlanCustomPath = create_filter_plan,
};

/*
 * Makes an InitPlan of a path that returns one value.  It gets a copy of the query that
 * the path belongs to, since finishing a plan changes its query.
 */
void
bloom_add_init_plan(PlannerInfo *host, PlannerInfo *root, Path *path, Param *result)
{
	PlannerInfo *copy = makeNode(PlannerInfo);
	Plan *plan;

	*copy = *root;
	copy->append_rel_list = copyObject(root->append_rel_list);
	copy->rowMarks = copy->init_plans = copy->plan_params = copy->minmax_aggs = NIL;
	copy->hasAlternativeSubPlans = false;
	copy->processed_tlist = make_tlist_from_pathtarget(path->pathtarget);
	plan = create_plan(copy, path);

	copy->parent_root = host;
	SS_identify_outer_params(copy);
	SS_make_initplan_from_plan(host, copy, plan, result);
}

static void
add_output(Path *path, Oid type)
{
	add_column_to_pathtarget(path->pathtarget,
							 (Expr *) makeNullConst(type, -1, InvalidOid), 0);
}

/*
 * Adds an InitPlan in which one of our nodes gives the parameter its value.  A filter
 * has the count of its keys in a second column.
 */
static void
add_result(PlannerInfo *host, PlannerInfo *root, CustomPath *top, Param *result)
{
	top->path.parent = fetch_upper_rel(root, UPPERREL_FINAL, NULL);
	top->path.pathtarget = create_empty_pathtarget();
	add_output(&top->path, result->paramtype);
	if (top->methods == &filter_methods)
		add_output(&top->path, INT8OID);
	top->path.pathkeys = NIL;
	top->path.rows = 1;
	top->path.parallel_safe = false;
	bloom_add_init_plan(host, root, &top->path, result);
}

static Path *
build_path(const BloomSource *source, List *settings)
{
	PlannerInfo *root = source->keyed.site.root;
	int workers = bloom_workers_for(root, source->reading);
	Path *partial = workers > 0 ? bloom_reread(root, source->keyed.path,
											   source->reading->pathtarget, workers)
								: NULL;
	CustomPath *build =
		bloom_path_above(partial ? partial : source->reading, &build_methods);

	bloom_share_subqueries(linitial(build->custom_paths));
	build->custom_private = settings;
	build->path.parent = fetch_upper_rel(root, UPPERREL_FINAL, NULL);
	build->path.pathtarget = create_empty_pathtarget();
	build->path.pathkeys = NIL;
	build->path.rows = 0;
	build->path.parallel_aware = partial != NULL;
	build->path.startup_cost = build->path.total_cost *= BUILD_COST_SHARE;
	return partial ? bloom_gather(root, &build->path) : &build->path;
}

static void
add_filter(const BloomPruneRequest *request, const BloomSource *source,
		   BloomFilterLimits limits, bool for_repeats)
{
	const BloomKeyed *keyed = &source->keyed;
	bool may_give_up = !bloom_always();
	List *build_settings =
		list_make5_int(list_length(keyed->fields), BLOOM_KEY_FIELDS, 3, for_repeats,
					   may_give_up ? as_setting(limits.max_keys) : 0);
	CustomPath *filter = bloom_path_above(
		build_path(source, list_make2(build_settings,
									  bloom_comparison(keyed->hashers,
													   request->nulls_are_equal))),
		&filter_methods);

	filter->custom_private =
		list_make3_int(may_give_up ? as_setting(limits.min_keys) : 0,
					   may_give_up && for_repeats, limits.delays_client);
	add_result(request->host, keyed->site.root, filter, request->param);
	bloom_planning->filters++;
}

/* Adds the InitPlan of the request, for a filter of all the source's keys. */
void
bloom_add_filter(const BloomPruneRequest *request, const BloomSource *source,
				 BloomFilterLimits limits)
{
	add_filter(request, source, limits, false);
}

/*
 * Whether the source has many rows, and reading them is cheap beside grouping them.  It
 * is not if the key or a condition is costly, or if most rows fail a condition.
 */
static bool
first_pass_pays(const BloomSource *source)
{
	const Path *reading = source->reading;
	QualCost key;

	cost_qual_eval(&key, source->keyed.fields, source->keyed.site.root);
	return reading->rows >= BLOOM_MIN_ROWS &&
		   reading->total_cost / reading->rows + key.per_tuple <= MAX_COST_PER_KEY;
}

/*
 * Adds an InitPlan for a filter of the keys that repeat in the path, and makes a
 * request to keep their rows.  Returns false if that is not legal, or would not pay.
 */
bool
bloom_add_repeats_filter(const BloomKeyed *keyed, bool nulls_are_equal,
						 BloomPruneRequest *request)
{
	BloomSource source;

	if (!bloom_may_add_filter(&keyed->site) ||
		!bloom_find_source(keyed, false, &source) ||
		source.keyed.site.need == BLOOM_NEED_FIRST_ROWS ||
		!(source.is_surely_read || bloom_path_is_harmless(source.reading)))
		return false;

	if (!bloom_always() && !first_pass_pays(&source))
		return false;

	*request = bloom_request_filter(&keyed->site, BLOOM_KEEP_PRESENT, REPEATS_SHARE);
	request->nulls_are_equal = nulls_are_equal;
	request->is_surely_read = source.is_surely_read;
	request->may_reread = true;
	add_filter(request, &source,
			   (BloomFilterLimits){.max_keys = INT_MAX,
								   .delays_client = source.keyed.site.streams},
			   true);
	return true;
}

/* A parameter for how many keys the request's filter got.  Ask at most once. */
Param *
bloom_count_of_keys(const BloomPruneRequest *request)
{
	Param *count = generate_new_exec_param(request->host, INT8OID, -1, InvalidOid);
	ListCell *cell;

	foreach(cell, request->host->init_plans)
	{
		SubPlan *plan = lfirst(cell);

		if (list_member_int(plan->setParam, request->param->paramid))
		{
			Assert(list_length(plan->setParam) == 1);
			plan->setParam = lappend_int(plan->setParam, count->paramid);
		}
	}
	return count;
}

/* Returns the path with a BloomTap above it, which builds the request's filter. */
Path *
bloom_add_tap(const BloomPruneRequest *request, const BloomKeyed *keyed,
			  BloomFilterLimits limits)
{
	List *settings = list_make4_int(
		request->param->paramid, bloom_always() ? INT_MAX : as_setting(limits.max_keys),
		limits.delays_client, request->index_use ? request->index_use->param : -1);
	Path like = *keyed->path;

	Assert(request->host == NULL && keyed->site.runs_once && !keyed->site.under_gather);
	like.parallel_safe = false;
	bloom_planning->filters++;
	return bloom_passing_node_path(
		&like, list_make1(keyed->path), &bloom_tap_methods,
		list_make2(settings,
				   bloom_comparison(keyed->hashers, request->nulls_are_equal)),
		keyed->fields);
}

/* The server sets these from the whole plan's cost, which a filter lowers. */
static int
jit_flags_for(Cost cost)
{
	if (!jit_enabled || jit_above_cost < 0 || cost <= jit_above_cost)
		return PGJIT_NONE;
	return PGJIT_PERFORM | (jit_expressions ? PGJIT_EXPR : 0) |
		   (jit_tuple_deforming ? PGJIT_DEFORM : 0) |
		   (jit_optimize_above_cost >= 0 && cost > jit_optimize_above_cost ? PGJIT_OPT3
																		   : 0) |
		   (jit_inline_above_cost >= 0 && cost > jit_inline_above_cost ? PGJIT_INLINE
																	   : 0);
}

/* The parameters start with that of the filter, if there are any. */
static Path *
choice_path(const BloomSite *site, const CustomScanMethods *methods, Path *filtered,
			Path *plain, List *parameters, bool samples, List *more_settings)
{
	Path like = *plain;
	List *settings = list_make4_int(
		parameters ? linitial_node(Param, parameters)->paramid : -1,
		samples && !bloom_always(), site->under_gather,
		site->under_gather ? PGJIT_NONE : jit_flags_for(plain->total_cost));

	Assert(bloom_is_partial(filtered) == bloom_is_partial(plain));
	like.rows = Min(plain->rows, filtered->rows);
	like.total_cost = Min(plain->total_cost, filtered->total_cost);
	like.startup_cost = Min(filtered->startup_cost, like.total_cost);
	like.pathkeys = bloom_owes_order(site, plain) ? plain->pathkeys : NIL;
	like.parallel_aware = bloom_is_partial(plain);
	like.parallel_safe &= site->under_gather;
	return bloom_passing_node_path(&like, list_make2(filtered, plain), methods,
								   list_concat(settings, more_settings), parameters);
}

/* A path that runs the filtered one if the request's filter is good, else the plain. */
Path *
bloom_choice_path(const BloomSite *site, const BloomPruneRequest *request,
				  Path *filtered, Path *plain, bool samples)
{
	bloom_share_subqueries(plain);
	return choice_path(site, &bloom_choice_methods, filtered, plain,
					   list_make1(request->param), samples, NIL);
}

static Param *
add_search(const BloomSite *site, const BloomIndexPlan *plan, int millionths)
{
	Param *result = generate_new_exec_param(site->root, BOOLOID, -1, InvalidOid);
	CustomPath *search = bloom_path_above(plan->keys.reading, &search_methods);

	search->custom_private = list_make2_int(plan->use->param, millionths);
	add_result(plan->filter.host, plan->keys.keyed.site.root, search, result);
	bloom_use_init_plan(site->root, plan->filter.host, result);
	return result;
}

/* A path that runs the index plan if its search stays within that share of a scan. */
Path *
bloom_index_choice_path(const BloomSite *site, const BloomIndexPlan *plan, Path *other,
						double max_share)
{
	int millionths = bloom_always() ? 0 : (int) ceil(1e6 * max_share);
	Param *search = plan->keys.reading ? add_search(site, plan, millionths) : NULL;

	Assert(!site->under_gather);
	return choice_path(site, &bloom_index_choice_methods, plan->path, other,
					   search ? list_make2(plan->filter.param, search) : NIL, true,
					   list_make4_int(plan->use->param, search ? search->paramid : -1,
									  millionths, plan->delays_client));
}
