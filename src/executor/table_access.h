/*
 * table_access.h
 *	  How a scan reads a table that has a bloom_filter index.
 */
#ifndef BLOOM_TABLE_ACCESS_H
#define BLOOM_TABLE_ACCESS_H

#include "access/genam.h"
#include "nodes/execnodes.h"

#include "compat.h"

/* A plan describes an access by a list of these. */
enum
{
	BLOOM_ACCESS_PARAM,	  /* an Integer; its slot lists all accesses of one search */
	BLOOM_ACCESS_INDEXES, /* the OIDs of the bloom_filter index, and of a btree if any
						   */
	BLOOM_ACCESS_FIELDS,  /* for each column of the first, its field of the key */
	BLOOM_ACCESS_HASHERS, /* and how that is hashed */
	BLOOM_ACCESS_LOOKUP,  /* for leading columns of the btree, a list of the OIDs below
						   */
	BLOOM_ACCESS_AVOIDS_SCAN, /* a Boolean: whether to look up any number of keys */
};

enum
{
	BLOOM_LOOKUP_FIELD,
	BLOOM_LOOKUP_FUNCTION,
	BLOOM_LOOKUP_TYPE,
};

typedef enum BloomAccessWay
{
	BLOOM_WAY_SKIP,
	BLOOM_WAY_LOOKUP,
	BLOOM_WAY_SCAN,
} BloomAccessWay;

typedef struct BloomAccess
{
	ScanState *node;
	List *settings;

	/* A search fills these in.  Until it has decided, the table must be scanned. */
	bool is_decided;
	BloomAccessWay way;
	bool index_is_stale;
	BlockNumber pages;
	int64 candidates;

	/* The rows that the btree has for the candidates. */
	ItemPointerData *rows;
	int64 nrows;
	int64 room;
	int64 position;			  /* of the row last returned, counting from 1 */
	ItemPointerData returned; /* by the scan before the decision, if valid */
	struct IndexFetchTableData *fetch;
} BloomAccess;

/* The state of a scan node that can have an access starts with this. */
typedef struct BloomAccessScan
{
	CustomScanState css;
	BloomAccess *access;
} BloomAccessScan;

extern void bloom_access_begin(BloomAccessScan *scan, List *settings);
extern List *bloom_accesses_of(EState *estate, int param);
extern Relation bloom_access_open(const BloomAccess *access, int which);
extern void bloom_access_look_up(BloomAccess *access, IndexScanDesc btree,
								 const NullableDatum *key, int64 max_rows);
extern void bloom_access_decide(BloomAccess *access);
extern void bloom_access_forget_rows(BloomAccess *access);
extern TupleTableSlot *bloom_access_exec(BloomAccessScan *scan);
extern void bloom_access_rescan(BloomAccessScan *scan);
extern void bloom_access_end(CustomScanState *node);
extern void bloom_access_explain(const BloomAccess *access, ExplainState *es);

/* Positions in BLOOM_ACCESS_INDEXES. */
#define BLOOM_FILTER_INDEX 0
#define BLOOM_BTREE 1

static inline List *
bloom_access_setting(const BloomAccess *access, int which)
{
	return list_nth(access->settings, which);
}

static inline bool
bloom_access_spares_scan(const BloomAccess *access)
{
	return access && access->is_decided && access->way != BLOOM_WAY_SCAN;
}

#endif
