/*
 * filter.c
 *	  Filters in memory: making, growing, probing and measuring them.
 */
#include "postgres.h"

#include <math.h>

#include "fmgr.h"
#include "miscadmin.h"
#include "utils/float.h"
#include "utils/memutils.h"

#include "compat.h"
#include "filter/filter.h"
#include "filter/distinct_sample.h"
#include "filter/alloc.h"
#include "core/sizing.h"

/* The first layer of a filter without a capacity: under 1 kB at 1%. */
#define INITIAL_CAPACITY 500

/*
 * A new layer is this many times all before it.  Each layer costs a probe and
 * two more bits a key; a larger factor leaves more of the last one unused.
 */
#define GROWTH_FACTOR 2

/* Hashes between two checks for a cancel. */
#define BATCH_SIZE 4096

#define MEBIBYTE (1024.0 * 1024.0)

/* A rate of 1 or more is a percentage or a capacity: the hint shows where that goes. */
double
bloom_check_fpp(NullableDatum argument, const char *capacity_hint)
{
	double fpp;

	if (argument.isnull)
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("fpp must not be null"));

	fpp = DatumGetFloat8(argument.value);
	if (!(fpp >= BLOOM_MIN_FPP && fpp <= BLOOM_MAX_FPP))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("fpp %s is out of range", float8out_internal(fpp)),
				errdetail("The false-positive rate must be between %g and %g.",
						  BLOOM_MIN_FPP, BLOOM_MAX_FPP),
				fpp >= 100 ? errhint("%s", capacity_hint)
				: fpp >= 1 ? errhint("Write 1%% as 0.01.  %s", capacity_hint)
						   : errhint("Use a rate in that range, such as 0.01."));
	return fpp;
}

/* Returns 0 for NULL, which means no capacity. */
double
bloom_check_capacity(NullableDatum argument)
{
	double capacity;

	if (argument.isnull)
		return 0;

	capacity = DatumGetFloat8(argument.value);
	if (!(capacity >= 1) || isinf(capacity))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("capacity %s is out of range", float8out_internal(capacity)),
				errdetail("The capacity must be a number of keys, at least 1."),
				errhint("Without a capacity, the filter sizes itself."));
	return capacity;
}

static void
report_too_large(double bytes)
{
	ereport(
		ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
		errmsg("bloom filter would be too large"),
		errdetail("It would take %.15g MiB, and the limit is %.0f MiB.",
				  fmax(ceil(bytes / MEBIBYTE), BLOOM_MAX_BYTES / MEBIBYTE + 1),
				  BLOOM_MAX_BYTES / MEBIBYTE),
		errhint("Use a higher fpp, or split the keys by a hash and build one filter "
				"for each part."));
}

/* The empty layer that holds this many keys at this rate. */
BloomLayer
bloom_layer_for(double capacity, double rate)
{
	double nblocks = bloom_blocks_for_keys(ceil(capacity), rate);

	if (nblocks * sizeof(BloomBlock) > BLOOM_MAX_LAYER_BYTES)
		report_too_large(nblocks * sizeof(BloomBlock));

	return (BloomLayer){
		.capacity = (uint32) ceil(capacity),
		.nblocks = (uint32) nblocks,
		.blocks_per_key = bloom_blocks_per_key(rate),
	};
}

/* The parts of a filter that has no keys and no layer. */
BloomParts
bloom_parts_empty(double fpp)
{
	return (BloomParts){.fpp = fpp, .kind = bloom_kind("")};
}

/* The parts point into the filter.  Their array has room for one more layer. */
BloomParts
bloom_parts_of(const BloomFilter *filter)
{
	BloomBlock *blocks = bloom_first_blocks(filter);
	BloomParts parts = {
		.fpp = filter->fpp,
		.count = filter->count,
		.has_null = bloom_filter_has_null(filter),
		.kind = bloom_filter_kind(filter),
		.nlayers = filter->nlayers,
		.layers = palloc((filter->nlayers + 1) * sizeof(BloomLayerPart)),
	};

	for (int i = 0; i < filter->nlayers; i++)
	{
		parts.layers[i] = (BloomLayerPart){filter->layers[i], blocks};
		blocks += filter->layers[i].nblocks;
	}
	return parts;
}

BloomFilter *
bloom_parts_assemble(const BloomParts *parts, MemoryContext context)
{
	size_t kind_length = strlen(parts->kind.name);
	size_t head_size = bloom_head_size_for(parts->nlayers, kind_length);
	size_t size = head_size;
	BloomFilter *filter;
	BloomBlock *blocks;

	Assert(parts->kind.id == bloom_kind_id(parts->kind.name));
	Assert(parts->nlayers <= BLOOM_MAX_LAYERS);

	for (int i = 0; i < parts->nlayers; i++)
		size += bloom_layer_bytes(&parts->layers[i].layer);
	if (size > BLOOM_MAX_BYTES)
		report_too_large((double) size);

	filter = bloom_alloc(context, size);
	memset(filter, 0, head_size);
	SET_VARSIZE(filter, size);
	memcpy(filter->magic, BLOOM_MAGIC, sizeof(filter->magic));
	filter->flags = (parts->has_null ? BLOOM_HAS_NULL : 0) |
					(parts->kind.padded ? BLOOM_HAS_PADDED : 0);
	filter->nlayers = parts->nlayers;
	filter->kind_length = kind_length;
	filter->fpp = parts->fpp;
	filter->count = parts->count;
	filter->kind_id = parts->kind.id;
	memcpy(&filter->layers[parts->nlayers], parts->kind.name, kind_length + 1);

	blocks = bloom_first_blocks(filter);
	for (int i = 0; i < parts->nlayers; i++)
	{
		const BloomLayerPart *part = &parts->layers[i];

		filter->layers[i] = part->layer;
		if (part->is_shared)
			bloom_move_from_shared(blocks, part->blocks,
								   bloom_layer_bytes(&part->layer));
		else
			bloom_fill(blocks, part->blocks, bloom_layer_bytes(&part->layer));
		blocks += part->layer.nblocks;
	}
	filter->version = bloom_version_needed(filter);

	Assert(bloom_check_layout(filter, size) == NULL);
	return filter;
}

/* Assembles the parts with this one layer in place of their own. */
BloomFilter *
bloom_filter_of_layer(BloomParts parts, BloomLayerPart layer)
{
	parts.nlayers = 1;
	parts.layers = &layer;
	return bloom_parts_assemble(&parts, CurrentMemoryContext);
}

/* The parts may point into the filter that they replace. */
static void
replace_filter(BloomFilter **filter, const BloomParts *parts)
{
	BloomFilter *old = *filter;

	*filter = bloom_parts_assemble(parts, GetMemoryChunkContext(old));
	pfree(old);
}

/* With a capacity of 0, the filter gets its first layer with its first key. */
BloomFilter *
bloom_filter_empty(double fpp, double capacity)
{
	BloomParts parts = bloom_parts_empty(fpp);

	if (capacity > 0)
		return bloom_filter_of_layer(parts,
									 (BloomLayerPart){bloom_layer_for(capacity, fpp)});
	return bloom_parts_assemble(&parts, CurrentMemoryContext);
}

BloomFilter *
bloom_filter_copy(const BloomFilter *filter, MemoryContext context)
{
	return bloom_fill(bloom_alloc(context, VARSIZE(filter)), filter, VARSIZE(filter));
}

/*
 * The rate that layer n may reach: half of what the layers before it leave of
 * twice fpp.  That is fpp for the first layer, and keeps the sum under twice
 * fpp however many follow.
 */
static double
rate_allowed(const BloomFilter *filter, int n)
{
	double left = 2 * filter->fpp;

	for (int i = 0; i < n; i++)
		left -= bloom_layer_rate(&filter->layers[i]);
	return left / 2;
}

/* Adds a layer with room for at least these hashes. */
static void
grow(BloomFilter **filter, const uint64 *hashes, size_t n)
{
	double rate = rate_allowed(*filter, (*filter)->nlayers);
	double spare_bytes = (double) BLOOM_MAX_LAYER_BYTES - VARSIZE(*filter);
	double wanted =
		fmax(GROWTH_FACTOR * bloom_filter_capacity(*filter), INITIAL_CAPACITY);
	BloomSample sample;
	BloomParts parts;
	BloomLayer layer;

	if ((*filter)->nlayers == BLOOM_MAX_LAYERS || rate <= 0)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("bloom filter is full and cannot grow"),
			rate <= 0
				? errdetail("Its false-positive rate is %.3g, and the limit is %g.",
							bloom_filter_rate(*filter), 2 * (*filter)->fpp)
				: errdetail("It would have %d layers, and the limit is %d.",
							BLOOM_MAX_LAYERS + 1, BLOOM_MAX_LAYERS),
			errhint("Build the filter again with bloom_agg() and a larger capacity."));

	/* Near the size limit, settle for what fits. */
	wanted = fmin(wanted, bloom_keys_for_blocks(
							  floor(fmax(spare_bytes, 0) / sizeof(BloomBlock)), rate));
	bloom_sample_init(&sample, n);
	bloom_sample_add(&sample, hashes, n);
	layer = bloom_layer_for(fmax(wanted, bloom_sample_finish(&sample, n)), rate);
	layer.screened = (uint16) (bloom_filter_rate(*filter) * 65536);

	parts = bloom_parts_of(*filter);
	parts.layers[parts.nlayers++] = (BloomLayerPart){layer, NULL};
	replace_filter(filter, &parts);
}

/* Removes the hashes that a layer holds from the array; returns how many stay. */
static size_t
drop_known(const BloomLayer *layer, const BloomBlock *blocks, uint64 *hashes, size_t n)
{
	size_t kept = 0;

	for (size_t start = 0; start < n; start += BATCH_SIZE)
	{
		size_t batch = Min(n - start, BATCH_SIZE);
		bool found[BATCH_SIZE];

		CHECK_FOR_INTERRUPTS();
		memset(found, 0, batch);
		bloom_kernel->probe(layer, blocks, &hashes[start], batch, found);
		for (size_t i = 0; i < batch; i++)
		{
			hashes[kept] = hashes[start + i];
			kept += !found[i];
		}
	}
	return kept;
}

/*
 * Puts hashes into the last layer until it is full.  Moves those that it does
 * not hold then to the start of the array, and returns how many they are.
 */
static size_t
fill_last_layer(BloomFilter *filter, uint64 *hashes, size_t n)
{
	int last = filter->nlayers - 1;
	BloomLayer *layer = &filter->layers[last];
	BloomBlock *blocks =
		(BloomBlock *) ((char *) filter + VARSIZE(filter)) - layer->nblocks;
	uint64 max_weight = bloom_layer_max_weight(layer, rate_allowed(filter, last));
	size_t done = 0;

	Assert(!layer->new_hash);
	while (done < n)
	{
		size_t batch = Min(n - done, BATCH_SIZE);
		size_t taken;

		CHECK_FOR_INTERRUPTS();
		taken = bloom_kernel->insert_within(layer, blocks, &hashes[done], batch,
											max_weight);
		done += taken;
		if (taken < batch)
			break;
	}
	memmove(hashes, &hashes[done], (n - done) * sizeof(uint64));
	return drop_known(layer, blocks, hashes, n - done);
}

/*
 * Adds keys, growing the filter as needed, and overwrites the array.  The kind
 * is the one that the filter has with these keys in it.
 *
 * If adding a single key fails, the filter answers as before.
 */
void
bloom_filter_add(BloomFilter **filter, BloomKind kind, uint64 *hashes, size_t nhashes,
				 size_t nnulls)
{
	const BloomBlock *blocks;
	size_t left = nhashes;

	Assert(nhashes == 0 || kind.id != 0);
	if (!bloom_same_kind(kind, bloom_filter_kind(*filter)))
	{
		BloomParts parts = bloom_parts_of(*filter);

		parts.kind = kind;
		replace_filter(filter, &parts);
	}

	blocks = bloom_first_blocks(*filter);
	for (int i = 0; i < (*filter)->nlayers && left > 0; i++)
	{
		const BloomLayer *layer = &(*filter)->layers[i];

		if (!layer->new_hash)
			left = i < (*filter)->nlayers - 1 ? drop_known(layer, blocks, hashes, left)
											  : fill_last_layer(*filter, hashes, left);
		blocks += layer->nblocks;
	}
	while (left > 0)
	{
		grow(filter, hashes, left);
		left = fill_last_layer(*filter, hashes, left);
	}

	(*filter)->count = bloom_count_sum((*filter)->count, nhashes + nnulls);
	if (nnulls > 0)
		(*filter)->flags |= BLOOM_HAS_NULL;
}

/* Sets found[i] where a layer with this new_hash holds hashes[i], and clears none. */
void
bloom_filter_probe(const BloomFilter *filter, bool new_hash, const uint64 *hashes,
				   size_t n, bool *found)
{
	const BloomBlock *blocks = bloom_first_blocks(filter);

	for (int i = 0; i < filter->nlayers; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (filter->layers[i].new_hash == new_hash)
			bloom_kernel->probe(&filter->layers[i], blocks, hashes, n, found);
		blocks += filter->layers[i].nblocks;
	}
}

double
bloom_filter_rate(const BloomFilter *filter)
{
	double rate = 0;

	for (int i = 0; i < filter->nlayers; i++)
		rate += (1 - rate) * bloom_layer_rate(&filter->layers[i]);
	return rate;
}

double
bloom_filter_capacity(const BloomFilter *filter)
{
	double capacity = 0;

	for (int i = 0; i < filter->nlayers; i++)
		capacity += filter->layers[i].capacity;
	return capacity;
}

int64
bloom_filter_cardinality(const BloomFilter *filter)
{
	double keys = bloom_filter_has_null(filter);

	for (int i = 0; i < filter->nlayers; i++)
		keys += bloom_layer_keys(&filter->layers[i]);
	return (int64) Min((uint64) rint(keys), filter->count);
}
