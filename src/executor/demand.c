/*
 * demand.c
 *	  Which nodes of a plan will be read to their end.
 *
 * BloomScan may evaluate an expression ahead of time only if the row would have
 * been read anyway.  Where that is not certain, the answer here is no.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "executor/build_node.h"
#include "executor/choice_node.h"
#include "executor/demand.h"
#include "executor/filter_node.h"
#include "executor/probe_scan.h"
#include "executor/tap_node.h"

bool bloom_demand_matters;

typedef struct Parent
{
	const PlanState *node;
	BloomDemand demand;
} Parent;

static bool
is_among(const PlanState *child, List *subplans)
{
	ListCell *cell;

	foreach(cell, subplans)
	{
		if (lfirst_node(SubPlanState, cell)->planstate == child)
			return true;
	}
	return false;
}

/* How much of a child its parent will read, given how much is read of the parent. */
static BloomDemand
demand_on(const PlanState *child, Parent parent)
{
	const Plan *plan = parent.node->plan;
	bool is_outer = child == outerPlanState(parent.node);

	/* A node that drops rows may take many before it returns its first. */
	BloomDemand if_all =
		parent.demand == BLOOM_DEMAND_ALL ? BLOOM_DEMAND_ALL : BLOOM_DEMAND_UNKNOWN;

	if (is_among(child, parent.node->initPlan) || is_among(child, parent.node->subPlan))
		return BLOOM_DEMAND_UNKNOWN;

	switch (nodeTag(plan))
	{
		/* These read all their input before they return a row. */
		case T_Hash:
		case T_Sort:
			return BLOOM_DEMAND_ALL;
		case T_Agg:
			return ((const Agg *) plan)->aggstrategy == AGG_PLAIN ||
						   ((const Agg *) plan)->aggstrategy == AGG_HASHED
					   ? BLOOM_DEMAND_ALL
					   : if_all;

		/* Only the RETURNING rows of the outermost statement can be cut short. */
		case T_ModifyTable:
			return ((const ModifyTable *) plan)->returningLists &&
						   plan == parent.node->state->es_plannedstmt->planTree
					   ? if_all
					   : BLOOM_DEMAND_ALL;

		case T_CustomScan:
			if (((const CustomScan *) plan)->methods == &bloom_choice_methods ||
				((const CustomScan *) plan)->methods == &bloom_index_choice_methods)
				return parent.demand;
			return ((const CustomScan *) plan)->methods == &bloom_build_methods
					   ? BLOOM_DEMAND_ALL
					   : BLOOM_DEMAND_UNKNOWN;

		/* It may take one row, find nothing to join it to, and stop. */
		case T_HashJoin:
			return Min(if_all, BLOOM_DEMAND_ALL_AFTER_FIRST);

		case T_NestLoop:
			return is_outer || (((const Join *) plan)->jointype == JOIN_INNER &&
								!((const Join *) plan)->inner_unique)
					   ? if_all
					   : BLOOM_DEMAND_UNKNOWN;

		case T_Gather:
		case T_LockRows:
		case T_SubqueryScan:
			return if_all;

		/* These take one row for each that they return. */
		case T_Append:
		case T_Material:
		case T_Result:
			return parent.demand;

		default:
			return BLOOM_DEMAND_UNKNOWN;
	}
}

static bool
mark_child(PlanState *node, Parent *parent)
{
	Parent self = {node, parent->node ? demand_on(node, *parent) : parent->demand};

	bloom_scan_set_demand(node, self.demand);
	return planstate_tree_walker(node, mark_child, &self);
}

static bool
note_haste(PlanState *node, void *unused)
{
	bloom_choice_note_haste(node);
	bloom_filter_note_haste(node);
	bloom_tap_note_haste(node);
	return planstate_tree_walker(node, note_haste, NULL);
}

/* Tells our nodes in a query that is about to run. */
void
bloom_mark_demand(QueryDesc *query, bool runs_to_end)
{
	Parent top = {NULL, runs_to_end ? BLOOM_DEMAND_ALL : BLOOM_DEMAND_UNKNOWN};

	if (!bloom_demand_matters)
		return;
	(void) mark_child(query->planstate, &top);
	if (!runs_to_end)
		(void) note_haste(query->planstate, NULL);
}
