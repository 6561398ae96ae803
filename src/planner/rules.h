/*
 * rules.h
 *	  The rules that put filters into a statement.
 */
#ifndef BLOOM_RULES_H
#define BLOOM_RULES_H

#include "planner/statement_filters.h"

/* Each returns a path for the same rows, or NULL where it does not apply. */
extern Path *bloom_rule_repeats(const BloomSite *site, Path *path);
extern Path *bloom_rule_firsts(const BloomSite *site, Path *path);
extern Path *bloom_rule_match(const BloomSite *site, Path *path);
extern Path *bloom_rule_match_in_place(const BloomSite *site, Path *path);
extern Path *bloom_rule_index(const BloomSite *site, Path *path);
extern Path *bloom_rule_index_in_place(const BloomSite *site, Path *path);

extern BloomIndexPlan *bloom_match_with_index(const BloomSite *site, Path *path);

extern bool bloom_has_not_in(Query *statement);
extern bool bloom_rule_not_in(Query *statement);

extern void bloom_apply_rules(PlannerInfo *root, RelOptInfo *final);
extern Path *bloom_apply_filter_rules(const BloomSite *site, Path *path);
extern Path *bloom_apply_rules_below(const BloomSite *site, Path *path);

#endif
