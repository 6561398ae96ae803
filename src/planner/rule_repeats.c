/*
 * rule_repeats.c
 *	  The repeats rule: only the rows whose key repeats go on.
 *
 * It applies where a key that occurs once cannot be in the result: below a condition
 * on a count or a rank, and in a join of a table to its other rows.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "planner/expressions.h"
#include "planner/joins.h"
#include "planner/lone_rows.h"
#include "planner/path_tree.h"
#include "planner/rules.h"
#include "planner/statement_filters.h"

/* The two tables, and the number that an outer join has. */
#define MAX_SELF_JOIN_RELIDS 3

/* The path, or a window below it, whose lone rows fail a condition.  Or NULL. */
static Path *
find_grouping(Path *path, List *conditions)
{
	while (IsA(path, WindowAggPath) || IsA(path, AggPath) ||
		   bloom_passes_all_rows(path))
	{
		if (bloom_rejects_lone_rows(path, conditions))
			return path;
		if (IsA(path, AggPath))
			break;
		path = bloom_only_input(path);
	}
	return NULL;
}

static Path *
repeats_in_groups(const BloomSite *site, Path *path)
{
	/* A window below another passes on the rows that fail its condition. */
	bool drops_rows = !IsA(path, WindowAggPath) || ((WindowAggPath *) path)->topwindow;
	List *conditions =
		list_concat(drops_rows ? bloom_conditions_at(path) : NIL, site->conditions);
	Path *grouping = conditions ? find_grouping(path, conditions) : NULL;
	BloomPruneRequest request;
	BloomKeyed keyed;
	BloomKeyed input;

	if (grouping == NULL || bloom_is_partial(path) ||
		(IsA(grouping, AggPath) && grouping != path))
		return NULL;

	/* A window above the grouping must not miss the rows either. */
	keyed = bloom_group_key(site, grouping);
	keyed.path = path;
	if (!bloom_key_step(&keyed, bloom_only_input(path), 0, &input) ||
		!bloom_add_repeats_filter(&input, true, &request))
		return NULL;
	return bloom_choice_path(
		site, &request,
		bloom_with_inputs(path, list_make1(bloom_prune(&input, &request))), path,
		false);
}

static RangeTblEntry *
table_of(const BloomKeyed *side)
{
	RelOptInfo *rel = side->path->parent;

	return IS_SIMPLE_REL(rel) && rel->rtekind == RTE_RELATION
			   ? planner_rt_fetch(rel->relid, side->site.root)
			   : NULL;
}

/* Whether the two say the same, one of the left side's row and one of the right's. */
static bool
are_mirrored(const BloomJoin *join, void *left, void *right)
{
	Node *mirrored = copyObject((Node *) right);

	ChangeVarNodes(mirrored, (int) join->sides[BLOOM_RIGHT].path->parent->relid,
				   (int) join->sides[BLOOM_LEFT].path->parent->relid, 0);
	return equal(left, mirrored);
}

static bool
is_false_for_equals(Oid operator)
{
	Oid negator = get_negator(operator);
	Oid family;
	Oid type;
	BloomOrderingKind kind;

	return get_ordering_op_properties(operator, & family, &type, &kind) ||
		   (OidIsValid(negator) && get_mergejoin_opfamilies(negator) != NIL);
}

/* Whether a clause such as a.id < b.id keeps each row from matching itself. */
static bool
joins_other_rows(const BloomJoin *join)
{
	ListCell *cell;

	foreach(cell, join->clauses)
	{
		RestrictInfo *restriction = lfirst(cell);
		OpExpr *clause = (OpExpr *) restriction->clause;

		if (restriction->can_join && is_false_for_equals(clause->opno) &&
			!(IS_OUTER_JOIN(join->type) &&
			  RINFO_IS_PUSHED_DOWN(restriction, join->plain->path.parent->relids)) &&
			(are_mirrored(join, linitial(clause->args), lsecond(clause->args)) ||
			 are_mirrored(join, lsecond(clause->args), linitial(clause->args))))
			return true;
	}
	return false;
}

/* Leaves the sides only the fields that are the same for both. */
static void
keep_mirrored_fields(BloomJoin *join)
{
	BloomKeyed *left = &join->sides[BLOOM_LEFT];
	BloomKeyed *right = &join->sides[BLOOM_RIGHT];

	for (int i = list_length(left->fields) - 1; i >= 0; i--)
	{
		if (are_mirrored(join, list_nth(left->fields, i), list_nth(right->fields, i)))
			continue;
		for (BloomKeyed *side = join->sides; side < join->sides + 2; side++)
		{
			side->fields = list_delete_nth_cell(side->fields, i);
			side->hashers = list_delete_nth_cell(side->hashers, i);
		}
	}
}

/* A side that has all the rows of the other, or NULL. */
static const BloomKeyed *
side_with_all_rows(const BloomJoin *join)
{
	const BloomKeyed *left = &join->sides[BLOOM_LEFT];
	const BloomKeyed *right = &join->sides[BLOOM_RIGHT];
	List *left_conditions = bloom_bare_clauses(left->path->parent->baserestrictinfo);
	List *right_conditions = bloom_bare_clauses(right->path->parent->baserestrictinfo);

	if (left_conditions == NIL || are_mirrored(join, left_conditions, right_conditions))
		return left;
	return right_conditions == NIL ? right : NULL;
}

static bool
is_self_join(const BloomJoin *join)
{
	RangeTblEntry *left = table_of(&join->sides[BLOOM_LEFT]);
	RangeTblEntry *right = table_of(&join->sides[BLOOM_RIGHT]);

	return left && right && left->relid == right->relid && left->inh == right->inh;
}

static Path *
repeats_in_self_join(const BloomSite *site, Path *path)
{
	BloomPruneRequest request;
	const BloomKeyed *all_rows;
	BloomKeyed source;
	BloomJoin join;
	Path *sides[2];

	if (bms_num_members(path->parent->relids) > MAX_SELF_JOIN_RELIDS ||
		!bloom_describe_new_join(site, path, &join) || !is_self_join(&join) ||
		!joins_other_rows(&join))
		return NULL;

	keep_mirrored_fields(&join);
	all_rows = side_with_all_rows(&join);
	for (int i = 0; i < 2; i++)
		sides[i] = join.sides[i].path;
	if (all_rows == NULL || all_rows->fields == NIL ||
		bloom_hash_join(&join, sides, BLOOM_RIGHT) == NULL)
		return NULL;

	/* If the join reads one side whole before its first row, a first pass is no delay.
	 */
	source = *all_rows;
	source.site.need = Max(join.sides[0].site.need, join.sides[1].site.need);
	source.site.streams = join.sides[0].site.streams && join.sides[1].site.streams;
	if (!bloom_add_repeats_filter(&source, false, &request))
		return NULL;

	for (int i = 0; i < 2; i++)
	{
		if (bloom_may_prune_side(&join, i))
			sides[i] = bloom_prune(&join.sides[i], &request);
	}
	return bloom_choice_path(site, &request, bloom_hash_join(&join, sides, BLOOM_RIGHT),
							 path, false);
}

Path *
bloom_rule_repeats(const BloomSite *site, Path *path)
{
	if (IsA(path, AggPath) || IsA(path, WindowAggPath))
		return repeats_in_groups(site, path);
	return bloom_is_join(path) ? repeats_in_self_join(site, path) : NULL;
}
