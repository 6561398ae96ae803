/*
 * builder.c
 *	  From hashes to a filter, for the aggregates and the plan nodes.
 *
 * A builder with a capacity sets bits as the keys come.  Any other keeps their
 * hashes, and makes its filter when it knows how many there are.  The filter
 * depends only on the keys: not on their order, or on how builders were merged.
 *
 * A builder can be finished more than once, and can take more keys in between.
 * Windows rely on that, and so do aggregates that share a state.  Only a builder
 * with a shared layer ends when it is finished.
 */
#include "postgres.h"

#include <math.h>

#include "libpq/pqformat.h"
#include "utils/memutils.h"

#include "build/builder.h"
#include "build/repeats.h"
#include "core/sizing.h"

/* Once this share of its bits is set, a layer tells little about its keys. */
#define SATURATED 0.95

StaticAssertDecl(sizeof(BloomBuilder) <= 128, "a builder would take twice the memory");

/* How a serialized builder starts.  Its blocks or hashes follow, and then its kind. */
typedef struct SentBuilder
{
	BloomBuildOptions options;
	uint64 keys;
	uint64 nulls;
	bool padded;
	bool has_blocks;
} SentBuilder;

/*
 * The builder lives in the spill's memory context.  If it has a capacity, it can
 * set its bits in a layer that it shares with other processes.
 */
BloomBuilder *
bloom_builder_begin(BloomBuildOptions options, BloomSpill *spill,
					BloomSharedLayer *shared)
{
	BloomBuilder *builder = MemoryContextAlloc(spill->context, sizeof(BloomBuilder));

	Assert(shared == NULL || bloom_build_is_sized(options));
	*builder = (BloomBuilder){
		.options = options, .kind = bloom_kind(""), .hashes.whole.spill = spill};
	if (shared)
		builder->writer = bloom_writer_attach(shared, spill->context);
	else if (bloom_build_is_sized(options))
		builder->writer = bloom_writer_create(
			bloom_layer_for(options.capacity, options.fpp), spill->context);
	return builder;
}

void
bloom_builder_add_batch(BloomBuilder *builder, const BloomKeyBatch *batch)
{
	Assert(batch->use == BLOOM_BATCH_BUILD);
	if (!bloom_same_kind(builder->kind, batch->kind))
		bloom_kind_join(&builder->kind, batch->kind, bloom_builder_context(builder));
	builder->keys += batch->nhashes;
	builder->nulls += batch->count - batch->nhashes;
	if (builder->writer)
		bloom_writer_add_many(builder->writer, batch->hashes, batch->nhashes);
	else
		bloom_partitions_add_many(&builder->hashes, batch->hashes, batch->nhashes);
}

/* The bits of a shared layer are not sent: the reader has them. */
void
bloom_builder_serialize(BloomBuilder *builder, StringInfo out)
{
	BloomLayerWriter *writer = builder->writer;
	int kind_size = (int) strlen(builder->kind.name) + 1;
	SentBuilder sent;

	memset(&sent, 0, sizeof(sent));
	sent.options = builder->options;
	sent.keys = builder->keys;
	sent.nulls = builder->nulls;
	sent.padded = builder->kind.padded;
	sent.has_blocks = writer && !writer->shared;
	appendBinaryStringInfo(out, (const char *) &sent, sizeof(sent));

	if (writer)
		bloom_writer_flush(writer);
	else
		bloom_partitions_serialize(&builder->hashes, out);
	if (sent.has_blocks)
	{
		int bytes = (int) bloom_layer_bytes(&writer->layer);

		enlargeStringInfo(out, bytes + kind_size);
		appendBinaryStringInfo(out, (const char *) writer->blocks, bytes);
	}
	appendBinaryStringInfo(out, builder->kind.name, kind_size);
}

/* Takes a kind that came as a string into the builder's. */
void
bloom_builder_take_kind(BloomBuilder *builder, const char *name, bool padded)
{
	BloomKind kind = bloom_kind(name);

	if (!bloom_kind_is_well_formed(name, strlen(name)))
		bloom_report_invalid_state();
	kind.padded = padded;
	bloom_kind_join(&builder->kind, kind, bloom_builder_context(builder));
}

/* The options of the serialized builder that comes next, which stays unread. */
BloomBuildOptions
bloom_serialized_options(StringInfo in)
{
	StringInfoData rest = *in;
	SentBuilder sent;

	pq_copymsgbytes(&rest, (char *) &sent, sizeof(sent));
	return sent.options;
}

void
bloom_report_changed_options(void)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("fpp and capacity must be the same in all rows of an aggregate"));
}

/*
 * Adds the keys of a serialized builder, which must have the same options.  With
 * in_place its hashes are not copied, so the message must outlast the builder.
 */
void
bloom_builder_merge(BloomBuilder *builder, bool in_place, StringInfo in)
{
	BloomLayerWriter *writer = builder->writer;
	SentBuilder sent;

	pq_copymsgbytes(in, (char *) &sent, sizeof(sent));
	if (sent.options.fpp != builder->options.fpp ||
		sent.options.capacity != builder->options.capacity)
		bloom_report_changed_options();
	if (sent.has_blocks != (writer && !writer->shared))
		bloom_report_invalid_state();
	builder->keys += sent.keys;
	builder->nulls += sent.nulls;

	if (writer == NULL)
		bloom_partitions_deserialize(&builder->hashes, in_place, in);
	else if (sent.has_blocks)
		bloom_kernel->unite(writer->blocks,
							(const BloomBlock *) pq_getmsgbytes(
								in, (int) bloom_layer_bytes(&writer->layer)),
							writer->layer.nblocks);

	bloom_builder_take_kind(builder, pq_getmsgrawstring(in), sent.padded);
}

/*
 * Returns an ordinary builder that holds the keys that repeat, except NULL.  It
 * counts every occurrence of a key but the first.
 *
 * Processes that share the search take partitions from the counter next_partition.
 * Each then gets a part of the result, and the parts must be merged.
 */
BloomBuilder *
bloom_builder_search(const BloomBuilder *builder, BloomSpill *spill,
					 pg_atomic_uint32 *next_partition)
{
	const BloomPartitions *hashes = &builder->hashes;
	BloomBuilder *repeats = bloom_builder_begin(
		(BloomBuildOptions){.fpp = builder->options.fpp,
							.max_bytes = builder->options.max_bytes},
		spill, NULL);
	BloomRepeatSearch search;

	Assert(builder->options.for_repeats);
	bloom_search_begin(&search, hashes);
	search.repeats = &repeats->hashes;
	for (int i = 0;; i++)
	{
		int n = next_partition ? (int) pg_atomic_fetch_add_u32(next_partition, 1) : i;

		if (n >= bloom_partitions_count(hashes))
			break;
		bloom_search_partition(&search, bloom_partition(hashes, n));
	}
	repeats->keys = search.surplus;
	bloom_search_end(&search);
	return repeats;
}

/* How many of the keys so far are equal to another. */
uint64
bloom_builder_count_repeated(const BloomBuilder *builder)
{
	BloomRepeatSearch search;

	Assert(builder->writer == NULL);
	bloom_search_begin(&search, &builder->hashes);
	for (int i = 0; i < bloom_partitions_count(&builder->hashes); i++)
		bloom_search_partition(&search, bloom_partition(&builder->hashes, i));
	bloom_search_end(&search);
	return search.surplus + search.repeated;
}

/*
 * Removes repeated hashes so that a window need not reread them for each row.  The
 * filter built from the rest is the same.
 */
void
bloom_builder_compact(BloomBuilder *builder)
{
	BloomPartitions kept = {.whole.spill = builder->hashes.whole.spill};
	BloomRepeatSearch search;

	Assert(builder->writer == NULL);
	bloom_search_begin(&search, &builder->hashes);
	search.firsts = &kept;
	search.repeats = builder->options.for_repeats ? &kept : NULL;
	for (int i = 0; i < bloom_partitions_count(&builder->hashes); i++)
	{
		bloom_search_partition(&search, bloom_partition(&builder->hashes, i));
		bloom_list_free(bloom_partition(&builder->hashes, i));
	}
	bloom_search_end(&search);
	bloom_partitions_free(&builder->hashes);
	builder->hashes = kept;
}

/* All of the filter but its layer. */
BloomParts
bloom_builder_parts(const BloomBuilder *builder)
{
	BloomParts parts = bloom_parts_empty(builder->options.fpp);

	Assert(!builder->options.for_repeats);
	parts.kind = builder->kind;
	parts.count = builder->keys + builder->nulls;
	parts.has_null = builder->nulls > 0;
	return parts;
}

/* Refuses a filter that is past twice its rate, from too many keys or skewed ones. */
static void
check_overflow(const BloomBuilder *builder)
{
	const BloomLayer *layer = &builder->writer->layer;
	double fpp = builder->options.fpp;
	double keys = (double) builder->keys;
	double distinct = bloom_layer_keys(layer);
	double needed = keys;

	if (bloom_layer_rate(layer) <= 2 * fpp || fmin(keys, distinct) <= layer->capacity)
	{
		/* One block may be crowded by chance, which is no reason to refuse. */
		if (bloom_layer_crowded_rate(layer, builder->writer->blocks, 1) > 2 * fpp)
			bloom_report_skew(
				bloom_layer_crowded_rate(layer, builder->writer->blocks, 0), fpp);
		return;
	}

	if (layer->bits_set < SATURATED * layer->nblocks * BLOOM_BLOCK_BITS)
		needed = fmin(keys, ceil(distinct * 1.01 + 4 * sqrt(distinct)));
	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("too many keys for a bloom filter of capacity %u", layer->capacity),
		errdetail(
			"Its false-positive rate would be %.3g, more than twice the fpp of %g.",
			bloom_layer_rate(layer), fpp),
		errhint("Use a capacity of %.0f or more, or leave the capacity out.", needed));
}

/* Starts the search for a layer.  Hashes above the ceiling may be left out. */
BloomFit
bloom_builder_fit(const BloomBuilder *builder, uint64 ceiling)
{
	BloomSample sample;

	bloom_sample_init(&sample, bloom_partitions_length(&builder->hashes));
	sample.ceiling = ceiling;
	bloom_partitions_sample(&builder->hashes, &sample);
	return bloom_fit_begin(bloom_sample_finish(&sample, builder->keys), builder->keys,
						   builder->options.fpp, builder->options.max_bytes);
}

static BloomFilter *
fit_filter(const BloomBuilder *builder)
{
	BloomFit fit = bloom_builder_fit(builder, PG_UINT64_MAX);
	BloomParts parts = bloom_builder_parts(builder);

	parts.fpp = fit.fpp;
	while (fit.status == BLOOM_FIT_TRY)
	{
		BloomFilter *filter = bloom_filter_of_layer(parts, (BloomLayerPart){fit.layer});
		BloomLayerWriter writer = {.layer = fit.layer,
								   .blocks = bloom_first_blocks(filter)};

		for (int i = 0; i < bloom_partitions_count(&builder->hashes); i++)
			bloom_list_read(bloom_partition(&builder->hashes, i), bloom_writer_add_many,
							&writer);
		bloom_fit_judge(&fit, writer.blocks);
		if (fit.status == BLOOM_FIT_FOUND)
		{
			filter->layers[0] = fit.layer;
			return filter;
		}
		pfree(filter);
	}
	return NULL;
}

/* Finishes a builder for repeats, given the whole result of its search. */
BloomFilter *
bloom_builder_finish_repeats(const BloomBuilder *builder, BloomBuilder *repeats)
{
	/* The hashes that bloom_builder_compact() removed were repeats too. */
	repeats->keys += builder->keys - bloom_partitions_length(&builder->hashes);
	repeats->nulls = builder->nulls - (builder->nulls > 0);
	repeats->kind = builder->kind;
	return bloom_builder_finish(repeats);
}

static BloomFilter *
search_and_finish(const BloomBuilder *builder)
{
	MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "bloom repeats",
												  ALLOCSET_DEFAULT_SIZES);
	BloomFilter *filter;
	BloomSpill spill;

	bloom_spill_init(&spill, scratch, NULL);
	filter = bloom_builder_finish_repeats(builder,
										  bloom_builder_search(builder, &spill, NULL));
	bloom_spill_close(&spill);
	MemoryContextDelete(scratch);
	return filter;
}

/* The filter, in the current context.  It is NULL only if none fits in max_bytes. */
BloomFilter *
bloom_builder_finish(BloomBuilder *builder)
{
	BloomLayerWriter *writer = builder->writer;
	BloomBuildOptions options = builder->options;
	BloomParts parts;

	if (options.for_repeats)
		return search_and_finish(builder);

	parts = bloom_builder_parts(builder);
	if (writer)
	{
		bloom_writer_flush(writer);
		bloom_kernel->measure(&writer->layer, writer->blocks, writer->blocks);
		check_overflow(builder);
		return bloom_filter_of_layer(
			parts,
			(BloomLayerPart){writer->layer, writer->blocks, writer->shared != NULL});
	}
	if (builder->keys == 0)
		return bloom_parts_assemble(&parts, CurrentMemoryContext);
	return fit_filter(builder);
}
