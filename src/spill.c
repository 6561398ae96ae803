/*
 * spill.c
 *	  Temporary files for hashes, which a worker can hand over to its leader.
 *
 * A process appends to one file, whatever the number of aggregates and groups.
 * Memory contexts hold leases on it, and it goes when the last is reset.
 *
 * A worker's state reaches the leader as one bytea in memory, so hashes past
 * work_mem must travel another way.  The worker writes them to a file in a
 * FileSet named after the leader, leaves it there, and sends only the extents.
 * The leader deletes that set whenever a parallel query ends or fails.
 */
#include "postgres.h"

#include <fcntl.h>

#include "access/parallel.h"
#include "access/xact.h"
#include "common/pg_prng.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "storage/fileset.h"
#include "storage/proc.h"
#include "utils/memutils.h"
#include "utils/resowner.h"
#include "utils/wait_event.h"

#include "spill.h"

/* The server numbers its own sets from 0 to INT_MAX. */
#define FILESET_NUMBER 0xB100F11E

typedef struct SpillFile
{
	uint64 id; /* random, and never 0 */
	File file;
} SpillFile;

typedef struct Lease
{
	MemoryContextCallback callback;
	uint64 file;
} Lease;

/* The file that this process writes, while own.id is not 0. */
static SpillFile own;
static int64 own_size;
static int64 own_leases;
static bool own_handed_over;

/* The leader's set, and in the leader the workers' files that it has opened. */
static FileSet fileset;
static bool must_sweep;
static List *adopted;

static ExecutorRun_hook_type next_run_hook;

static void
locate_fileset(void)
{
	FileSetInit(&fileset);
	fileset.creator_pid = IsParallelWorker() ? MyProc->lockGroupLeader->pid : MyProcPid;
	fileset.number = FILESET_NUMBER;
}

typedef struct FileName
{
	char text[24];
} FileName;

static FileName
file_name(uint64 id)
{
	FileName name;

	snprintf(name.text, sizeof(name.text), UINT64_FORMAT, id);
	return name;
}

/* Files outlive the statement that opens them, so the transaction owns them. */
static File
open_file(uint64 id, bool create)
{
	ResourceOwner owner = CurrentResourceOwner;
	volatile File file = -1;

	CurrentResourceOwner = TopTransactionResourceOwner;
	PG_TRY();
	{
		if (!create)
			file = FileSetOpen(&fileset, file_name(id).text, O_RDONLY);
		else if (IsParallelWorker())
			file = FileSetCreate(&fileset, file_name(id).text);
		else
			file = OpenTemporaryFile(false);
	}
	PG_FINALLY();
	{
		CurrentResourceOwner = owner;
	}
	PG_END_TRY();

	if (file <= 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not open temporary file of bloom aggregate: %m"));
	return file;
}

static void
close_own(void)
{
	uint64 id = own.id;

	if (id == 0)
		return;
	own.id = 0;
	FileClose(own.file);
	if (IsParallelWorker() && !own_handed_over)
		FileSetDelete(&fileset, file_name(id).text, false);
}

static void
end_lease(void *arg)
{
	/* An abort may have closed the file before the context went. */
	if (((Lease *) arg)->file == own.id && --own_leases == 0)
		close_own();
}

/* Keeps this process's file, and all written to it, until the context is reset. */
void
bloom_spill_lease(MemoryContext context)
{
	Lease *lease = MemoryContextAlloc(context, sizeof(Lease));

	if (own.id == 0)
	{
		uint64 id = pg_prng_uint64(&pg_global_prng_state) | 1;

		/* This also looks up temp_tablespaces. */
		locate_fileset();
		own = (SpillFile){id, open_file(id, true)};
		own_size = 0;
		own_leases = 0;
		own_handed_over = false;
	}

	own_leases++;
	*lease = (Lease){{.func = end_lease, .arg = lease}, own.id};
	MemoryContextRegisterResetCallback(context, &lease->callback);
}

/* The caller holds a lease. */
BloomExtent
bloom_spill_write(void *bytes, int length)
{
	BloomExtent extent = {own.id, own_size};

	if (FileWrite(own.file, bytes, length, own_size, WAIT_EVENT_BUFFILE_WRITE) !=
		length)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not write to temporary file \"%s\": %m",
					   FilePathName(own.file)));
	own_size += length;
	return extent;
}

static File
find_file(uint64 id)
{
	MemoryContext caller;
	SpillFile *theirs;
	ListCell *cell;

	if (id == own.id)
		return own.file;
	foreach(cell, adopted)
	{
		theirs = lfirst(cell);
		if (theirs->id == id)
			return theirs->file;
	}

	caller = MemoryContextSwitchTo(TopTransactionContext);
	theirs = palloc(sizeof(SpillFile));
	*theirs = (SpillFile){id, open_file(id, false)};
	adopted = lappend(adopted, theirs);
	MemoryContextSwitchTo(caller);
	return theirs->file;
}

void
bloom_spill_read(BloomExtent extent, void *bytes, int length)
{
	File file = find_file(extent.file);

	errno = EIO;
	if (FileRead(file, bytes, length, extent.offset, WAIT_EVENT_BUFFILE_READ) != length)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not read from temporary file \"%s\": %m",
					   FilePathName(file)));
}

/* Keeps this process's file for the plan node that combines partial states. */
void
bloom_spill_hand_over(MemoryContext query_context)
{
	bloom_spill_lease(query_context);
	own_handed_over = true;
}

/* Deletes what workers have left.  None of them is running any more. */
static void
sweep(void)
{
	List *files = adopted;
	ListCell *cell;

	if (!must_sweep)
		return;
	must_sweep = false;
	adopted = NIL;
	foreach(cell, files)
		FileClose(((SpillFile *) lfirst(cell))->file);
	list_free_deep(files);
	FileSetDeleteAll(&fileset);
}

#if PG_VERSION_NUM >= 180000
#define RUN_PARAMETERS QueryDesc *query, ScanDirection direction, uint64 count
#define RUN_ARGUMENTS query, direction, count
#else
#define RUN_PARAMETERS \
	QueryDesc *query, ScanDirection direction, uint64 count, bool once
#define RUN_ARGUMENTS query, direction, count, once
#endif

/* A plan uses workers only when it runs to its end in one call. */
static void
run_and_sweep(RUN_PARAMETERS)
{
	bool leads = query->plannedstmt->parallelModeNeeded && !IsInParallelMode();

	if (leads)
	{
		locate_fileset();
		must_sweep = true;
	}
	(next_run_hook ? next_run_hook : standard_ExecutorRun)(RUN_ARGUMENTS);
	if (leads)
		sweep();
}

static void
at_transaction_end(XactEvent event, void *arg)
{
	if (event == XACT_EVENT_ABORT || event == XACT_EVENT_PARALLEL_ABORT)
	{
		close_own();
		sweep();
	}
}

static void
at_subtransaction_end(SubXactEvent event, SubTransactionId mine,
					  SubTransactionId parent, void *arg)
{
	if (event == SUBXACT_EVENT_ABORT_SUB && !IsInParallelMode())
		sweep();
}

void
bloom_spill_init(void)
{
	next_run_hook = ExecutorRun_hook;
	ExecutorRun_hook = run_and_sweep;
	RegisterXactCallback(at_transaction_end, NULL);
	RegisterSubXactCallback(at_subtransaction_end, NULL);
}
