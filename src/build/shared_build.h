/*
 * shared_build.h
 *	  One filter that the processes of a parallel query build together.
 */
#ifndef BLOOM_SHARED_BUILD_H
#define BLOOM_SHARED_BUILD_H

#include "storage/barrier.h"
#include "storage/lwlock.h"
#include "utils/dsa.h"

#include "build/builder.h"

/* In shared memory. */
typedef struct BloomSharedBuild
{
	LWLock lock;		  /* for the next four */
	dsa_pointer builders; /* a list of serialized builders */
	dsa_pointer repeats;  /* another, of the repeats that each process found */
	dsa_pointer layer;
	uint64 ceiling; /* the lowest of all samples */

	BloomFit fit; /* changed by one process, while the others wait */
	pg_atomic_uint32 next_partition;
} BloomSharedBuild;

/* What one process needs to take part. */
typedef struct BloomBuildShare
{
	BloomSharedBuild *shared;
	dsa_area *area;
	BloomSpill *spill;
} BloomBuildShare;

extern void bloom_shared_build_init(BloomSharedBuild *shared);
extern void bloom_shared_build_reset(BloomSharedBuild *shared, dsa_area *area);

extern BloomBuilder *bloom_share_begin(const BloomBuildShare *share,
									   BloomBuildOptions options);
extern void bloom_share_work(const BloomBuildShare *share, BloomBuilder *builder,
							 bool for_repeats, Barrier *barrier);
extern bool bloom_share_finish(const BloomBuildShare *share, BloomFilter **filter);

#endif
