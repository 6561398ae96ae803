/*
 * builder.h
 *	  From hashes to a filter, for the aggregates and the plan nodes.
 */
#ifndef BLOOM_BUILDER_H
#define BLOOM_BUILDER_H

#include "port/atomics.h"

#include "build/hash_partitions.h"
#include "build/layer_writer.h"
#include "build/smallest_filter.h"
#include "key/key_batch.h"

typedef struct BloomBuildOptions
{
	double fpp;
	double capacity;  /* 0 for none, else as it was given */
	double max_bytes; /* 0 for none; see bloom_fit_begin() */
	bool for_repeats; /* only keys that occur more than once go into the filter */
} BloomBuildOptions;

/* There is one for each group of an aggregate, so it is kept to 128 bytes. */
typedef struct BloomBuilder
{
	BloomBuildOptions options;
	uint64 keys; /* not counting NULLs */
	uint64 nulls;
	BloomKind kind;
	BloomLayerWriter *writer; /* NULL where the hashes are kept instead */
	BloomPartitions hashes;
} BloomBuilder;

extern BloomBuilder *bloom_builder_begin(BloomBuildOptions options, BloomSpill *spill,
										 BloomSharedLayer *shared);
extern void bloom_builder_add_batch(BloomBuilder *builder, const BloomKeyBatch *batch);
extern void bloom_builder_serialize(BloomBuilder *builder, StringInfo out);
extern BloomBuildOptions bloom_serialized_options(StringInfo in);
extern void bloom_report_changed_options(void);
extern void bloom_builder_take_kind(BloomBuilder *builder, const char *name,
									bool padded);
extern void bloom_builder_merge(BloomBuilder *builder, bool in_place, StringInfo in);
extern BloomBuilder *bloom_builder_search(const BloomBuilder *builder,
										  BloomSpill *spill,
										  pg_atomic_uint32 *next_partition);
extern uint64 bloom_builder_count_repeated(const BloomBuilder *builder);
extern void bloom_builder_compact(BloomBuilder *builder);
extern BloomFit bloom_builder_fit(const BloomBuilder *builder, uint64 ceiling);
extern BloomParts bloom_builder_parts(const BloomBuilder *builder);
extern BloomFilter *bloom_builder_finish_repeats(const BloomBuilder *builder,
												 BloomBuilder *repeats);
extern BloomFilter *bloom_builder_finish(BloomBuilder *builder);

/* Whether the filter's size is known before its keys are. */
static inline bool
bloom_build_is_sized(BloomBuildOptions options)
{
	return options.capacity > 0 && !options.for_repeats;
}

static inline MemoryContext
bloom_builder_context(const BloomBuilder *builder)
{
	return builder->hashes.whole.spill->context;
}

/* For a key that is not NULL, and whose kind the builder has. */
static pg_attribute_always_inline void
bloom_builder_add_hash(BloomBuilder *builder, uint64 hash)
{
	builder->keys++;
	if (builder->writer)
		bloom_writer_add(builder->writer, hash);
	else
		bloom_partitions_add(&builder->hashes, hash);
}

static pg_attribute_always_inline void
bloom_builder_add_key(BloomBuilder *builder, BloomKey *key, const NullableDatum *value,
					  BloomKeyForm form)
{
	uint64 hash;

	if (bloom_key_is_null(value, form))
	{
		builder->nulls++;
		return;
	}

	hash = bloom_key_hash(key, value, form);
	bloom_key_join_kind(key, &builder->kind, bloom_builder_context(builder));
	bloom_builder_add_hash(builder, hash);
}

#endif
