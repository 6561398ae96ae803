/*
 * path_tree.h
 *	  Looking into a finished path, and changing a copy of it.
 */
#ifndef BLOOM_PATH_TREE_H
#define BLOOM_PATH_TREE_H

#include "nodes/pathnodes.h"

#include "planner/planning.h"

extern List *bloom_inputs(Path *path);
extern Path *bloom_with_inputs(Path *path, List *inputs);
extern Path *bloom_serial_copy(Path *path);
extern List *bloom_bare_clauses(List *restrictions);
extern List *bloom_conditions_at(const Path *path);
extern List *bloom_expressions_at(const Path *path);
extern bool bloom_join_reads_first(const JoinPath *join, bool is_outer);
extern void bloom_share_subqueries(Path *path);

static inline Path *
bloom_only_input(Path *path)
{
	List *inputs = bloom_inputs(path);

	Assert(list_length(inputs) == 1);
	return linitial(inputs);
}

static inline bool
bloom_is_join(const Path *path)
{
	return IsA(path, HashPath) || IsA(path, MergePath) || IsA(path, NestPath);
}

static inline bool
bloom_is_append(const Path *path)
{
	return IsA(path, AppendPath) || IsA(path, MergeAppendPath);
}

static inline bool
bloom_is_gather(const Path *path)
{
	return IsA(path, GatherPath) || IsA(path, GatherMergePath);
}

static inline bool
bloom_is_table_scan(const Path *path)
{
	return path->pathtype == T_SeqScan || IsA(path, IndexPath) ||
		   IsA(path, BitmapHeapPath);
}

/*
 * Rows that a table function or a trigger has put aside, or that the statement lists.
 */
static inline bool
bloom_is_stored_rows(const Path *path)
{
	return path->pathtype == T_NamedTuplestoreScan ||
		   ((path->pathtype == T_ValuesScan || path->pathtype == T_FunctionScan) &&
			list_member_ptr(bloom_planning->listed_rows, path->parent));
}

/* Whether it returns each row of its one input, and at most sorts or extends it. */
static inline bool
bloom_passes_all_rows(const Path *path)
{
	return IsA(path, ProjectionPath) || IsA(path, SortPath) ||
		   IsA(path, IncrementalSortPath) || IsA(path, MaterialPath) ||
		   bloom_is_gather(path);
}

/* Whether each process that runs it returns only its own share of the rows. */
static inline bool
bloom_is_partial(const Path *path)
{
	return path->parallel_workers > 0;
}

static inline double
bloom_total_rows(const Path *path)
{
	return path->rows * (path->parallel_workers + 1);
}

#endif
