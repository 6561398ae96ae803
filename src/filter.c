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
#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#include "filter.h"
#include "hashset.h"
#include "alloc.h"
#include "sizing.h"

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

/* The parts of an empty filter, with one layer or none. */
void
bloom_parts_init(BloomParts *parts, double fpp, const BloomLayer *layer)
{
	parts->fpp = fpp;
	parts->count = 0;
	parts->flags = 0;
	parts->kind = bloom_kind("");
	parts->nlayers = layer != NULL;
	parts->blocks[0] = NULL;
	if (layer)
		parts->layers[0] = *layer;
}

/* The parts point into the filter. */
void
bloom_parts_of(BloomParts *parts, const BloomFilter *filter)
{
	parts->fpp = filter->fpp;
	parts->count = filter->count;
	parts->flags = filter->flags;
	parts->kind = bloom_filter_kind(filter);
	parts->nlayers = filter->nlayers;
	for (int i = 0; i < filter->nlayers; i++)
	{
		parts->layers[i] = filter->layers[i];
		parts->blocks[i] = bloom_blocks(filter, i);
	}
}

BloomFilter *
bloom_parts_assemble(const BloomParts *parts, MemoryContext context)
{
	size_t kind_length = strlen(parts->kind.name);
	size_t head_size = bloom_head_size_for(parts->nlayers, kind_length);
	size_t size = head_size;
	BloomFilter *filter;

	for (int i = 0; i < parts->nlayers; i++)
		size += bloom_layer_bytes(&parts->layers[i]);
	if (size > BLOOM_MAX_BYTES)
		report_too_large((double) size);

	filter = bloom_alloc(context, size);
	memset(filter, 0, head_size);
	SET_VARSIZE(filter, size);
	memcpy(filter->magic, BLOOM_MAGIC, sizeof(filter->magic));
	filter->version = BLOOM_FORMAT_VERSION;
	filter->flags = parts->flags;
	filter->nlayers = parts->nlayers;
	filter->kind_length = kind_length;
	filter->fpp = parts->fpp;
	filter->count = parts->count;
	filter->kind_id = parts->kind.id;
	memcpy(filter->layers, parts->layers, parts->nlayers * sizeof(BloomLayer));
	memcpy(&filter->layers[parts->nlayers], parts->kind.name, kind_length + 1);

	for (int i = 0; i < parts->nlayers; i++)
		bloom_fill(bloom_blocks(filter, i), parts->blocks[i],
				   bloom_layer_bytes(&parts->layers[i]));
	return filter;
}

/* The parts may point into the filter that they replace. */
void
bloom_filter_replace(BloomFilter **filter, const BloomParts *parts)
{
	BloomFilter *old = *filter;

	*filter = bloom_parts_assemble(parts, GetMemoryChunkContext(old));
	pfree(old);
}

/* With a capacity of 0, the filter gets its first layer with its first key. */
BloomFilter *
bloom_filter_empty(double fpp, double capacity)
{
	BloomLayer layer;
	BloomParts parts;

	if (capacity > 0)
		layer = bloom_layer_for(capacity, fpp);
	bloom_parts_init(&parts, fpp, capacity > 0 ? &layer : NULL);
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
	BloomHashSet sample;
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

	bloom_parts_of(&parts, *filter);
	parts.blocks[parts.nlayers] = NULL;
	parts.layers[parts.nlayers++] = layer;
	bloom_filter_replace(filter, &parts);
}

/* Removes the hashes that a layer holds from the array; returns how many stay. */
static size_t
drop_known(const BloomFilter *filter, int layer, uint64 *hashes, size_t n)
{
	size_t kept = 0;

	for (size_t start = 0; start < n; start += BATCH_SIZE)
	{
		size_t batch = Min(n - start, BATCH_SIZE);
		bool found[BATCH_SIZE];

		CHECK_FOR_INTERRUPTS();
		memset(found, 0, batch);
		bloom_kernel->probe(&filter->layers[layer], bloom_blocks(filter, layer),
							&hashes[start], batch, found);
		for (size_t i = 0; i < batch; i++)
		{
			hashes[kept] = hashes[start + i];
			kept += !found[i];
		}
	}
	return kept;
}

/* Puts hashes into the last layer until it is full; returns how many went in. */
static size_t
fill_last_layer(BloomFilter *filter, const uint64 *hashes, size_t n)
{
	int last = filter->nlayers - 1;
	BloomLayer *layer = &filter->layers[last];
	uint64 max_weight = bloom_layer_max_weight(layer, rate_allowed(filter, last));
	size_t done = 0;

	for (;;)
	{
		size_t batch = Min(n - done, BATCH_SIZE);
		size_t taken = bloom_kernel->insert_within(layer, bloom_blocks(filter, last),
												   &hashes[done], batch, max_weight);

		done += taken;
		if (taken < batch || done == n)
			return done;
		CHECK_FOR_INTERRUPTS();
	}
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
	size_t left = nhashes;

	if (kind.id != (*filter)->kind_id)
	{
		BloomParts parts;

		bloom_parts_of(&parts, *filter);
		parts.kind = kind;
		bloom_filter_replace(filter, &parts);
	}

	for (int i = 0; i < (*filter)->nlayers - 1; i++)
		left = drop_known(*filter, i, hashes, left);

	if (left > 0 && (*filter)->nlayers == 0)
		grow(filter, hashes, left);
	while (left > 0)
	{
		size_t taken = fill_last_layer(*filter, hashes, left);

		hashes += taken;
		left = drop_known(*filter, (*filter)->nlayers - 1, hashes, left - taken);
		if (left > 0)
			grow(filter, hashes, left);
	}

	(*filter)->count = bloom_count_sum((*filter)->count, nhashes + nnulls);
	if (nnulls > 0)
		(*filter)->flags |= BLOOM_HAS_NULL;
}

void
bloom_filter_probe(const BloomFilter *filter, const uint64 *hashes, size_t n,
				   bool *found)
{
	memset(found, 0, n);
	for (int i = 0; i < filter->nlayers; i++)
		bloom_kernel->probe(&filter->layers[i], bloom_blocks(filter, i), hashes, n,
							found);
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
