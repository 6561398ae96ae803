/*
 * rule_not_in.c
 *	  Turning NOT IN into a join, so that the match rule can take it.
 *
 * Past work_mem, the server reads the subquery of a NOT IN again for each row.  So
 *
 * 	x NOT IN (SELECT k FROM t)
 *
 * becomes
 *
 * 	NOT EXISTS (SELECT FROM t WHERE x = k)
 * 	AND NOT EXISTS (SELECT FROM t WHERE k IS NULL)
 * 	AND (x IS NOT NULL OR NOT EXISTS (SELECT FROM t))
 *
 * With several columns, a NULL does not settle the answer, and the NOT IN itself stays
 * for the case that there is one.
 */
#include "postgres.h"

#include "access/relation.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_relation.h"
#include "rewrite/rewriteManip.h"
#include "storage/bufmgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "planner/harmless.h"
#include "planner/planning.h"
#include "planner/rules.h"

/* The rows of a smaller table fit into any usual work_mem. */
#define MIN_PAGES 64

static List *
conjuncts(Node *condition)
{
	List *all = NIL;
	ListCell *cell;

	if (!is_andclause(condition))
		return condition ? list_make1(condition) : NIL;
	foreach(cell, ((BoolExpr *) condition)->args)
		all = list_concat(all, conjuncts(lfirst(cell)));
	return all;
}

/* Whether the query's tables may be large.  Asking this is cheaper than copying it. */
static bool
may_read_much(const Query *query)
{
	bool is_large = false;
	ListCell *cell;

	foreach(cell, query->rtable)
	{
		RangeTblEntry *entry = lfirst(cell);
		Relation table;

		if (entry->rtekind != RTE_RELATION)
		{
			is_large |= entry->subquery == NULL || may_read_much(entry->subquery);
			continue;
		}
		table = relation_open(entry->relid, NoLock);
		is_large |= table->rd_rel->relhassubclass ||
					(RELKIND_HAS_STORAGE(table->rd_rel->relkind) &&
					 RelationGetNumberOfBlocks(table) >= MIN_PAGES);
		relation_close(table, NoLock);
	}
	return is_large;
}

/* The sublink, if the condition is a NOT IN that could be a hash join. */
static SubLink *
as_not_in(Node *condition)
{
	SubLink *link =
		is_notclause(condition) ? (SubLink *) get_notclausearg(condition) : NULL;
	ListCell *cell;

	if (link == NULL || !IsA(link, SubLink) || link->subLinkType != ANY_SUBLINK ||
		!(bloom_always() || may_read_much(castNode(Query, link->subselect))) ||
		contain_vars_of_level(link->subselect, 1) ||
		checkExprHasSubLink(link->testexpr))
		return NULL;
	foreach(cell, conjuncts(link->testexpr))
	{
		OpExpr *test = lfirst(cell);

		if (!IsA(test, OpExpr) || list_length(test->args) != 2 ||
			!op_strict(test->opno) ||
			!op_hashjoinable(test->opno, exprType(linitial(test->args))) ||
			!contain_vars_of_level(linitial(test->args), 0))
			return NULL;
	}
	return link;
}

static bool
has_not_in(Node *node, void *unused)
{
	ListCell *cell;

	if (node == NULL)
		return false;
	if (!IsA(node, Query))
		return expression_tree_walker(node, has_not_in, NULL);

	if (((Query *) node)->hasSubLinks)
	{
		foreach(cell, conjuncts(((Query *) node)->jointree->quals))
		{
			if (as_not_in(lfirst(cell)))
				return true;
		}
		return query_tree_walker((Query *) node, has_not_in, NULL,
								 QTW_IGNORE_JOINALIASES);
	}

	/* Most statements come this way, so leave their expressions out. */
	foreach(cell, ((Query *) node)->rtable)
	{
		if (has_not_in((Node *) lfirst_node(RangeTblEntry, cell)->subquery, NULL))
			return true;
	}
	return has_not_in((Node *) ((Query *) node)->cteList, NULL);
}

static bool part_may_do_harm(Node *node, void *unused);

/* The planner will put an expression, which we have not seen, in such a column's place.
 */
static bool
has_virtual_column(Oid relid)
{
	Relation table = relation_open(relid, NoLock);
	bool has_one = false;

	for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
	{
		char kind = TupleDescAttr(RelationGetDescr(table), i)->attgenerated;

		has_one |= kind != '\0' && kind != ATTRIBUTE_GENERATED_STORED;
	}
	relation_close(table, NoLock);
	return has_one;
}

/* Whether the query may do harm in finding its rows, or in any of its subqueries. */
static bool
search_may_do_harm(Query *query)
{
	Node *outputs = (Node *) list_make5(
		query->targetList, query->returningList, query->onConflict,
		query->withCheckOptions, list_make2(query->limitCount, query->limitOffset));
	ListCell *cell;

	/* If others change a row, a join rechecks it in another way than NOT IN does. */
	if (query->rowMarks != NIL || query->hasRecursive ||
		(query->commandType != CMD_SELECT && query->commandType != CMD_INSERT))
		return true;

	foreach(cell, query->rtable)
	{
		RangeTblEntry *entry = lfirst(cell);
		bool gives_rows_to_insert = query->commandType == CMD_INSERT && entry->subquery;

		if ((entry->rtekind == RTE_RELATION && has_virtual_column(entry->relid)) ||
			(gives_rows_to_insert
				 ? search_may_do_harm(entry->subquery)
				 : range_table_entry_walker(entry, part_may_do_harm, NULL, 0)))
			return true;
	}
	return part_may_do_harm(
			   (Node *) list_make3(query->jointree, query->havingQual, query->cteList),
			   NULL) ||
		   (checkExprHasSubLink(outputs) && part_may_do_harm(outputs, NULL));
}

static bool
part_may_do_harm(Node *node, void *unused)
{
	Query *query = (Query *) node;

	if (node == NULL || IsA(node, RangeTblRef))
		return false;

	/* These may give other rows each time that they are read. */
	if (IsA(node, Query))
		return query->commandType != CMD_SELECT || query->limitCount ||
			   query->limitOffset || query->hasDistinctOn || query->hasWindowFuncs ||
			   search_may_do_harm(query) ||
			   part_may_do_harm((Node *) query->targetList, NULL);

	/* A subquery that stands for one value fails if it has two rows. */
	if (IsA(node, SubLink)
			? ((SubLink *) node)->subLinkType == EXPR_SUBLINK ||
				  ((SubLink *) node)->subLinkType == ROWCOMPARE_SUBLINK
			: !IsA(node, FromExpr) && !IsA(node, JoinExpr) &&
				  !IsA(node, CommonTableExpr) && !bloom_is_harmless_step(node))
		return true;
	return expression_tree_walker(node, part_may_do_harm, NULL);
}

static Node *
with_columns(Node *node, void *unused)
{
	Param *column = (Param *) node;

	if (node && IsA(node, Param) && column->paramkind == PARAM_SUBLINK)
		return (Node *) makeVar(1, (AttrNumber) column->paramid, column->paramtype,
								column->paramtypmod, column->paramcollid, 0);
	return expression_tree_mutator(node, with_columns, NULL);
}

/* NOT EXISTS on the link's subquery, with a condition in the terms of its test. */
static Expr *
no_row_has(SubLink *link, Expr *condition)
{
	Query *rows = copyObject(castNode(Query, link->subselect));
	Query *query = makeNode(Query);
	RangeTblRef *reference = makeNode(RangeTblRef);
	SubLink *exists = makeNode(SubLink);

	condition = copyObject(condition);
	IncrementVarSublevelsUp((Node *) condition, 1, 0);
	IncrementVarSublevelsUp((Node *) rows, 1, 1);

	query->commandType = CMD_SELECT;
	query->rtable =
		list_make1(addRangeTableEntryForSubquery(make_parsestate(NULL), rows,
												 makeAlias("not_in", NIL), false, true)
					   ->p_rte);
	reference->rtindex = 1;
	query->jointree =
		makeFromExpr(list_make1(reference), with_columns((Node *) condition, NULL));

	exists->subLinkType = EXISTS_SUBLINK;
	exists->subselect = (Node *) query;
	exists->location = -1;
	return make_notclause((Expr *) exists);
}

/* Tests one argument of each of the link's comparisons. */
static List *
null_tests(SubLink *link, int argument, NullTestType type)
{
	List *tests = NIL;
	ListCell *cell;

	foreach(cell, conjuncts(link->testexpr))
	{
		NullTest *test = makeNode(NullTest);

		test->arg =
			copyObject((Expr *) list_nth(lfirst_node(OpExpr, cell)->args, argument));
		test->nulltesttype = type;
		test->location = -1;
		tests = lappend(tests, test);
	}
	return tests;
}

static List *
rewrite_not_in(Node *condition, SubLink *link)
{
	List *is_not_null = null_tests(link, 0, IS_NOT_NULL);
	List *is_null = null_tests(link, 1, IS_NULL);
	Expr *no_match = no_row_has(link, (Expr *) link->testexpr);

	if (list_length(is_null) == 1)
		return list_make3(no_match, no_row_has(link, linitial(is_null)),
						  make_orclause(lappend(is_not_null, no_row_has(link, NULL))));
	return list_make2(
		no_match, make_orclause(list_make2(
					  make_andclause(lappend(is_not_null,
											 no_row_has(link, make_orclause(is_null)))),
					  condition)));
}

static bool
rewrite(Node *node, void *unused)
{
	Query *query = (Query *) node;
	List *conditions = NIL;
	ListCell *cell;

	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, rewrite, NULL);

	/* Each rewrite copies a subquery three times, so none is done inside another. */
	foreach(cell, conjuncts(query->jointree->quals))
	{
		SubLink *link = as_not_in(lfirst(cell));

		if (link)
			conditions = list_concat(conditions, rewrite_not_in(lfirst(cell), link));
		else
		{
			(void) rewrite(lfirst(cell), NULL);
			conditions = lappend(conditions, lfirst(cell));
		}
	}
	if (conditions != NIL)
		query->jointree->quals = (Node *) make_ands_explicit(conditions);
	(void) rewrite((Node *) query->cteList, NULL);
	return range_table_walker(query->rtable, rewrite, NULL, QTW_IGNORE_JOINALIASES);
}

bool
bloom_has_not_in(Query *statement)
{
	return has_not_in((Node *) statement, NULL);
}

/*
 * Puts joins in place of the statement's NOT INs, or returns false.  A join is tested
 * later than NOT IN would be, so all other conditions must be harmless too.
 */
bool
bloom_rule_not_in(Query *statement)
{
	if (search_may_do_harm(statement))
		return false;
	(void) rewrite((Node *) statement, NULL);
	return true;
}
