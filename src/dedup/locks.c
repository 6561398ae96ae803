/*
 * locks.c
 *	  The locks that keep the table functions exact.
 *
 * All are held until the transaction ends.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "dedup/dedup.h"

/* With any of these on a whole table, LOCK TABLE lets a role block its writers. */
#define BLOCKING_PRIVILEGES (ACL_UPDATE | ACL_DELETE | ACL_TRUNCATE | ACL_MAINTAIN)

/* Who may not write must not get to take a writer's lock. */
void
bloom_check_may_write(Oid relid, AclMode privilege)
{
	Assert(privilege == ACL_INSERT || privilege == ACL_DELETE);

	bloom_require_local_table(relid);
	if (!isTempNamespace(get_rel_namespace(relid)))
		PreventCommandIfReadOnly(privilege == ACL_INSERT ? "INSERT" : "DELETE");
	if (pg_class_aclcheck(relid, GetUserId(), privilege) != ACLCHECK_OK &&
		pg_attribute_aclcheck_all(relid, GetUserId(), privilege, ACLMASK_ANY) !=
			ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, get_rel_name(relid));
}

/* Keeps out every other writer, and so every other call. */
static List *
exclude_writers(Oid relid)
{
	LockRelationOid(relid, ShareRowExclusiveLock);
	return find_all_inheritors(relid, ShareRowExclusiveLock, NULL);
}

/*
 * Keeps out other calls, but no ordinary writer.  INSERT's own lock conflicts
 * with exclude_writers().  Calls that come here wait for each other on an object
 * lock, which the server itself never takes on a table.
 */
static List *
exclude_calls(Oid relid)
{
	List *members;
	ListCell *cell;

	/* This one first, so that the table is not locked during the wait. */
	LockDatabaseObject(RelationRelationId, relid, 0, ExclusiveLock);
	LockRelationOid(relid, RowExclusiveLock);
	members = find_all_inheritors(relid, RowExclusiveLock, NULL);
	for_each_from(cell, members, 1)
		LockDatabaseObject(RelationRelationId, lfirst_oid(cell), 0, ExclusiveLock);
	return members;
}

/*
 * Locks a table that is to be changed with that privilege, as strongly as LOCK
 * TABLE would let the caller.  A statement that starts afterwards sees all that
 * the writers it waited for did.  Returns the OIDs of the table and its descendants.
 *
 * Hold no other lock when calling this.  A weaker lock held during the wait would
 * deadlock with a writer that goes on to truncate the table or the source.
 */
List *
bloom_lock_table(Oid relid, AclMode privilege)
{
	if (IsolationUsesXactSnapshot())
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("exact deduplication needs the READ COMMITTED isolation level"),
			errdetail("At this level, rows that others commit after the transaction's "
					  "first query would not be seen."),
			errhint("Start with BEGIN ISOLATION LEVEL READ COMMITTED."));

	/* A cleanup goes by ctids, which stay valid only while writers are kept out. */
	if (privilege == ACL_DELETE ||
		pg_class_aclcheck(relid, GetUserId(), BLOCKING_PRIVILEGES) == ACLCHECK_OK)
		return exclude_writers(relid);
	return exclude_calls(relid);
}

/* For a load that a unique index keeps exact.  It waits only for calls that need to. */
void
bloom_lock_as_writer(Oid relid)
{
	LockDatabaseObject(RelationRelationId, relid, 0, RowExclusiveLock);
	LockRelationOid(relid, RowExclusiveLock);
}

void
bloom_unlock_as_writer(Oid relid)
{
	UnlockRelationOid(relid, RowExclusiveLock);
	UnlockDatabaseObject(RelationRelationId, relid, 0, RowExclusiveLock);
}
