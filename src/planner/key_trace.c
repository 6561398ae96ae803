/*
 * key_trace.c
 *	  Following a key down a path, to the tables that it comes from.
 *
 * A key can go down to an input if two things hold.  Each key that comes out of the
 * node went in through that input.  And taking some keys away from that input takes
 * their rows out of the result, but changes no other row.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "executor/probe_clause.h"
#include "key/comparison.h"
#include "planner/expressions.h"
#include "planner/harmless.h"
#include "planner/index_match.h"
#include "planner/key_trace.h"
#include "planner/path_tree.h"
#include "planner/rereading.h"

/* Leaves out a field that cannot be hashed.  Part of a key still rules rows out. */
void
bloom_add_field(BloomKeyed *keyed, Node *field, Oid equality, Oid collation)
{
	List *hasher;
	List *unused;

	if (bloom_is_repeatable(field) &&
		bloom_hashers_for(equality, collation, exprType(field), &hasher, &unused))
	{
		keyed->fields = lappend(keyed->fields, field);
		keyed->hashers = lappend(keyed->hashers, hasher);
		keyed->equalities = lappend(
			keyed->equalities, bloom_equality(equality, collation, exprType(field)));
	}
}

static void
add_clause_fields(BloomKeyed *keyed, List *clauses)
{
	PathTarget *input = bloom_only_input(keyed->path)->pathtarget;
	ListCell *clause;
	ListCell *cell;

	foreach(clause, clauses)
	{
		SortGroupClause *group = lfirst_node(SortGroupClause, clause);

		foreach(cell, input->exprs)
		{
			if (get_pathtarget_sortgroupref(input, foreach_current_index(cell)) ==
				group->tleSortGroupRef)
				bloom_add_field(keyed, lfirst(cell), group->eqop,
								exprCollation(lfirst(cell)));
		}
	}
}

static void
add_pathkey_fields(BloomKeyed *keyed, const UpperUniquePath *unique)
{
	ListCell *cell;

	for (int i = 0; i < unique->numkeys; i++)
	{
		PathKey *pathkey = list_nth(unique->path.pathkeys, i);
		EquivalenceClass *class = pathkey->pk_eclass;

		foreach(cell, unique->subpath->pathtarget->exprs)
		{
			EquivalenceMember *member =
				find_ec_member_matching_expr(class, lfirst(cell), NULL);
			Oid type = member ? member->em_datatype : InvalidOid;

			if (member == NULL)
				continue;
			bloom_add_field(keyed, lfirst(cell),
							get_opfamily_member(pathkey->pk_opfamily, type, type,
												BTEqualStrategyNumber),
							class->ec_collation);
			break;
		}
	}
}

static void
add_semijoin_fields(BloomKeyed *keyed, const UniquePath *unique)
{
	ListCell *field;
	ListCell *operator;

	forboth(field, unique->uniq_exprs, operator, unique->in_operators)
	{
		Oid equality;

		if (get_compatible_hash_operators(lfirst_oid(operator), NULL, &equality))
			bloom_add_field(keyed, lfirst(field), equality,
							exprCollation(lfirst(field)));
	}
}

static bool
is_grouping(const Path *path)
{
	return IsA(path, AggPath) || IsA(path, GroupPath) || IsA(path, WindowAggPath) ||
		   IsA(path, UniquePath) || IsA(path, UpperUniquePath);
}

/* The key by which the path forms groups or partitions.  It may have no fields. */
BloomKeyed
bloom_group_key(const BloomSite *site, Path *grouping)
{
	BloomKeyed keyed = {*site, grouping};

	if (IsA(grouping, AggPath))
		add_clause_fields(&keyed, ((AggPath *) grouping)->groupClause);
	else if (IsA(grouping, GroupPath))
		add_clause_fields(&keyed, ((GroupPath *) grouping)->groupClause);
	else if (IsA(grouping, WindowAggPath))
		add_clause_fields(&keyed,
						  ((WindowAggPath *) grouping)->winclause->partitionClause);
	else if (IsA(grouping, UpperUniquePath))
		add_pathkey_fields(&keyed, (UpperUniquePath *) grouping);
	else if (IsA(grouping, UniquePath))
		add_semijoin_fields(&keyed, (UniquePath *) grouping);
	return keyed;
}

static bool
has_field(const BloomKeyed *keyed, Node *field, List *hasher)
{
	ListCell *own_field;
	ListCell *own_hasher;

	forboth(own_field, keyed->fields, own_hasher, keyed->hashers)
	{
		if (equal(bloom_without_relabeling(lfirst(own_field)),
				  bloom_without_relabeling(field)) &&
			equal(lfirst(own_hasher), hasher))
			return true;
	}
	return false;
}

/* Whether all rows of a group have one hash, so that a filter keeps all or none. */
static bool
keeps_groups_whole(const BloomKeyed *keyed)
{
	BloomKeyed group = bloom_group_key(&keyed->site, keyed->path);
	ListCell *field;
	ListCell *hasher;

	forboth(field, keyed->fields, hasher, keyed->hashers)
	{
		if (!has_field(&group, lfirst(field), lfirst(hasher)))
			return false;
	}
	return true;
}

static bool
may_enter_join(const JoinPath *join, bool is_outer)
{
	JoinType type = join->jointype;
	bool only_its_rows_come_out =
		is_outer
			? type == JOIN_LEFT || type == JOIN_SEMI || type == JOIN_ANTI
			: type == JOIN_RIGHT || type == JOIN_RIGHT_SEMI || type == JOIN_RIGHT_ANTI;

	/* A merge join goes back to marks in its inner input, which our nodes cannot. */
	if (IsA(join, MergePath) && !is_outer &&
		((const MergePath *) join)->innersortkeys == NIL)
		return false;

	/* With fewer rows on this side, less of the other may be read. */
	return (type == JOIN_INNER || only_its_rows_come_out) &&
		   bloom_path_is_harmless(is_outer ? join->innerjoinpath : join->outerjoinpath);
}

/* A subquery that locks rows finds them by the names of its topmost node's columns. */
static bool
may_enter_subquery(PlannerInfo *root, const RelOptInfo *rel)
{
	return !planner_rt_fetch(rel->relid, root)->security_barrier &&
		   rel->subroot->rowMarks == NIL;
}

static List *
fields_below(const BloomKeyed *keyed, Path *input, int number)
{
	Path *path = keyed->path;

	if (bloom_is_append(path))
		return bloom_translate(keyed->fields, path->pathtarget->exprs,
							   input->pathtarget->exprs);
	if (IsA(path, SubqueryScanPath))
		return may_enter_subquery(keyed->site.root, path->parent)
				   ? bloom_translate_to_subquery(keyed->fields,
												 (SubqueryScanPath *) path)
				   : NIL;
	if (!bloom_is_computable(keyed->fields, input))
		return NIL;
	if (bloom_passes_all_rows(path) ||
		(is_grouping(path) && keeps_groups_whole(keyed)) ||
		(bloom_is_join(path) && may_enter_join((JoinPath *) path, number == 0)))
		return keyed->fields;
	return NIL;
}

/* Takes the key down to the input with that number, if it can go there. */
bool
bloom_key_step(const BloomKeyed *keyed, Path *input, int number, BloomKeyed *below)
{
	List *fields = input->param_info ? NIL : fields_below(keyed, input, number);

	if (fields == NIL || !bloom_is_repeatable((Node *) fields) ||
		!bloom_node_is_repeatable(keyed->path))
		return false;
	*below = (BloomKeyed){bloom_site_of_input(&keyed->site, keyed->path, number), input,
						  fields, keyed->hashers};
	return true;
}

static bool
step_to_any_input(BloomKeyed *keyed)
{
	ListCell *cell;

	foreach(cell, bloom_inputs(keyed->path))
	{
		if (bloom_key_step(keyed, lfirst(cell), foreach_current_index(cell), keyed))
			return true;
	}
	return false;
}

/*
 * Finds rows that can be read again, and that have all the path's keys.  Unless the
 * search passes a join, they have each key at least as often as the path does.
 */
bool
bloom_find_source(const BloomKeyed *keyed, bool through_joins, BloomSource *source)
{
	BloomKeyed *at = &source->keyed;
	PathTarget *target = create_empty_pathtarget();
	bool is_all_read = false;
	bool has_conditions = false;

	*at = *keyed;
	for (;;)
	{
		Path *path = at->path;

		/* A subquery may sort its rows before it computes the key for some of them. */
		is_all_read |=
			at->site.root == keyed->site.root && at->site.need == BLOOM_NEED_ALL;
		if (bloom_is_append(path) || (bloom_is_join(path) && !through_joins) ||
			(IsA(path, SubqueryScanPath) && path->parent->subroot->init_plans != NIL) ||
			!step_to_any_input(at))
			break;
		has_conditions |= bloom_is_join(path) || bloom_conditions_at(path) != NIL;
	}

	/* A Gather computes its parameters when it starts, whether they are used or not. */
	source->is_surely_read =
		is_all_read && !has_conditions && !keyed->site.under_gather;
	target->exprs = at->fields;
	source->reading = bloom_reread(at->site.root, at->path, target, 0);
	return source->reading != NULL;
}
