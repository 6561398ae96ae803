/*
 * probe_clause.h
 *	  The clauses that BloomScan can answer ahead of time.
 */
#ifndef BLOOM_PROBE_CLAUSE_H
#define BLOOM_PROBE_CLAUSE_H

#include "nodes/primnodes.h"

#include "key/key.h"

typedef enum BloomVerdict
{
	BLOOM_VERDICT_UNKNOWN,
	BLOOM_VERDICT_FALSE,
	BLOOM_VERDICT_TRUE,
} BloomVerdict;

/* A clause of the form [NOT] bloom_contains(filter, key) [OR ...]. */
typedef struct BloomProbe
{
	Expr *filter;
	List *keys;
	BloomKeyForm form;

	/* The clause's result for a key that the filter lacks, and for one that it has. */
	BloomVerdict if_absent;
	BloomVerdict if_present;
} BloomProbe;

extern bool bloom_is_repeatable(Node *expression);
extern List *bloom_probe_arguments(Node *expr, BloomKeyForm *form);
extern bool bloom_match_probe(Node *clause, BloomProbe *probe, bool is_join);

#endif
