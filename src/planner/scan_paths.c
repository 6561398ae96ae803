/*
 * scan_paths.c
 *	  Where the planner uses BloomScan.
 *
 * It never competes with other paths.  It takes a Seq Scan's place at that
 * scan's cost, so the plan and the order of rows stay what they would have been.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"

#include "executor/probe_clause.h"
#include "executor/probe_scan.h"
#include "planner/scan_paths.h"

/* A smaller table is read in about the time that this node takes to start. */
#define MIN_PAGES 16

/* If cheaper clauses leave fewer rows than this, hashing them all is a loss. */
#define MIN_SHARE_PROBED 0.25

static Plan *
create_scan_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist,
				 List *clauses, List *children)
{
	CustomScan *plan = makeNode(CustomScan);

	Assert(rel->rtekind == RTE_RELATION && children == NIL);

	plan->scan.plan.targetlist = tlist;
	plan->scan.plan.qual = extract_actual_clauses(clauses, false);
	plan->scan.scanrelid = rel->relid;
	plan->flags = path->flags;
	plan->methods = &bloom_scan_methods;
	return &plan->scan.plan;
}

static const CustomPathMethods path_methods = {
	.CustomName = BLOOM_SCAN_NAME,
	.PlanCustomPath = create_scan_plan,
};

static bool
is_plain_seq_scan(const Path *path)
{
	return path->pathtype == T_SeqScan && path->param_info == NULL;
}

static Path *
scan_path_like(const Path *seq_scan)
{
	CustomPath *custom = makeNode(CustomPath);

	Assert(is_plain_seq_scan(seq_scan));

	custom->path = *seq_scan;
	NodeSetTag(custom, T_CustomPath);
	custom->path.pathtype = T_CustomScan;
	custom->flags = CUSTOMPATH_SUPPORT_BACKWARD_SCAN | CUSTOMPATH_SUPPORT_PROJECTION;
	custom->methods = &path_methods;
	return &custom->path;
}

static void
replace_seq_scans(List *paths)
{
	ListCell *cell;

	foreach(cell, paths)
	{
		if (is_plain_seq_scan(lfirst(cell)))
			lfirst(cell) = scan_path_like(lfirst(cell));
	}
}

/* A copy of the path with Seq Scans for its BloomScans, or the path if it has none. */
static Path *
with_seq_scans(Path *path)
{
	if (IsA(path, CustomPath) && ((CustomPath *) path)->methods == &path_methods)
	{
		Path *seq_scan = makeNode(Path);

		*seq_scan = *path;
		NodeSetTag(seq_scan, T_Path);
		seq_scan->pathtype = T_SeqScan;
		return seq_scan;
	}

	if (IsA(path, AppendPath))
	{
		AppendPath *append = makeNode(AppendPath);
		bool changed = false;
		ListCell *cell;

		*append = *(AppendPath *) path;
		append->subpaths = list_copy(append->subpaths);
		foreach(cell, append->subpaths)
		{
			Path *branch = with_seq_scans(lfirst(cell));

			changed |= branch != lfirst(cell);
			lfirst(cell) = branch;
		}
		if (changed)
			return &append->path;
	}
	return path;
}

/*
 * To use one partition's index in a nested loop, the planner must push the join
 * clause into the scans of all the others, and it cannot do that to a custom path.
 * So each path with a BloomScan is followed by the same with Seq Scans.  Of two
 * paths that cost the same, the planner otherwise takes the first.
 */
static void
keep_seq_scans(RelOptInfo *child)
{
	Assert(child->reloptkind == RELOPT_OTHER_MEMBER_REL);

	for (int i = list_length(child->pathlist) - 1; i >= 0; i--)
	{
		Path *path = list_nth(child->pathlist, i);
		Path *plain = with_seq_scans(path);

		if (plain != path)
			child->pathlist = list_insert_nth(child->pathlist, i + 1, plain);
	}
}

static bool
has_worthwhile_probe(PlannerInfo *root, RelOptInfo *rel)
{
	RestrictInfo *ours = NULL;
	List *cheaper = NIL;
	ListCell *cell;
	BloomProbe probe;

	foreach(cell, rel->baserestrictinfo)
	{
		if (ours == NULL &&
			bloom_match_probe((Node *) lfirst_node(RestrictInfo, cell)->clause, &probe,
							  false))
			ours = lfirst(cell);
	}
	if (ours == NULL)
		return false;

	foreach(cell, rel->baserestrictinfo)
	{
		RestrictInfo *other = lfirst(cell);

		if (other != ours && other->eval_cost.per_tuple <= ours->eval_cost.per_tuple)
			cheaper = lappend(cheaper, other);
	}
	return clauselist_selectivity(root, cheaper, 0, JOIN_INNER, NULL) >=
		   MIN_SHARE_PROBED;
}

/*
 * Whether the query updates or deletes rows of a table that another extension plans
 * for.  TimescaleDB looks for the server's own scans in such a plan, and decompresses
 * the rows that they are to find.  A scan of ours would miss those rows.
 */
bool
bloom_changes_claimed_table(PlannerInfo *root)
{
	int number = -1;

	while ((number = bms_next_member(root->all_result_relids, number)) >= 0)
	{
		RelOptInfo *rel = number < root->simple_rel_array_size
							  ? root->simple_rel_array[number]
							  : NULL;

		if (rel && rel->fdw_private && rel->fdwroutine == NULL)
			return true;
	}
	return false;
}

/* Whether our scans can read the relation. */
bool
bloom_is_heap(PlannerInfo *root, RelOptInfo *rel)
{
	Relation table;
	bool is_heap;

	if (rel->rtekind != RTE_RELATION || planner_rt_fetch(rel->relid, root)->inh)
		return false;
	table = table_open(planner_rt_fetch(rel->relid, root)->relid, NoLock);
	is_heap = table->rd_tableam == GetHeapamTableAmRoutine();
	table_close(table, NoLock);
	return is_heap;
}

bool
bloom_is_large_heap(PlannerInfo *root, RelOptInfo *rel)
{
	return rel->pages >= MIN_PAGES && bloom_is_heap(root, rel);
}

/* Rows that a policy or a security barrier may hide are left to the server. */
static bool
may_probe_ahead(PlannerInfo *root, RelOptInfo *rel)
{
	return !bloom_changes_claimed_table(root) && root->qual_security_level == 0 &&
		   bloom_is_large_heap(root, rel);
}

void
bloom_offer_scan(PlannerInfo *root, RelOptInfo *rel)
{
	if (has_worthwhile_probe(root, rel) && may_probe_ahead(root, rel))
	{
		replace_seq_scans(rel->pathlist);
		replace_seq_scans(rel->partial_pathlist);
	}

	/* A partition that has partitions of its own gets its BloomScans from them. */
	if (rel->reloptkind == RELOPT_OTHER_MEMBER_REL)
		keep_seq_scans(rel);
}

/* Whether the join's one clause probes an outer filter with the inner table's key. */
static bool
joins_by_probe(PlannerInfo *root, List *clauses, RelOptInfo *outer, RelOptInfo *inner)
{
	BloomProbe probe;

	return list_length(clauses) == 1 &&
		   bloom_match_probe((Node *) linitial_node(RestrictInfo, clauses)->clause,
							 &probe, true) &&
		   castNode(Var, probe.filter)->varno == (int) outer->relid &&
		   bms_equal(pull_varnos(root, (Node *) probe.keys), inner->relids);
}

/* At its old cost, it would lose to a parallel loop that probes a row at a time. */
static void
recost_loop(JoinPath *loop)
{
	Cost scans = loop->outerjoinpath->rows * BLOOM_SCAN_COST_SHARE *
				 loop->innerjoinpath->total_cost;

	loop->path.total_cost =
		Min(loop->path.total_cost, loop->path.startup_cost +
									   loop->outerjoinpath->total_cost + scans +
									   cpu_tuple_cost * loop->path.rows);
}

/*
 * Where a nested loop scans the table for each filter and then probes, let the
 * scan probe.  The table must have no clause of its own, as the probe might be
 * sorted before it.
 */
void
bloom_offer_inner_scan(PlannerInfo *root, RelOptInfo *join, RelOptInfo *outer,
					   RelOptInfo *inner, List *clauses)
{
	ParamPathInfo *parameters;
	ListCell *cell;

	if (outer->reloptkind != RELOPT_BASEREL || inner->reloptkind != RELOPT_BASEREL ||
		inner->baserestrictinfo != NIL ||
		!joins_by_probe(root, clauses, outer, inner) || !may_probe_ahead(root, inner))
		return;

	parameters = get_baserel_parampathinfo(root, inner, outer->relids);
	if (!equal(parameters->ppi_clauses, clauses))
		return;

	foreach(cell, join->pathlist)
	{
		JoinPath *loop = lfirst(cell);
		Path *scan;

		if (!IsA(loop, NestPath) || loop->path.param_info != NULL ||
			loop->innerjoinpath->parent != inner)
			continue;

		/* Computed filters are few, and a BloomScan for each beats rereading a copy. */
		scan = loop->innerjoinpath;
		if (IsA(scan, MaterialPath) && outer->rtekind != RTE_RELATION)
			scan = ((MaterialPath *) scan)->subpath;
		if (is_plain_seq_scan(scan))
		{
			Assert(loop->outerjoinpath->parent == outer);
			loop->innerjoinpath = scan_path_like(scan);
			loop->innerjoinpath->param_info = parameters;
			loop->joinrestrictinfo = NIL;
			if (inner->partial_pathlist != NIL)
				recost_loop(loop);
		}
	}
}
