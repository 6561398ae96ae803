/*
 * shared_build.c
 *	  One filter that the processes of a parallel query build together.
 *
 * Each process fills a builder of its own, and publishes what the others need of it.
 *
 * - With a capacity, all builders set their bits in one shared layer from the start.
 * - Without, each publishes a sample of its hashes.  One process sizes the layer
 *   from these, and then each sets the bits of its own hashes there.
 * - For repeats, each publishes all its hashes.  The processes take the partitions
 *   in turn, and publish the repeats that they find.
 *
 * When all are done, the leader makes the filter.
 */
#include "postgres.h"

#include "common/pg_prng.h"
#include "utils/wait_event.h"

#include "build/shared_build.h"

typedef struct PublishedBuilder
{
	dsa_pointer next;
	int64 length;
	char bytes[FLEXIBLE_ARRAY_MEMBER];
} PublishedBuilder;

void
bloom_shared_build_init(BloomSharedBuild *shared)
{
	memset(shared, 0, sizeof(BloomSharedBuild));
	LWLockInitialize(&shared->lock, LWTRANCHE_PARALLEL_QUERY_DSA);
	shared->ceiling = PG_UINT64_MAX;
	pg_atomic_init_u32(&shared->next_partition, 0);
}

static void
free_published(dsa_area *area, dsa_pointer first)
{
	for (dsa_pointer each = first, next; DsaPointerIsValid(each); each = next)
	{
		next = ((PublishedBuilder *) dsa_get_address(area, each))->next;
		dsa_free(area, each);
	}
}

/* Makes it ready for another build.  No other process may be at work on it. */
void
bloom_shared_build_reset(BloomSharedBuild *shared, dsa_area *area)
{
	free_published(area, shared->builders);
	free_published(area, shared->repeats);
	if (DsaPointerIsValid(shared->layer))
		dsa_free(area, shared->layer);
	bloom_shared_build_init(shared);
}

/* The first process to ask allocates the layer. */
static BloomSharedLayer *
shared_layer(const BloomBuildShare *share, BloomLayer layer)
{
	BloomSharedBuild *shared = share->shared;

	LWLockAcquire(&shared->lock, LW_EXCLUSIVE);
	if (!DsaPointerIsValid(shared->layer))
	{
		shared->layer = dsa_allocate(share->area, bloom_shared_layer_size(layer));
		bloom_shared_layer_init(dsa_get_address(share->area, shared->layer), layer);
	}
	LWLockRelease(&shared->lock);
	return dsa_get_address(share->area, shared->layer);
}

/* All processes must give the same options. */
BloomBuilder *
bloom_share_begin(const BloomBuildShare *share, BloomBuildOptions options)
{
	return bloom_builder_begin(
		options, share->spill,
		bloom_build_is_sized(options)
			? shared_layer(share, bloom_layer_for(options.capacity, options.fpp))
			: NULL);
}

static void
publish(const BloomBuildShare *share, BloomBuilder *builder, dsa_pointer *list)
{
	PublishedBuilder *published;
	StringInfoData bytes;
	dsa_pointer pointer;

	initStringInfo(&bytes);
	bloom_builder_serialize(builder, &bytes);
	bloom_partitions_free(&builder->hashes);

	pointer =
		dsa_allocate(share->area, offsetof(PublishedBuilder, bytes) + bytes.len + 1);
	published = dsa_get_address(share->area, pointer);
	published->length = bytes.len;
	memcpy(published->bytes, bytes.data, bytes.len + 1);
	pfree(bytes.data);

	LWLockAcquire(&share->shared->lock, LW_EXCLUSIVE);
	published->next = *list;
	*list = pointer;
	LWLockRelease(&share->shared->lock);
}

/* One builder for a list that no one adds to any more, or NULL if that is empty. */
static BloomBuilder *
merge_published(const BloomBuildShare *share, dsa_pointer first)
{
	BloomBuilder *all = NULL;

	for (dsa_pointer each = first; DsaPointerIsValid(each);)
	{
		PublishedBuilder *published = dsa_get_address(share->area, each);
		StringInfoData in = {.data = published->bytes, .len = (int) published->length};

		if (all == NULL)
			all = bloom_share_begin(share, bloom_serialized_options(&in));
		bloom_builder_merge(all, true, &in);
		each = published->next;
	}
	return all;
}

static bool
wait_for_all(Barrier *barrier)
{
	return BarrierArriveAndWait(barrier, PG_WAIT_EXTENSION);
}

static void
search_together(const BloomBuildShare *share, BloomBuilder *own, Barrier *barrier)
{
	BloomSharedBuild *shared = share->shared;
	BloomBuilder *all;

	if (own)
		publish(share, own, &shared->builders);
	wait_for_all(barrier);

	all = merge_published(share, shared->builders);
	if (all)
		publish(share, bloom_builder_search(all, share->spill, &shared->next_partition),
				&shared->repeats);
}

/* Publishes the builder, but with only those hashes that a sample of all can need. */
static void
publish_sample(const BloomBuildShare *share, const BloomBuilder *own)
{
	BloomBuilder summary = *own;
	BloomSample sample;

	bloom_sample_init(&sample, own->keys);
	bloom_partitions_sample(&own->hashes, &sample);
	summary.hashes = (BloomPartitions){.whole.spill = share->spill};
	bloom_partitions_add_set(&summary.hashes, &sample.set);
	pfree(sample.set.slots);
	publish(share, &summary, &share->shared->builders);

	LWLockAcquire(&share->shared->lock, LW_EXCLUSIVE);
	share->shared->ceiling = Min(share->shared->ceiling, sample.ceiling);
	LWLockRelease(&share->shared->lock);
}

static void
set_own_bits(const BloomBuildShare *share, const BloomPartitions *hashes)
{
	BloomLayerWriter *writer = bloom_writer_attach(
		shared_layer(share, share->shared->fit.layer), share->spill->context);
	int count = bloom_partitions_count(hashes);

	/* Processes that start at different places seldom want the same stripe. */
	int start = (int) pg_prng_uint64_range(&pg_global_prng_state, 0, count - 1);

	for (int i = 0; i < count; i++)
		bloom_list_read(
			bloom_partition(hashes, (start + i) % count),
			hashes->split ? bloom_writer_add_neighbors : bloom_writer_add_many, writer);
	bloom_writer_flush(writer);
}

static BloomBlock *
shared_blocks(const BloomBuildShare *share)
{
	return bloom_shared_layer_blocks(
		dsa_get_address(share->area, share->shared->layer));
}

/* With a capacity there is nothing to fit, and this only publishes the builder. */
static void
fit_together(const BloomBuildShare *share, BloomBuilder *own, Barrier *barrier)
{
	BloomSharedBuild *shared = share->shared;

	if (own && own->writer)
		publish(share, own, &shared->builders);
	else if (own)
		publish_sample(share, own);

	if (wait_for_all(barrier))
	{
		BloomBuilder *all = merge_published(share, shared->builders);

		if (all && all->keys > 0 && !all->writer)
			shared->fit = bloom_builder_fit(all, shared->ceiling);
	}

	for (wait_for_all(barrier); shared->fit.status == BLOOM_FIT_TRY;
		 wait_for_all(barrier))
	{
		if (own)
			set_own_bits(share, &own->hashes);
		if (!wait_for_all(barrier))
			continue;

		bloom_fit_judge(&shared->fit, shared_blocks(share));
		if (shared->fit.status == BLOOM_FIT_TRY)
		{
			dsa_free(share->area, shared->layer);
			shared->layer = InvalidDsaPointer;
		}
	}
	if (own)
		bloom_partitions_free(&own->hashes);
}

/*
 * All processes that are attached to the barrier call this when they have no more
 * keys.  The builder is NULL for one that had none, and is of no use afterwards.
 */
void
bloom_share_work(const BloomBuildShare *share, BloomBuilder *builder, bool for_repeats,
				 Barrier *barrier)
{
	if (for_repeats)
		search_together(share, builder, barrier);
	else
		fit_together(share, builder, barrier);
}

/* Sets *filter as bloom_builder_finish() would.  Returns false if no row came. */
bool
bloom_share_finish(const BloomBuildShare *share, BloomFilter **filter)
{
	BloomBuilder *all = merge_published(share, share->shared->builders);
	const BloomFit *fit = &share->shared->fit;

	if (all == NULL)
		return false;

	if (all->options.for_repeats)
		*filter = bloom_builder_finish_repeats(
			all, merge_published(share, share->shared->repeats));
	else if (all->writer || all->keys == 0)
		*filter = bloom_builder_finish(all);
	else if (fit->status == BLOOM_FIT_FOUND)
	{
		all->options.fpp = fit->fpp;
		*filter = bloom_filter_of_layer(
			bloom_builder_parts(all),
			(BloomLayerPart){fit->layer, shared_blocks(share), true});
	}
	else
		*filter = NULL;
	return true;
}
