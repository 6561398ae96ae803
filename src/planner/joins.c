/*
 * joins.c
 *	  A join as the rules see it, and the hash join that they make of it.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "executor/probe_clause.h"
#include "key/comparison.h"
#include "planner/expressions.h"
#include "planner/harmless.h"
#include "planner/index_match.h"
#include "planner/joins.h"
#include "planner/path_tree.h"
#include "planner/rereading.h"

static bool
describe_sides(const BloomSite *site, Path *path, BloomJoin *join)
{
	JoinPath *plain = (JoinPath *) path;
	JoinType type;
	JoinType mirrored;

	if (!bloom_is_join(path) || plain->jointype == JOIN_FULL)
		return false;
	type = plain->jointype;
	mirrored = type == JOIN_RIGHT		 ? JOIN_LEFT
			   : type == JOIN_RIGHT_SEMI ? JOIN_SEMI
			   : type == JOIN_RIGHT_ANTI ? JOIN_ANTI
										 : type;
	*join =
		(BloomJoin){*site, plain, mirrored, mirrored == type, plain->joinrestrictinfo};
	join->sides[!join->left_is_outer] =
		(BloomKeyed){bloom_site_of_input(site, path, 0), plain->outerjoinpath};
	join->sides[join->left_is_outer] =
		(BloomKeyed){bloom_site_of_input(site, path, 1), plain->innerjoinpath};
	return true;
}

/* Adds a field to the key of each side, if the clause is an = between the two. */
static bool
add_equality(BloomJoin *join, RestrictInfo *restriction)
{
	OpExpr *clause = (OpExpr *) restriction->clause;
	List *hashers[2];
	int first;

	if (!restriction->can_join || !OidIsValid(restriction->hashjoinoperator) ||
		!OidIsValid(get_commutator(clause->opno)) ||
		!bloom_is_repeatable((Node *) clause) ||
		(IS_OUTER_JOIN(join->type) &&
		 RINFO_IS_PUSHED_DOWN(restriction, join->plain->path.parent->relids)))
		return false;

	first = bms_is_subset(restriction->left_relids,
						  join->sides[BLOOM_LEFT].path->parent->relids)
				? BLOOM_LEFT
				: BLOOM_RIGHT;
	if (!bloom_is_computable(list_make1(linitial(clause->args)),
							 join->sides[first].path) ||
		!bloom_is_computable(list_make1(lsecond(clause->args)),
							 join->sides[!first].path) ||
		!bloom_hashers_for(clause->opno, clause->inputcollid,
						   exprType(linitial(clause->args)), &hashers[0], &hashers[1]))
		return false;

	for (int i = 0; i < 2; i++)
	{
		BloomKeyed *side = &join->sides[i == 0 ? first : !first];

		side->fields = lappend(side->fields, list_nth(clause->args, i));
		side->hashers = lappend(side->hashers, hashers[i]);
		side->equalities = lappend(
			side->equalities,
			bloom_equality(i == 0 ? clause->opno : get_commutator(clause->opno),
						   clause->inputcollid, exprType(list_nth(clause->args, !i))));
	}
	join->hash_clauses = lappend(join->hash_clauses, restriction);
	return true;
}

/*
 * Describes a hash or merge join as it is.  The keys have only what it evaluates for
 * each row anyway.  Returns false if there are none.
 */
bool
bloom_describe_join(const BloomSite *site, Path *path, BloomJoin *join)
{
	bool has_skipped = false;
	ListCell *cell;

	if (IsA(path, NestPath) || !describe_sides(site, path, join))
		return false;
	foreach(cell, IsA(path, HashPath) ? ((HashPath *) path)->path_hashclauses
									  : ((MergePath *) path)->path_mergeclauses)
	{
		RestrictInfo *restriction = lfirst(cell);

		/*
		 * A NULL in a field that we skip would keep the join from evaluating this one.
		 */
		if (!has_skipped || bloom_is_harmless((Node *) restriction->clause))
			has_skipped |= !add_equality(join, restriction);
	}
	return join->hash_clauses != NIL;
}

/* Takes back the clauses that a nested loop has given to its inner scan. */
static bool
undo_lookups(BloomJoin *join, BloomKeyed *inner)
{
	Path *lookup = inner->path;
	Path *whole = lookup->parent->cheapest_total_path;

	if (!IS_SIMPLE_REL(lookup->parent) || lookup->param_info->ppi_clauses == NIL ||
		whole == NULL || !bloom_path_is_harmless(whole))
		return false;
	join->clauses = list_concat_copy(join->clauses, lookup->param_info->ppi_clauses);
	inner->path = bloom_reread(join->site.root, whole, lookup->pathtarget, 0);
	return inner->path != NULL;
}

/* The server may run a semijoin as an inner join, once it has made one side unique. */
static void
undo_unique(BloomJoin *join, int side)
{
	BloomKeyed unique = join->sides[side];
	BloomKeyed other = join->sides[!side];
	ListCell *cell;

	foreach(cell, join->site.root->join_info_list)
	{
		SpecialJoinInfo *semijoin = lfirst(cell);

		if (join->type == JOIN_INNER && IsA(unique.path, UniquePath) &&
			semijoin->jointype == JOIN_SEMI &&
			bms_equal(semijoin->syn_righthand, unique.path->parent->relids) &&
			bms_is_subset(semijoin->min_lefthand, other.path->parent->relids))
		{
			unique.path = bloom_only_input(unique.path);
			join->type = JOIN_SEMI;
			join->sides[BLOOM_LEFT] = other;
			join->sides[BLOOM_RIGHT] = unique;
		}
	}
}

/* Lets all processes of a partial join share the side's rows, if they can. */
static void
share_side(const BloomJoin *join, BloomKeyed *side)
{
	int workers = join->plain->path.parallel_workers;
	Path *partial;

	if (workers == 0 || bloom_is_partial(side->path))
		return;
	partial =
		bloom_reread(join->site.root, side->path, side->path->pathtarget, workers);
	if (partial)
		side->path = partial;
}

/*
 * Describes a join that a new hash join may replace.  That one reads other rows and in
 * another order, so all must be harmless.  The sides keep the sites that they have now,
 * except that their order does not matter.
 */
bool
bloom_describe_new_join(const BloomSite *site, Path *path, BloomJoin *join)
{
	BloomKeyed *inner;
	List *columns = NIL;
	List *clauses;
	ListCell *cell;

	if (!describe_sides(site, path, join) || !enable_hashjoin ||
		(bloom_is_partial(path) && !enable_parallel_hash) ||
		bloom_owes_order(site, path) || !bloom_path_is_harmless(path))
		return false;

	inner = &join->sides[join->left_is_outer];
	if (IsA(path, NestPath))
		inner->site = join->sides[!join->left_is_outer].site;
	if (inner->path->param_info && !undo_lookups(join, inner))
		return false;
	undo_unique(join, BLOOM_LEFT);
	undo_unique(join, BLOOM_RIGHT);

	for (BloomKeyed *side = join->sides; side < join->sides + 2; side++)
	{
		side->site.order_matters = false;
		side->site.host_is_fixed = true;
		share_side(join, side);
		columns = list_concat(columns, side->path->pathtarget->exprs);
	}

	/* An index can test a column that its scan does not return. */
	clauses = extract_actual_clauses(join->clauses, false);
	if (bloom_translate(clauses, columns, columns) == NIL ||
		!bloom_is_harmless((Node *) clauses))
		return false;
	foreach(cell, join->clauses)
		(void) add_equality(join, lfirst(cell));
	return join->hash_clauses != NIL;
}

/*
 * The hash join of new paths for the sides.  It hashes the given side where the type of
 * join allows that, and else the other.  Returns NULL if a partial join has no partial
 * side to probe with.
 */
Path *
bloom_hash_join(const BloomJoin *join, Path *const *sides, int hashed)
{
	HashPath *hash = makeNode(HashPath);
	Path *path = &hash->jpath.path;
	bool is_partial = bloom_is_partial(&join->plain->path);
	Path *outer;
	Path *inner;

	if (join->type != JOIN_INNER)
		hashed = BLOOM_RIGHT;
	else if (is_partial && !bloom_is_partial(sides[!hashed]))
		hashed = !hashed;
	outer = sides[!hashed];
	inner = sides[hashed];
	if (is_partial != bloom_is_partial(outer))
		return NULL;

	*path = join->plain->path;
	NodeSetTag(path, T_HashPath);
	path->pathtype = T_HashJoin;
	path->pathkeys = NIL;
	path->parallel_aware = bloom_is_partial(inner);
	path->parallel_safe &= outer->parallel_safe && inner->parallel_safe;
	path->startup_cost =
		outer->startup_cost + inner->total_cost + cpu_tuple_cost * inner->rows;
	path->total_cost = path->startup_cost + outer->total_cost - outer->startup_cost +
					   cpu_operator_cost * outer->rows;

	hash->jpath.jointype = join->type;
	hash->jpath.outerjoinpath = outer;
	hash->jpath.innerjoinpath = inner;
	hash->jpath.joinrestrictinfo = join->clauses;
	hash->path_hashclauses = join->hash_clauses;
	hash->inner_rows_total = bloom_total_rows(inner);

	/* The executor counts batches itself.  This keeps unused columns out of them. */
	hash->num_batches = 2;
	return path;
}
