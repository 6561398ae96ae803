/*
 * rule_match.c
 *	  The match rule: the keys of a join's small side prune its large side.
 *
 * Where it can, the rule adds a second join that is made for the rows that are left,
 * and a BloomChoice between the two.  Elsewhere it prunes an input of the server's own
 * join.  EXCEPT and INTERSECT are treated in that second way.
 *
 * Where the large side has bloom_filter indexes, the keys are put to those as well.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "compat.h"
#include "planner/expressions.h"
#include "planner/harmless.h"
#include "planner/joins.h"
#include "planner/path_tree.h"
#include "planner/planning.h"
#include "planner/rules.h"
#include "planner/statement_filters.h"

/* The small side has at most this share of the large side's rows. */
#define MAX_SMALL_SHARE 0.4

/*
 * Beside sorting both sides, a filter that fails costs little.  And a batch that is cut
 * out of a table, as by dbt's "newer than the last run", is often taken for half of it.
 */
#define MAX_SMALL_SHARE_TO_SORT 1.0

/* The share of the small side's rows that are expected to match. */
#define MATCH_SHARE 0.1

/* Pruning so many rows takes about as long as one lookup in an index. */
#define ROWS_PER_LOOKUP 60

/* By this factor an estimate of the small side may well be too low. */
#define ESTIMATE_ERROR 4

/* A hash table with fewer rows is probed about as fast as a filter. */
#define CACHED_HASH_ROWS 100000

/* One way to apply the rule to two inputs. */
typedef struct Match
{
	const BloomKeyed *small;
	const BloomKeyed *large;
	double large_rows;

	bool has_source;
	BloomSource source;
} Match;

static double
rows_of(const BloomKeyed *side)
{
	return bloom_total_rows(side->path);
}

/* How many rows the path's scans read, before any condition drops some. */
static double
rows_scanned(Path *path)
{
	double rows = 0;
	ListCell *cell;

	if (path->pathtype == T_SeqScan)
		return path->parent->tuples;
	foreach(cell, bloom_inputs(path))
		rows += rows_scanned(lfirst(cell));
	return Max(rows, path->rows);
}

/* Returns false if a filter is not expected to pay. */
static bool
weigh(const BloomKeyed *small, const BloomKeyed *large, double max_share, Match *match)
{
	BloomSource scanned;

	/* Grouping, or a condition that is misjudged, can make a large table look small. */
	*match = (Match){small, large, rows_of(large)};
	if (bloom_find_source(large, false, &scanned))
		match->large_rows = Max(match->large_rows, rows_scanned(scanned.reading));
	if (!bloom_always() && (match->large_rows < BLOOM_MIN_ROWS ||
							rows_of(small) > max_share * match->large_rows))
		return false;

	match->has_source =
		bloom_may_add_filter(&small->site) && bloom_path_is_harmless(small->path) &&
		bloom_find_source(small, true, &match->source) &&
		bloom_path_is_harmless(match->source.reading) &&
		(bloom_always() ||
		 (match->source.reading->rows <= max_share * match->large_rows &&
		  match->source.reading->total_cost <= large->path->total_cost));
	return true;
}

static BloomPruneRequest
request_for(const Match *match, BloomKeep keeps)
{
	return bloom_request_filter(&match->large->site, keeps,
								MATCH_SHARE *
									Min(rows_of(match->small) / match->large_rows, 1));
}

/* Lets the few rows that are left of the large side prune the small side in turn. */
static void
prune_back(const BloomJoin *join, Path **sides, int large)
{
	BloomKeyed left_over = join->sides[large];
	const BloomKeyed *small = &join->sides[!large];
	BloomPruneRequest request;
	Path *pruned;

	if (!bloom_may_prune_side(join, !large) || !join->site.runs_once ||
		join->site.under_gather || (rows_of(small) < BLOOM_MIN_ROWS && !bloom_always()))
		return;

	request =
		bloom_request_filter(&small->site, BLOOM_KEEP_PRESENT_AT_LEAST, MATCH_SHARE);
	request.host = NULL;
	pruned = bloom_prune(small, &request);
	if (pruned == small->path)
		return;
	left_over.path = sides[large];
	sides[large] = bloom_add_tap(&request, &left_over,
								 (BloomFilterLimits){.max_keys = rows_of(small)});
	sides[!large] = pruned;
}

/* Tries to prune the side with more rows, and then the other. */
static void *
try_both_sides(const BloomJoin *join, void *(*prune_side)(const BloomJoin *, int) )
{
	int first = rows_of(&join->sides[BLOOM_LEFT]) > rows_of(&join->sides[BLOOM_RIGHT])
					? BLOOM_LEFT
					: BLOOM_RIGHT;
	void *result = bloom_may_prune_side(join, first) ? prune_side(join, first) : NULL;

	return result || !bloom_may_prune_side(join, !first) ? result
														 : prune_side(join, !first);
}

/* For a second join, whose keys are read once more before it starts. */
static bool
weigh_new_join(const BloomJoin *join, int large, Match *match)
{
	return weigh(&join->sides[!large], &join->sides[large], MAX_SMALL_SHARE, match) &&
		   match->has_source && match->large->site.need != BLOOM_NEED_FIRST_ROWS;
}

static void *
join_with_choice(const BloomJoin *join, int large)
{
	BloomFilterLimits limits = {0};
	BloomPruneRequest request;
	BloomSite inside = join->site;
	Match match;
	Path *sides[2];

	if (!weigh_new_join(join, large, &match))
		return NULL;

	limits.max_keys = match.large_rows;
	limits.delays_client = match.large->site.streams;
	if (join->plain->innerjoinpath->param_info)
		limits.min_keys = match.large_rows / ROWS_PER_LOOKUP;
	if (!bloom_always() && ESTIMATE_ERROR * rows_of(match.small) < limits.min_keys)
		return NULL;

	request = request_for(&match, BLOOM_KEEP_PRESENT);
	request.may_reread = true;
	sides[large] = bloom_prune(match.large, &request);
	sides[!large] = match.small->path;

	/* The choice needs scans to try the filter on. */
	if (request.scans == 0 || bloom_hash_join(join, sides, large) == NULL)
		return NULL;
	bloom_add_filter(&request, &match.source, limits);
	prune_back(join, sides, large);

	inside.host_is_fixed = true;
	return bloom_choice_path(
		&join->site, &request,
		bloom_apply_rules_below(&inside, bloom_hash_join(join, sides, large)),
		&join->plain->path, true);
}

Path *
bloom_rule_match(const BloomSite *site, Path *path)
{
	BloomJoin join;

	return bloom_describe_new_join(site, path, &join)
			   ? try_both_sides(&join, join_with_choice)
			   : NULL;
}

static void *
join_with_index(const BloomJoin *join, int large)
{
	BloomIndexPlan *plan;
	BloomPruneRequest request;
	BloomSite inside = join->site;
	Match match;
	Path *sides[2];

	if (!weigh_new_join(join, large, &match))
		return NULL;

	request = request_for(&match, BLOOM_KEEP_PRESENT);
	request.may_reread = true;
	request.index_use =
		bloom_begin_index_use(&join->site, match.large->equalities, true);
	sides[large] = bloom_prune(match.large, &request);
	sides[!large] = match.small->path;
	if (request.index_use->tables == 0)
		return NULL;

	/* Partitions without such an index would be scanned, in place of a few lookups. */
	if (join->plain->innerjoinpath->param_info && !bloom_always() &&
		match.large_rows - request.index_use->rows >
			ROWS_PER_LOOKUP * rows_of(match.small))
		return NULL;
	bloom_add_filter(&request, &match.source,
					 (BloomFilterLimits){.max_keys = match.large_rows});

	inside.host_is_fixed = true;
	plan = palloc(sizeof(BloomIndexPlan));
	*plan = (BloomIndexPlan){
		.path = bloom_apply_rules_below(&inside, bloom_hash_join(join, sides, large)),
		.use = request.index_use,
		.keys = match.source,
		.filter = request,
		.delays_client = match.large->site.streams,
	};
	return plan;
}

/* For rule_index.c: a plan for a serial join that uses the large side's indexes. */
BloomIndexPlan *
bloom_match_with_index(const BloomSite *site, Path *path)
{
	BloomJoin join;

	Assert(!bloom_is_partial(path));
	return bloom_describe_new_join(site, path, &join)
			   ? try_both_sides(&join, join_with_index)
			   : NULL;
}

/* What the node above two inputs does with them. */
typedef struct Consumer
{
	bool nulls_are_equal;
	bool large_rows_are_costly;
	bool may_reread_large_side;

	/*
	 * Whether it reads all of the small side if the large one has a row, or in any
	 * case.
	 */
	bool reads_small_side;
	bool always_reads_small_side;
} Consumer;

static BloomPruneRequest
request_in_place(const Match *match, Consumer consumer)
{
	BloomPruneRequest request = request_for(match, BLOOM_KEEP_PRESENT_AT_LEAST);

	request.nulls_are_equal = consumer.nulls_are_equal;
	request.rows_are_costly = consumer.large_rows_are_costly;
	return request;
}

static bool
prune_by_tap(const Match *match, Consumer consumer, Path **small, Path **large)
{
	const BloomSite *site = &match->small->site;
	BloomPruneRequest request;
	BloomIndexUse *use = NULL;

	if (!consumer.reads_small_side || !site->runs_once || site->under_gather ||
		(match->has_source && !bloom_planning->has_index))
		return false;

	request = request_in_place(match, consumer);
	request.host = NULL;
	request.needs_a_row_first = !consumer.always_reads_small_side;
	if (bloom_planning->has_index)
		use = request.index_use =
			bloom_begin_index_use(site, match->large->equalities, false);
	*large = bloom_prune(match->large, &request);

	/*
	 * The filter of an InitPlan can serve parallel scans, which is better than no
	 * lookups.
	 */
	if (*large == match->large->path ||
		(match->has_source && (use->tables == 0 || use->lacks_btree)))
		return false;
	*small = bloom_add_tap(&request, match->small,
						   (BloomFilterLimits){.max_keys = match->large_rows,
											   .delays_client = site->streams});
	return true;
}

static bool
prune_by_init_plan(const Match *match, Consumer consumer, Path **small, Path **large)
{
	BloomPruneRequest request = request_in_place(match, consumer);

	request.may_reread = consumer.may_reread_large_side;
	*large = bloom_prune(match->large, &request);
	*small = match->small->path;
	if (*large == match->large->path)
		return false;
	bloom_add_filter(&request, &match->source,
					 (BloomFilterLimits){.max_keys = match->large_rows});
	return true;
}

/* Finds new paths for the two sides, or returns false. */
static bool
prune_in_place(const Match *match, Consumer consumer, Path **small, Path **large)
{
	return prune_by_tap(match, consumer, small, large) ||
		   (match->has_source && prune_by_init_plan(match, consumer, small, large));
}

static void *
join_in_place(const BloomJoin *join, int large)
{
	Path *path = &join->plain->path;
	const BloomKeyed *small = &join->sides[!large];
	bool is_hashed = IsA(path, HashPath);
	bool large_is_outer = join->left_is_outer == (large == BLOOM_LEFT);
	bool is_read_whole = small->site.need == BLOOM_NEED_ALL;
	Consumer consumer = {
		.large_rows_are_costly =
			!is_hashed || !large_is_outer || rows_of(small) > CACHED_HASH_ROWS,
		.reads_small_side =
			is_read_whole || (is_hashed && join->site.need == BLOOM_NEED_ALL),
		.always_reads_small_side = is_read_whole && !bloom_may_prune_side(join, !large),
	};
	Match match;
	Path *sides[2];

	/* A merge join gains only where it sorts the large side. */
	if (!is_hashed && !bloom_join_reads_first(join->plain, large_is_outer))
		return NULL;
	if (!weigh(small, &join->sides[large],
			   is_hashed ? MAX_SMALL_SHARE : MAX_SMALL_SHARE_TO_SORT, &match) ||
		!prune_in_place(&match, consumer, &sides[!large], &sides[large]))
		return NULL;
	return bloom_with_inputs(
		path, list_make2(sides[!join->left_is_outer], sides[join->left_is_outer]));
}

/* The server puts the side with fewer groups first, where it has the choice. */
static Path *
match_set_operation(const BloomSite *site, Path *path, const SetOpPath *operation)
{
	List *inputs = bloom_inputs(path);
	BloomKeyed sides[2];
	Match match;
	Path *small;
	Path *large;
	ListCell *cell;

	if (list_length(inputs) == 1)
	{
		BloomSite below = bloom_site_of_input(site, path, 0);
		Path *changed = match_set_operation(&below, linitial(inputs), operation);

		return changed ? bloom_with_inputs(path, list_make1(changed)) : NULL;
	}

	for (int i = 0; i < 2; i++)
	{
		Path *input = list_nth(inputs, i);

		sides[i] = (BloomKeyed){bloom_site_of_input(site, path, i), input};
		foreach(cell, BLOOM_SETOP_CLAUSES(operation))
		{
			int column = foreach_current_index(cell);

			bloom_add_field(
				&sides[i], list_nth(input->pathtarget->exprs, column),
				lfirst_node(SortGroupClause, cell)->eqop,
				exprCollation(list_nth(operation->path.pathtarget->exprs, column)));
		}
	}

	/* A sorted operation stops at the first key past the other side's last. */
	if (sides[1].site.need != BLOOM_NEED_ALL && !IsA(sides[1].path, SortPath) &&
		!bloom_path_is_harmless(sides[1].path))
		return NULL;

	if (sides[0].fields == NIL || !equal(sides[0].hashers, sides[1].hashers) ||
		!weigh(&sides[0], &sides[1], MAX_SMALL_SHARE, &match) ||
		!prune_in_place(
			&match,
			(Consumer){
				.nulls_are_equal = true,
				.large_rows_are_costly = true,
				.may_reread_large_side = bloom_path_is_harmless(sides[1].path),
				.reads_small_side = sides[0].site.need == BLOOM_NEED_ALL,
				.always_reads_small_side = true,
			},
			&small, &large))
		return NULL;
	return bloom_with_inputs(path, list_make2(small, large));
}

Path *
bloom_rule_match_in_place(const BloomSite *site, Path *path)
{
	BloomJoin join;

	if (IsA(path, SetOpPath))
		return match_set_operation(site, path, (SetOpPath *) path);
	return bloom_describe_join(site, path, &join) ? try_both_sides(&join, join_in_place)
												  : NULL;
}
