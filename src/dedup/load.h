/*
 * load.h
 *	  The parts of bloom_insert_new().
 */
#ifndef BLOOM_LOAD_H
#define BLOOM_LOAD_H

#include "nodes/execnodes.h"

#include "dedup/row_stores.h"

/* The source's rows as the target would store them: n, which counts from 0, c1, c2 ...
 */
#define BLOOM_BATCH "bloom_batch"

/* Their keys that can match, and the items of order_by: n, k1, k2 ..., o1, o2 ... */
#define BLOOM_BATCH_KEYS "bloom_batch_keys"

typedef struct BloomLoad
{
	BloomTable target;
	Relation source;
	char *order_by; /* as it was given, or NULL */

	char *conflict_target; /* for ON CONFLICT, or NULL if the key has no unique index */

	/* Each of the source's "given" columns fills the same one of the target's "filled".
	 */
	List *given;
	List *filled;
	List *key_of_row; /* expressions on a row of the filled columns */

	/* Set once the source has been read. */
	BloomStore rows;
	BloomStore keys;
	List *order;	 /* of BloomOrderings */
	int64 null_keys; /* how many of the stored keys have a NULL */
} BloomLoad;

/* load_columns.c */
extern void bloom_match_columns(BloomLoad *load, const BloomKeyArguments *key,
								List *ignored);

/* conversion.c */
typedef struct BloomConversion BloomConversion;

extern bool bloom_needs_conversion(Form_pg_attribute given, Form_pg_attribute column);
extern bool bloom_insert_converts(Form_pg_attribute given, Form_pg_attribute column);
extern BloomConversion *bloom_conversion_create(Form_pg_attribute given,
												Form_pg_attribute column);
extern NullableDatum bloom_convert(BloomConversion *conversion, NullableDatum value,
								   ExprContext *econtext);
extern void bloom_explain_failure(ErrorData *error, const BloomConversion *conversion,
								  NullableDatum value);

/* batch.c */
extern BloomRun bloom_source_options(const BloomLoad *load);
extern void bloom_read_batch(BloomLoad *load);

/* skipped_rows.c */
extern bytea *bloom_find_skipped_rows(const BloomLoad *load);

/* unique_index.c */
extern char *bloom_conflict_target(const BloomTable *table);
extern bool bloom_may_insert_directly(const BloomLoad *load);

#endif
