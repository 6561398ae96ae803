/*
 * spill_file.c
 *	  Temporary files for hashes, which a worker can hand over to its leader.
 *
 * A process appends to one file, whatever the number of aggregates and groups.
 * Memory contexts hold leases on it, and it goes when the last lease ends.
 *
 * A worker's state reaches the leader as one bytea in memory, so hashes past
 * work_mem must travel another way.  The worker writes them to a file in a
 * FileSet named after the leader, leaves it there, and sends only the extents.
 * The leader deletes that set whenever a parallel query ends or fails.
 *
 * The two need not agree on temp_tablespaces, which is resolved once a
 * transaction and for the role of that moment.  So the leader looks in all.
 */
#include "postgres.h"

#include <fcntl.h>

#include "access/parallel.h"
#include "access/xact.h"
#include "catalog/pg_tablespace_d.h"
#include "commands/tablespace.h"
#include "common/pg_prng.h"
#include "executor/executor.h"
#include "lib/ilist.h"
#include "miscadmin.h"
#include "storage/fileset.h"
#include "storage/proc.h"
#include "utils/memutils.h"
#include "utils/resowner.h"
#include "utils/wait_event.h"

#include "compat.h"
#include "build/spill_file.h"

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
	dlist_node link;
	MemoryContext context; /* NULL once the lease has ended */
	ResourceOwner owner;
} Lease;

/* The file that this process writes, while own.id is not 0. */
static SpillFile own;
static int64 own_size;
static dlist_head leases = DLIST_STATIC_INIT(leases);
static bool own_handed_over;

/* In a worker that runs part of a plan: its file is in the leader's set. */
static bool feeds_leader;
static FileSet own_set;

/* In the leader: whether workers may have left files, and those it has opened. */
static bool must_sweep;
static List *adopted;

static ExecutorRun_hook_type next_run_hook;

static FileSet
set_in(Oid tablespace)
{
	return (FileSet){
		.creator_pid = IsParallelWorker() ? MyProc->lockGroupLeader->pid : MyProcPid,
		.number = FILESET_NUMBER,
		.ntablespaces = 1,
		.tablespaces = {OidIsValid(tablespace) ? tablespace : MyDatabaseTableSpace},
	};
}

/* Reads no catalog, so that it works during an abort. */
static List *
all_tablespaces(void)
{
	List *tablespaces = list_make1_oid(DEFAULTTABLESPACE_OID);
	DIR *directory = AllocateDir("pg_tblspc");
	struct dirent *entry;

	while ((entry = ReadDirExtended(directory, "pg_tblspc", LOG)) != NULL)
	{
		if (OidIsValid(atooid(entry->d_name)))
			tablespaces = lappend_oid(tablespaces, atooid(entry->d_name));
	}
	FreeDir(directory);
	return tablespaces;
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

static File
create_own(uint64 id)
{
	PrepareTempTablespaces();
	if (!feeds_leader)
		return OpenTemporaryFile(false);
	own_set = set_in(GetNextTempTableSpace());
	return FileSetCreate(&own_set, file_name(id).text);
}

static File
open_theirs(uint64 id)
{
	ListCell *cell;

	foreach(cell, all_tablespaces())
	{
		FileSet set = set_in(lfirst_oid(cell));
		File file = FileSetOpen(&set, file_name(id).text, O_RDONLY);

		if (file > 0)
			return file;
	}
	return -1;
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
		file = create ? create_own(id) : open_theirs(id);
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

	own.id = 0;
	FileClose(own.file);
	if (feeds_leader && !own_handed_over)
		FileSetDelete(&own_set, file_name(id).text, false);
}

static void
end_lease(void *arg)
{
	Lease *lease = arg;

	if (lease->context == NULL)
		return;
	lease->context = NULL;
	dlist_delete(&lease->link);
	if (dlist_is_empty(&leases))
		close_own();
}

/* Keeps this process's file, and all written to it, until the context is reset. */
void
bloom_spill_lease(MemoryContext context)
{
	Lease *lease;
	dlist_iter each;

	dlist_foreach(each, &leases)
	{
		if (dlist_container(Lease, link, each.cur)->context == context)
			return;
	}

	lease = MemoryContextAlloc(context, sizeof(Lease));
	if (own.id == 0)
	{
		uint64 id = pg_prng_uint64(&pg_global_prng_state) | 1;

		own = (SpillFile){id, open_file(id, true)};
		own_size = 0;
		own_handed_over = false;
	}

	*lease = (Lease){.callback = {.func = end_lease, .arg = lease},
					 .context = context,
					 .owner = CurrentResourceOwner};
	dlist_push_head(&leases, &lease->link);
	MemoryContextRegisterResetCallback(context, &lease->callback);
}

/*
 * The memory of a failed query can stay for long, as that of an SQL function
 * does when PL/pgSQL catches its error.  So a lease also ends with its resource
 * owner, where the server would close a sort's file.
 */
static void
release_leases(ResourceReleasePhase phase, bool is_commit, bool is_top, void *arg)
{
	dlist_mutable_iter each;

	if (phase != RESOURCE_RELEASE_BEFORE_LOCKS)
		return;
	dlist_foreach_modify(each, &leases)
	{
		Lease *lease = dlist_container(Lease, link, each.cur);

		if (lease->owner == CurrentResourceOwner)
			end_lease(lease);
	}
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
	List *tablespaces;
	ListCell *cell;

	if (!must_sweep)
		return;
	must_sweep = false;
	adopted = NIL;
	foreach(cell, files)
		FileClose(((SpillFile *) lfirst(cell))->file);
	list_free_deep(files);

	tablespaces = all_tablespaces();
	foreach(cell, tablespaces)
	{
		FileSet set = set_in(lfirst_oid(cell));

		FileSetDeleteAll(&set);
	}
	list_free(tablespaces);
}

/* A plan uses workers only when it runs to its end in one call. */
static void
run_and_sweep(BLOOM_RUN_PARAMETERS)
{
	bool leads = query->plannedstmt->parallelModeNeeded && !IsInParallelMode();

	/* Nested in other parallel work, the sweep must wait for that to end. */
	must_sweep |= query->plannedstmt->parallelModeNeeded && !IsParallelWorker();
	feeds_leader |= query->dest->mydest == DestTupleQueue && IsParallelWorker();
	(next_run_hook ? next_run_hook : standard_ExecutorRun)(BLOOM_RUN_ARGUMENTS);
	if (leads)
		sweep();
}

static void
at_transaction_end(XactEvent event, void *arg)
{
	if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE ||
		event == XACT_EVENT_ABORT)
		sweep();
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
	/* A function may load us in the midst of a parallel query. */
	must_sweep = IsInParallelMode() && !IsParallelWorker();

	next_run_hook = ExecutorRun_hook;
	ExecutorRun_hook = run_and_sweep;
	RegisterResourceReleaseCallback(release_leases, NULL);
	RegisterXactCallback(at_transaction_end, NULL);
	RegisterSubXactCallback(at_subtransaction_end, NULL);
}
