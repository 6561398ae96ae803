/*
 * access_method.c
 *	  The index access method bloom_filter.
 *
 * The index cannot name rows, so it has no operators and the server never scans it. Our
 * own plan nodes ask it which tables they need not read.
 */
#include "postgres.h"

#include "access/amapi.h"
#include "access/reloptions.h"
#include "commands/vacuum.h"
#include "storage/bufmgr.h"

#include "core/format.h"
#include "index/access_method.h"
#include "index/index_build.h"
#include "index/insert.h"

/* A batch is put to the index of every partition, so their false positives add up. */
#define DEFAULT_FPP 0.001

typedef struct Options
{
	int32 vl_len_;
	double fpp;
} Options;

static relopt_kind option_kind;

void
bloom_access_method_init(void)
{
	option_kind = add_reloption_kind();
	add_real_reloption(option_kind, "fpp", "The false-positive rate to build for",
					   DEFAULT_FPP, BLOOM_MIN_FPP, BLOOM_MAX_FPP,
					   ShareUpdateExclusiveLock);
	bloom_inserts_init();
}

static bytea *
parse_options(Datum given, bool validate)
{
	static const relopt_parse_elt known[] = {
		{"fpp", RELOPT_TYPE_REAL, offsetof(Options, fpp)},
	};

	return build_reloptions(given, validate, option_kind, sizeof(Options), known,
							lengthof(known));
}

/* The rate for the next build.  The meta page has that of the last. */
double
bloom_index_fpp(Relation index)
{
	return index->rd_options ? ((Options *) index->rd_options)->fpp : DEFAULT_FPP;
}

/*
 * There are no row addresses to remove or report.  So CREATE INDEX CONCURRENTLY takes
 * all rows for missing, and inserts them again.
 */
static IndexBulkDeleteResult *
delete_nothing(IndexVacuumInfo *info, IndexBulkDeleteResult *result,
			   IndexBulkDeleteCallback is_dead, void *arg)
{
	return result;
}

static IndexBulkDeleteResult *
report_size(IndexVacuumInfo *info, IndexBulkDeleteResult *result)
{
	if (info->analyze_only)
		return result;
	result = palloc0(sizeof(IndexBulkDeleteResult));
	result->num_pages = RelationGetNumberOfBlocks(info->index);
	result->num_index_tuples = Max(info->num_heap_tuples, 0);
	result->estimated_count = info->estimated_count;
	return result;
}

/* The planner insists on this function, but makes no path to call it for. */
static void
estimate_cost(PlannerInfo *root, IndexPath *path, double loops, Cost *startup,
			  Cost *total, Selectivity *selectivity, double *correlation, double *pages)
{
	elog(ERROR, "a bloom_filter index cannot be scanned");
}

/* An operator class has no say in how keys are hashed, and so cannot be wrong. */
static bool
validate_class(Oid class)
{
	return true;
}

bool
bloom_is_filter_index(Relation index)
{
	return index->rd_indam && index->rd_indam->ambuild == bloom_index_build;
}

bool
bloom_is_filter_index_info(const IndexOptInfo *index)
{
	return index->amcostestimate == estimate_cost && !index->hypothetical;
}

PG_FUNCTION_INFO_V1(bloom_filter_handler);
Datum
bloom_filter_handler(PG_FUNCTION_ARGS)
{
	IndexAmRoutine *method = makeNode(IndexAmRoutine);

	method->amcanmulticol = true;
	method->amparallelvacuumoptions = VACUUM_OPTION_NO_PARALLEL;

	method->ambuild = bloom_index_build;
	method->ambuildempty = bloom_index_build_empty;
	method->ambuildphasename = bloom_index_phase_name;
	method->aminsert = bloom_index_insert;
	method->ambulkdelete = delete_nothing;
	method->amvacuumcleanup = report_size;
	method->amcostestimate = estimate_cost;
	method->amoptions = parse_options;
	method->amvalidate = validate_class;
	PG_RETURN_POINTER(method);
}
