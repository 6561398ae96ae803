/*
 * skipped_rows.c
 *	  The rows of a batch that a load skips.
 *
 * One query finds those whose key the target has, and another those that are not the
 * first of their key.  The match and repeats rules make the two fast.
 *
 * "=" can use an index but never matches a NULL.  So if NULLs are equal, INTERSECT
 * finds the target's keys that have one, and the second query ranks them ahead of
 * the batch.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/typcache.h"

#include "compat.h"
#include "dedup/clauses.h"
#include "dedup/load.h"

#define KNOWN_NULL_KEYS "bloom_known"

/* Sets the bit of each row number that it gets. */
typedef struct Marker
{
	DestReceiver receiver;
	bytea *bits;
} Marker;

static bool
mark_row(TupleTableSlot *row, DestReceiver *receiver)
{
	bits8 *bits = (bits8 *) VARDATA(((Marker *) receiver)->bits);
	bool isnull;
	int64 n = DatumGetInt64(slot_getattr(row, 1, &isnull));

	Assert(!isnull && n >= 0);
	bits[n / BITS_PER_BYTE] |= 1 << (n % BITS_PER_BYTE);
	return true;
}

/* k1, k2 ... */
static List *
key_names(const BloomLoad *load)
{
	List *names = NIL;

	for (int i = 1; i <= list_length(load->target.key); i++)
		names = lappend(names, psprintf("k%d", i));
	return names;
}

static char *
known_rows_sql(const BloomLoad *load)
{
	List *equalities = NIL;
	ListCell *cell;

	foreach(cell, load->target.key)
	{
		BloomField *field = lfirst(cell);
		Oid type = exprType(field->expression);

		equalities = lappend(
			equalities,
			bloom_equals_sql(field->sql, type,
							 lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr,
							 psprintf("b.k%d", foreach_current_index(cell) + 1), type));
	}
	return psprintf("SELECT b.n FROM " BLOOM_BATCH_KEYS
					" b WHERE EXISTS (SELECT FROM %s t WHERE %s)",
					load->target.name, bloom_join_sql(equalities, " AND "));
}

/* Has the columns of the batch's keys, with -1 for n. */
static BloomStore
store_known_null_keys(const BloomLoad *load)
{
	BloomStore known = bloom_store_create(KNOWN_NULL_KEYS, load->keys->md.tupdesc);
	List *names = key_names(load);
	List *outputs = list_concat(list_make1("(-1)::pg_catalog.int8"), names);
	List *in_batch = NIL;
	List *in_target = NIL;
	ListCell *cell;

	foreach(cell, load->target.key)
	{
		in_batch = lappend(
			in_batch, bloom_is_null_sql(list_nth(names, foreach_current_index(cell))));
		in_target =
			lappend(in_target, bloom_is_null_sql(((BloomField *) lfirst(cell))->sql));
	}
	foreach(cell, load->order)
		outputs = lappend(outputs, "NULL");

	bloom_store_fill(
		&load->target, known,
		psprintf("SELECT %s FROM (SELECT %s FROM " BLOOM_BATCH_KEYS " WHERE %s"
				 " INTERSECT SELECT %s FROM %s t WHERE %s) keys",
				 bloom_join_sql(outputs, ", "), bloom_join_sql(names, ", "),
				 bloom_join_sql(in_batch, " OR "), bloom_key_sql(&load->target),
				 load->target.name, bloom_join_sql(in_target, " OR ")),
		(BloomRun){0});
	return known;
}

static char *
later_rows_sql(const BloomLoad *load, bool has_known)
{
	List *order = has_known ? list_make1("n OPERATOR(pg_catalog.>=) 0") : NIL;
	ListCell *cell;

	foreach(cell, load->order)
		order = lappend(order, psprintf("o%d %s", foreach_current_index(cell) + 1,
										((BloomOrdering *) lfirst(cell))->direction));
	return psprintf(
		"SELECT n FROM (SELECT n, pg_catalog.row_number() OVER (PARTITION BY %s ORDER BY %s)"
		" AS place FROM (TABLE " BLOOM_BATCH_KEYS "%s) keys) ranked"
		" WHERE place OPERATOR(pg_catalog.>) 1",
		bloom_join_sql(key_names(load), ", "),
		bloom_join_sql(lappend(order, "n"), ", "),
		has_known ? " UNION ALL TABLE " KNOWN_NULL_KEYS : "");
}

/* Returns a bit for each row of the batch, as get_bit() numbers them. */
bytea *
bloom_find_skipped_rows(const BloomLoad *load)
{
	Size size =
		VARHDRSZ + tuplestore_tuple_count(load->rows->reldata) / BITS_PER_BYTE + 1;
	Marker marker = {*None_Receiver, palloc0(size)};
	BloomRun options = {.receiver = &marker.receiver};
	BloomStore known = NULL;

	SET_VARSIZE(marker.bits, size);
	marker.receiver.receiveSlot = mark_row;

	if (tuplestore_tuple_count(load->keys->reldata) > load->null_keys)
		(void) bloom_run(&load->target, known_rows_sql(load), options);
	if (load->null_keys > 0)
		known = store_known_null_keys(load);
	(void) bloom_run(&load->target, later_rows_sql(load, known != NULL), options);
	if (known)
		bloom_store_drop(&load->target, known);
	return marker.bits;
}
