/*
 * combine.c
 *	  Union and intersection.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "utils/memutils.h"

#include "combine.h"
#include "filter.h"
#include "sizing.h"

/* Lets 25 times 0.01 count as 0.25. */
#define ROUNDING_SLACK 1e-12

static bool
has_bits(const BloomFilter *filter)
{
	for (int i = 0; i < filter->nlayers; i++)
	{
		if (filter->layers[i].bits_set > 0)
			return true;
	}
	return false;
}

/*
 * Finds, for each layer of the guest, a layer of its shape in the host to be
 * ORed into, and describes the result in the host.  Changes no bits, and
 * nothing at all if a layer finds no place or the rate would pass twice fpp.
 */
static bool
plan_overlay(BloomParts *host, const BloomFilter *guest, int *targets)
{
	BloomParts result = *host;
	bool taken[BLOOM_MAX_LAYERS] = {0};
	double rate = 0;

	for (int g = 0; g < guest->nlayers; g++)
	{
		const BloomLayer *layer = &guest->layers[g];
		int best = -1;

		for (int h = 0; h < host->nlayers; h++)
		{
			if (!taken[h] && bloom_same_shape(&host->layers[h], layer) &&
				(best < 0 || host->layers[h].weight < host->layers[best].weight))
				best = h;
		}
		if (best < 0)
			return false;

		taken[best] = true;
		targets[g] = best;
		bloom_kernel->measure(&result.layers[best], host->blocks[best],
							  bloom_blocks(guest, g));
		result.layers[best].capacity =
			Max(host->layers[best].capacity, layer->capacity);
		result.layers[best].screened =
			Max(host->layers[best].screened, layer->screened);
	}

	result.fpp = fmax(host->fpp, guest->fpp);
	for (int i = 0; i < result.nlayers; i++)
		rate += bloom_layer_rate(&result.layers[i]);
	if (rate > 2 * result.fpp)
		return false;

	*host = result;
	return true;
}

static bool
sorts_before(const BloomLayer *a, const BloomLayer *b)
{
	return a->nblocks != b->nblocks ? a->nblocks < b->nblocks : a->weight < b->weight;
}

/* Puts the guest's layers among the host's, the largest last, where adds go. */
static void
plan_side_by_side(BloomParts *host, const BloomFilter *guest, size_t host_size)
{
	int nlayers = host->nlayers + guest->nlayers;
	double fpp = host->fpp + guest->fpp;
	size_t size = host_size + bloom_filter_size(guest);

	if (fpp > BLOOM_MAX_FPP + ROUNDING_SLACK || nlayers > BLOOM_MAX_LAYERS ||
		size > BLOOM_MAX_BYTES)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("union of bloom filters is past a limit"),
			size > BLOOM_MAX_BYTES
				? errdetail("It would take %zu bytes, and the limit is %zu.", size,
							BLOOM_MAX_BYTES)
			: nlayers > BLOOM_MAX_LAYERS
				? errdetail("It would have %d layers, and the limit is %d.", nlayers,
							BLOOM_MAX_LAYERS)
				: errdetail("Its fpp would be %g, and the limit is %g.", fpp,
							BLOOM_MAX_FPP),
			errhint("Build every part with the same fpp and the capacity of the whole, "
					"or add the keys with bloom_add_all()."));

	host->fpp = fmin(fpp, BLOOM_MAX_FPP);
	for (int g = 0; g < guest->nlayers; g++)
	{
		int i = host->nlayers++;

		for (; i > 0 && sorts_before(&guest->layers[g], &host->layers[i - 1]); i--)
		{
			host->layers[i] = host->layers[i - 1];
			host->blocks[i] = host->blocks[i - 1];
		}
		host->layers[i] = guest->layers[g];
		host->blocks[i] = bloom_blocks(guest, g);
	}
}

/* The host of a union is the filter whose layers it starts from. */
static bool
is_better_host(const BloomFilter *a, const BloomFilter *b)
{
	if (has_bits(a) != has_bits(b))
		return has_bits(a);
	/* Without bits, shape is no merit: an empty batch must change nothing. */
	if (!has_bits(a))
		return a->count > 0 && b->count == 0;
	return a->nlayers > b->nlayers;
}

/* Makes the filter hold the other's keys too.  The two must not be one copy. */
void
bloom_filter_unite(BloomFilter **filter, const BloomFilter *other)
{
	BloomFilter *old = *filter;
	const BloomFilter *host = is_better_host(other, old) ? other : old;
	const BloomFilter *guest = host == old ? other : old;
	int targets[BLOOM_MAX_LAYERS] = {0};
	bool overlay = false;
	BloomParts parts;

	CHECK_FOR_INTERRUPTS();
	bloom_parts_of(&parts, host);
	parts.kind =
		bloom_kind_with_filter(bloom_filter_kind(old), bloom_filter_kind(other));
	parts.count = bloom_count_sum(old->count, other->count);
	parts.flags = old->flags | other->flags;

	if (has_bits(guest))
	{
		overlay = plan_overlay(&parts, guest, targets);
		if (!overlay)
			plan_side_by_side(&parts, guest, bloom_filter_size(host));
	}

	/* Stay in place where the layout allows: an aggregate comes here each row. */
	if (host == old && parts.nlayers == old->nlayers && parts.kind.id == old->kind_id)
	{
		old->fpp = parts.fpp;
		old->count = parts.count;
		old->flags = parts.flags;
		memcpy(old->layers, parts.layers, parts.nlayers * sizeof(BloomLayer));
	}
	else
		*filter = bloom_parts_assemble(&parts, GetMemoryChunkContext(old));

	for (int g = 0; overlay && g < guest->nlayers; g++)
		bloom_kernel->unite(bloom_blocks(*filter, targets[g]), bloom_blocks(guest, g),
							guest->layers[g].nblocks);
	if (*filter != old)
		pfree(old);
}

BloomFilter *
bloom_filter_intersect(const BloomFilter *a, const BloomFilter *b)
{
	BloomFilter *result;
	BloomParts parts;

	/* A filter that has no layer yet has every shape. */
	bloom_parts_of(&parts, b->nlayers == 0 ? b : a);
	parts.kind = bloom_kind_with_filter(bloom_filter_kind(a), bloom_filter_kind(b));
	parts.count = Min(a->count, b->count);
	parts.flags = a->flags & b->flags;
	if (parts.nlayers == 0)
		return bloom_parts_assemble(&parts, CurrentMemoryContext);

	if (a->nlayers > 1 || b->nlayers > 1 || !bloom_same_shape(a->layers, b->layers))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("cannot intersect bloom filters unless both are one layer of one "
				   "shape"),
			a->nlayers > 1 || b->nlayers > 1
				? errdetail("They have %d and %d layers.", a->nlayers, b->nlayers)
				: errdetail("One has fpp %g and capacity %u, the other %g and %u.",
							a->fpp, a->layers[0].capacity, b->fpp,
							b->layers[0].capacity),
			errhint("Build both with the same fpp and a capacity that holds either."));

	parts.fpp = fmin(a->fpp, b->fpp);
	parts.layers[0].capacity = Min(a->layers[0].capacity, b->layers[0].capacity);
	result = bloom_parts_assemble(&parts, CurrentMemoryContext);
	{
		BloomBlock *blocks = bloom_blocks(result, 0);
		const BloomBlock *mask = bloom_blocks(b, 0);

		for (uint32 i = 0; i < parts.layers[0].nblocks; i++)
		{
			for (int w = 0; w < BLOOM_BLOCK_WORDS; w++)
				blocks[i].words[w] &= mask[i].words[w];
		}
		bloom_kernel->measure(&result->layers[0], blocks, blocks);
	}
	return result;
}
