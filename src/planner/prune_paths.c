/*
 * prune_paths.c
 *	  Putting the nodes that drop rows by a filter as far down as they can go.
 *
 * The best place is a table's scan, where a BloomPrune takes a page at a time. Anywhere
 * else, a BloomPruneRows takes a row at a time.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/paramassign.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

#include "executor/prune_node.h"
#include "executor/prune_scan.h"
#include "executor/table_access.h"
#include "key/comparison.h"
#include "key/page_reader.h"
#include "planner/expressions.h"
#include "planner/harmless.h"
#include "planner/index_match.h"
#include "planner/node_paths.h"
#include "planner/path_tree.h"
#include "planner/planning.h"
#include "planner/prune_paths.h"
#include "planner/rereading.h"
#include "planner/scan_paths.h"

/* What a scan with an access is expected to cost, as a share of the one it replaces. */
#define ACCESS_COST_SHARE 0.01

static Path *prune(const BloomKeyed *keyed, BloomPruneRequest *request, bool rows_pay);

/* Rows that a policy may hide are left to the server. */
static bool
may_read_pages(const BloomSite *site, const Path *path)
{
	return path->pathtype == T_SeqScan && bloom_enable_scan &&
		   site->root->qual_security_level == 0 &&
		   bloom_is_heap(site->root, path->parent);
}

/* For a key with an expression, the scan evaluates it and its conditions ahead. */
static bool
may_prune_pages(const BloomKeyed *keyed, const BloomPruneRequest *request)
{
	return may_read_pages(&keyed->site, keyed->path) &&
		   bloom_node_is_repeatable(keyed->path) &&
		   (request->is_surely_read || bloom_column_numbers(keyed->fields) != NIL ||
			bloom_is_harmless(
				(Node *) list_make2(keyed->fields, bloom_conditions_at(keyed->path))));
}

/* Tells a query, and those around it, that it reads a result of the host's. */
void
bloom_use_init_plan(PlannerInfo *root, PlannerInfo *host, const Param *result)
{
	for (; root != host; root = root->parent_root)
		root->outer_params =
			bms_add_member(bms_copy(root->outer_params), result->paramid);
}

static Path *
pruning_node(const BloomKeyed *keyed, BloomPruneRequest *request, bool is_scan)
{
	int param = request->param->paramid;
	List *settings =
		list_make2(list_make3_int(param, request->host == NULL, request->keeps),
				   bloom_comparison(keyed->hashers, request->nulls_are_equal));
	List *expressions = list_copy(keyed->fields);
	Path like = *keyed->path;

	if (request->host)
	{
		expressions = lappend(expressions, request->param);
		bloom_use_init_plan(keyed->site.root, request->host, request->param);
	}

	like.rows = clamp_row_est(request->share * like.rows);
	like.parallel_safe &= keyed->site.under_gather;
	if (is_scan)
	{
		request->scans++;
		like.total_cost =
			Max(BLOOM_SCAN_COST_SHARE * like.total_cost, like.startup_cost);
		return bloom_scan_node_path(&like, &bloom_prune_methods, settings, expressions);
	}
	like.parallel_aware = false;
	return bloom_passing_node_path(&like, list_make1(keyed->path),
								   &bloom_prune_rows_methods, settings, expressions);
}

BloomIndexUse *
bloom_begin_index_use(const BloomSite *site, List *equalities, bool replaces_any_scan)
{
	BloomIndexUse *use = palloc(sizeof(BloomIndexUse));

	*use = (BloomIndexUse){assign_special_exec_param(site->root), equalities,
						   replaces_any_scan};
	return use;
}

static bool
reads_whole_index(const Path *path)
{
	return IsA(path, IndexPath) && ((const IndexPath *) path)->indexclauses == NIL &&
		   ((const IndexPath *) path)->indexinfo->indpred == NIL;
}

/*
 * The settings of an access to a scan's table, or NIL.  Changes the scan to the Seq
 * Scan whose place the node with that access is to take.
 *
 * "named" has the scan's conditions that give the key its values, if any do.
 */
List *
bloom_plan_access(const BloomSite *site, Path **scan, List *fields, List *equalities,
				  List *named, BloomIndexUse *use)
{
	Path *path = *scan;
	bool was_seq_scan = path->pathtype == T_SeqScan;
	bool avoids_scan = named != NIL && !was_seq_scan;
	bool has_btree;
	Path *like;
	List *access;

	if (!bloom_is_table_scan(path) || !bloom_node_is_repeatable(path))
		return NIL;
	if (!was_seq_scan &&
		(!(use->replaces_any_scan || reads_whole_index(path)) ||
		 bloom_owes_order(site, path) ||
		 !bloom_is_harmless((Node *) list_make2(
			 fields, list_difference_ptr(bloom_conditions_at(path), named)))))
		return NIL;

	like = create_seqscan_path(site->root, path->parent, NULL, path->parallel_workers);
	access = bloom_match_indexes(path->parent, fields, equalities, use->param,
								 !like->parallel_aware);
	has_btree = access != NIL && list_nth(access, BLOOM_ACCESS_LOOKUP) != NIL;

	/* A scan might compare each row with each element of a long array. */
	if (access == NIL || !may_read_pages(site, like) || (avoids_scan && !has_btree))
		return NIL;

	like->pathtarget = path->pathtarget;
	like->parallel_safe = path->parallel_safe;

	/* At a lower cost, a subquery might be run for each row instead of being hashed. */
	like->total_cost = path->total_cost * (site->runs_once ? ACCESS_COST_SHARE : 1);
	like->startup_cost = Min(path->startup_cost, like->total_cost);
	*scan = like;
	use->tables++;
	use->rows += path->parent->tuples;
	use->pages += path->parent->pages;
	use->lacks_btree |= !has_btree;
	return lappend(access, makeBoolean(avoids_scan || bloom_always()));
}

/* A BloomPrune that has an access, or NULL. */
static Path *
prune_with_access(const BloomKeyed *keyed, BloomPruneRequest *request)
{
	BloomKeyed scan = *keyed;
	BloomIndexUse use = *request->index_use;
	List *access = bloom_plan_access(&keyed->site, &scan.path, keyed->fields,
									 use.equalities, NIL, &use);
	CustomPath *path;

	if (access == NIL || keyed->site.under_gather || !may_prune_pages(&scan, request))
		return NULL;
	*request->index_use = use;
	path = (CustomPath *) pruning_node(&scan, request, true);
	path->custom_private = lappend(path->custom_private, access);
	return &path->path;
}

static bool
can_sort_by(PlannerInfo *root, const Path *path)
{
	ListCell *cell;

	foreach(cell, path->pathkeys)
	{
		if (!find_computable_ec_member(root, lfirst_node(PathKey, cell)->pk_eclass,
									   path->pathtarget->exprs, path->parent->relids,
									   true))
			return false;
	}
	return true;
}

/*
 * Reads the tables in the way that is best for the few rows that stay, or returns NULL.
 */
static Path *
reread_and_prune(const BloomKeyed *keyed, BloomPruneRequest *request)
{
	PlannerInfo *root = keyed->site.root;
	Path *plain = keyed->path;
	bool must_sort = bloom_owes_order(&keyed->site, plain);
	BloomKeyed fresh = *keyed;
	Path *partial = NULL;
	Path *path;

	fresh.path = bloom_reread(root, plain, plain->pathtarget, plain->parallel_workers);
	if (fresh.path == NULL || (must_sort && !can_sort_by(root, plain)))
		return NULL;

	if (!keyed->site.under_gather && request->index_use == NULL &&
		is_parallel_safe(root, (Node *) keyed->fields))
	{
		int workers = bloom_workers_for(root, fresh.path);

		partial =
			workers > 0 ? bloom_reread(root, plain, plain->pathtarget, workers) : NULL;
	}
	if (partial)
	{
		fresh.path = partial;
		fresh.site.under_gather = true;
	}

	request->may_reread = false;
	path = prune(&fresh, request, true);
	request->may_reread = true;

	if (partial)
		path = bloom_gather(root, path);
	if (must_sort)
		path = &create_sort_path(root, plain->parent, path, plain->pathkeys, -1)->path;
	return path;
}

/* Whether it takes a row of its input only to return that row at once. */
static bool
works_row_by_row(const Path *path)
{
	return IsA(path, AppendPath) || IsA(path, ProjectionPath) ||
		   IsA(path, SubqueryScanPath);
}

/*
 * Whether the node might have stopped reading its input at a row that is now dropped.
 */
static bool
may_stop_at_row(const Path *path, const BloomKeyed *below)
{
	return below->site.need != BLOOM_NEED_ALL && !works_row_by_row(path) &&
		   !IsA(path, HashPath);
}

/* Further down, rows may be read and keys evaluated that would never have been. */
static bool
may_go_down(const BloomKeyed *keyed, const BloomKeyed *below,
			const BloomPruneRequest *request)
{
	Path *path = keyed->path;

	if (bloom_is_gather(path) &&
		(request->host == NULL ||
		 !is_parallel_safe(keyed->site.root, (Node *) below->fields)))
		return false;
	if (bloom_planning->is_late && below->site.root != keyed->site.root &&
		below->site.root->parse->hasWindowFuncs)
		return false;
	if (may_stop_at_row(path, below) && !bloom_path_is_harmless(below->path))
		return false;
	if (!bloom_is_join(path) && bloom_conditions_at(path) == NIL &&
		(request->is_surely_read || works_row_by_row(path)))
		return true;
	return !request->needs_a_row_first && bloom_is_harmless((Node *) below->fields);
}

/*
 * Prunes all branches of an Append, or one input of any other path.  Else returns NULL.
 */
static Path *
prune_inputs(const BloomKeyed *keyed, BloomPruneRequest *request, bool rows_pay)
{
	List *inputs = bloom_inputs(keyed->path);
	BloomKeyed *below = palloc0(Max(list_length(inputs), 1) * sizeof(BloomKeyed));
	int wanted = bloom_is_append(keyed->path) ? list_length(inputs) : 1;
	int found = 0;
	ListCell *cell;

	foreach(cell, inputs)
	{
		int i = foreach_current_index(cell);

		if (found < wanted && bloom_key_step(keyed, lfirst(cell), i, &below[i]) &&
			may_go_down(keyed, &below[i], request))
			found++;
		else
			below[i].path = NULL;
	}
	if (found < wanted)
		return NULL;

	rows_pay |= !works_row_by_row(keyed->path) && !bloom_is_join(keyed->path);
	foreach(cell, inputs)
	{
		if (below[foreach_current_index(cell)].path)
			lfirst(cell) =
				prune(&below[foreach_current_index(cell)], request, rows_pay);
	}
	return bloom_with_inputs(keyed->path, inputs);
}

static Path *
prune(const BloomKeyed *keyed, BloomPruneRequest *request, bool rows_pay)
{
	Path *path = NULL;

	check_stack_depth();
	if (request->index_use)
		path = prune_with_access(keyed, request);
	if (path == NULL && request->may_reread &&
		(bloom_is_table_scan(keyed->path) || bloom_is_append(keyed->path)))
		path = reread_and_prune(keyed, request);
	if (path == NULL && may_prune_pages(keyed, request))
		path = pruning_node(keyed, request, true);
	if (path == NULL)
		path = prune_inputs(keyed, request, rows_pay);
	if (path != NULL)
		return path;

	/* A node above a foreign scan would keep it from running beside others. */
	if (request->keeps == BLOOM_KEEP_PRESENT_AT_LEAST &&
		(!rows_pay || IsA(keyed->path, ForeignPath)))
		return keyed->path;
	return pruning_node(keyed, request, false);
}

/* Returns the path with the filter in it.  Its columns must give the key. */
Path *
bloom_prune(const BloomKeyed *keyed, BloomPruneRequest *request)
{
	Assert(keyed->fields != NIL && bloom_is_computable(keyed->fields, keyed->path));
	return prune(keyed, request, request->rows_are_costly || bloom_always());
}

/* A faster path for the search for NULLs that rule_not_in.c adds, or NULL. */
Path *
bloom_null_search(const BloomSite *site, Path *path)
{
	List *conditions;

	if (!bloom_planning->is_without_not_in || site->root->parent_root == NULL ||
		!may_read_pages(site, path) || !bloom_path_is_harmless(path))
		return NULL;
	conditions = bloom_conditions_at(path);
	if (bloom_take_null_tests(&conditions) == NIL)
		return NULL;
	return bloom_scan_node_path(
		path, &bloom_prune_methods,
		list_make2(list_make3_int(-1, false, BLOOM_KEEP_PRESENT), NIL), NIL);
}
