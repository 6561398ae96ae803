/*
 * union.c
 *	  The union of any number of filters.
 *
 * A union starts from the layers of one filter, the host.  The layers of the
 * other, the guest, are either all ORed into them or all kept beside them.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "core/sizing.h"
#include "filter/union.h"

/* Lets 25 times 0.01 count as 0.25. */
#define ROUNDING_SLACK 1e-12

/* Only a layer with bits can pass a key. */
static bool
has_bits(const BloomUnion *side)
{
	return side->rate > 0;
}

/* A union of one filter.  It points into the filter, and does not own it yet. */
static BloomUnion
side_of(const BloomFilter *filter)
{
	BloomUnion side = {.parts = bloom_parts_of(filter)};

	for (int i = 0; i < filter->nlayers; i++)
	{
		side.rate += bloom_layer_rate(&filter->layers[i]);
		side.bytes += bloom_layer_bytes(&filter->layers[i]);
	}
	return side;
}

BloomUnionTally
bloom_union_tally(const BloomFilter *head)
{
	return (BloomUnionTally){
		.inputs = 1, .highest_fpp = bloom_filter_rate(head) > 0 ? head->fpp : 0};
}

/* The union takes the filter over, and lives in its memory context. */
BloomUnion *
bloom_union_begin(BloomFilter *first, BloomUnionTally tally)
{
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(first));
	BloomUnion *all = palloc(sizeof(BloomUnion));

	*all = side_of(first);
	all->tally = tally;
	all->context = CurrentMemoryContext;
	all->filters = list_make1(first);
	all->parts.kind.name = pstrdup(all->parts.kind.name);
	MemoryContextSwitchTo(caller);
	return all;
}

static bool
is_better_host(const BloomUnion *a, const BloomUnion *b)
{
	if (has_bits(a) != has_bits(b))
		return has_bits(a);

	/* If neither has bits, prefer one with a NULL key to one without any key. */
	if (!has_bits(a))
		return a->parts.count > 0 && b->parts.count == 0;
	return a->parts.nlayers > b->parts.nlayers;
}

/* The lightest layer of this shape that is not taken, or -1. */
static int
find_place(const BloomParts *host, const BloomLayer *layer, const bool *taken)
{
	int best = -1;

	for (int h = 0; h < host->nlayers; h++)
	{
		const BloomLayer *place = &host->layers[h].layer;

		if (bloom_same_shape(place, layer) && !taken[h] &&
			(best < 0 || place->weight < host->layers[best].layer.weight))
			best = h;
	}
	return best;
}

static size_t
size_side_by_side(const BloomUnion *host, const BloomUnion *guest)
{
	return bloom_head_size_for(host->parts.nlayers + guest->parts.nlayers,
							   strlen(host->parts.kind.name)) +
		   host->bytes + guest->bytes;
}

static bool
rates_fit(const BloomUnion *host, const BloomUnion *guest)
{
	return host->parts.fpp + guest->parts.fpp <= BLOOM_MAX_FPP + ROUNDING_SLACK;
}

static bool
layers_fit(const BloomUnion *host, const BloomUnion *guest)
{
	return host->parts.nlayers + guest->parts.nlayers <= BLOOM_MAX_LAYERS &&
		   size_side_by_side(host, guest) <= BLOOM_MAX_BYTES;
}

/*
 * Whether to OR the layers, if their rates then add up to total and the highest
 * merged one is worst.  ORing raises the rate, unless the keys are the same.
 */
static bool
overlay_is_good(const BloomUnion *host, const BloomUnion *guest, double total,
				double worst)
{
	double part_fpp = fmin(host->parts.fpp, guest->parts.fpp);

	if (total > 2 * fmax(host->parts.fpp, guest->parts.fpp))
		return false;
	if (total <= host->rate + guest->rate)
		return true;

	/* Parts that were built to be merged: the whole keeps the rate of one part. */
	if (guest->parts.nlayers == 1 && total <= 2 * part_fpp)
		return true;

	/* Where no more layers fit, fill those that have room. */
	return !(rates_fit(host, guest) && layers_fit(host, guest)) &&
		   worst <= fmin(part_fpp, host->tally.highest_fpp);
}

/* ORs each layer of the guest into one of the host, or changes nothing. */
static bool
try_overlay(BloomUnion *host, const BloomUnion *guest)
{
	int nlayers = guest->parts.nlayers;
	bool *taken = palloc0(host->parts.nlayers);
	int *places = palloc(nlayers * sizeof(int));
	BloomLayer *merged = palloc(nlayers * sizeof(BloomLayer));
	double rate = host->rate;
	double worst = 0;

	for (int g = 0; g < nlayers; g++)
	{
		const BloomLayerPart *from = &guest->parts.layers[g];
		const BloomLayerPart *into;

		CHECK_FOR_INTERRUPTS();
		places[g] = find_place(&host->parts, &from->layer, taken);
		if (places[g] < 0)
			return false;
		taken[places[g]] = true;
		into = &host->parts.layers[places[g]];

		merged[g] = into->layer;
		merged[g].capacity = Max(into->layer.capacity, from->layer.capacity);
		merged[g].screened = Max(into->layer.screened, from->layer.screened);
		bloom_kernel->measure(&merged[g], into->blocks, from->blocks);
		rate += bloom_layer_rate(&merged[g]) - bloom_layer_rate(&into->layer);
		worst = fmax(worst, bloom_layer_rate(&merged[g]));
	}
	if (!overlay_is_good(host, guest, rate, worst))
		return false;

	for (int g = 0; g < nlayers; g++)
	{
		BloomLayerPart *into = &host->parts.layers[places[g]];

		into->layer = merged[g];
		bloom_kernel->unite(into->blocks, guest->parts.layers[g].blocks,
							merged[g].nblocks);
	}
	host->rate = rate;
	host->parts.fpp = fmax(host->parts.fpp, guest->parts.fpp);
	return true;
}

static void
check_room(const BloomUnion *host, const BloomUnion *guest)
{
	int nlayers = host->parts.nlayers + guest->parts.nlayers;
	size_t size = size_side_by_side(host, guest);

	if (!layers_fit(host, guest))
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("union of bloom filters is past a limit"),
			size > BLOOM_MAX_BYTES
				? errdetail("It would take %zu bytes, and the limit is %zu.", size,
							BLOOM_MAX_BYTES)
				: errdetail("It would have %d layers, and the limit is %d.", nlayers,
							BLOOM_MAX_LAYERS),
			errhint("Build every part with the same fpp and the capacity of the whole, "
					"or add the keys with bloom_add_all()."));
}

/* Makes the side point into a copy of its filter, which the union owns. */
static void
keep_filter(BloomUnion *all, BloomUnion *side, const BloomFilter *filter)
{
	MemoryContext caller = MemoryContextSwitchTo(all->context);
	BloomFilter *copy = bloom_filter_copy(filter, all->context);
	BloomBlock *blocks = bloom_first_blocks(copy);

	for (int i = 0; i < copy->nlayers; i++)
	{
		side->parts.layers[i].blocks = blocks;
		blocks += copy->layers[i].nblocks;
	}
	side->filters = list_make1(copy);
	MemoryContextSwitchTo(caller);
}

/* Appends the side's layers to the union's, which takes over their memory. */
static void
take_layers(BloomUnion *all, BloomUnion *side)
{
	MemoryContext caller = MemoryContextSwitchTo(all->context);
	int nlayers = all->parts.nlayers + side->parts.nlayers;

	/* In powers of two, so that the array seldom moves. */
	all->parts.layers = repalloc(all->parts.layers, pg_nextpower2_32(nlayers + 1) *
														sizeof(BloomLayerPart));
	memcpy(&all->parts.layers[all->parts.nlayers], side->parts.layers,
		   side->parts.nlayers * sizeof(BloomLayerPart));
	all->parts.nlayers = nlayers;
	all->rate += side->rate;
	all->bytes += side->bytes;
	all->filters = list_concat(all->filters, side->filters);
	list_free(side->filters);
	side->filters = NIL;
	MemoryContextSwitchTo(caller);
}

/* Gives the union the other side's layers, and the other side the union's. */
static void
change_sides(BloomUnion *all, BloomUnion *other)
{
	BloomUnion old = *all;
	size_t size = old.parts.nlayers * sizeof(BloomLayerPart);

	old.parts.layers = memcpy(palloc(size), all->parts.layers, size);
	all->parts.fpp = other->parts.fpp;
	all->parts.nlayers = 0;
	all->filters = NIL;
	all->rate = 0;
	all->bytes = 0;
	take_layers(all, other);
	*other = old;
}

/* If the union's kind has the old hash of jsonb and this side has not, says so. */
static void
mark_new_hash(BloomUnion *side, BloomKind both)
{
	if (side->parts.kind.id == both.id || !has_bits(side) ||
		!bloom_kind_has_old_hash(both.name) ||
		bloom_kind_has_old_hash(side->parts.kind.name))
		return;
	for (int i = 0; i < side->parts.nlayers; i++)
		side->parts.layers[i].layer.new_hash = true;
}

static void
unite_kinds(BloomUnion *all, BloomUnion *other)
{
	BloomKind *kind = &all->parts.kind;
	BloomKind both = bloom_kind_with_filter(*kind, other->parts.kind);

	mark_new_hash(all, both);
	mark_new_hash(other, both);
	if (both.id != kind->id)
	{
		pfree(unconstify(char *, kind->name));
		kind->name = MemoryContextStrdup(all->context, both.name);
		kind->id = both.id;
	}
	kind->padded = both.padded;
}

/*
 * Adds a filter, which may itself be the union of the inputs in its tally.  Once
 * the union is past the highest fpp, the filter's head is enough.
 */
void
bloom_union_add(BloomUnion *all, const BloomFilter *filter, BloomUnionTally tally)
{
	BloomUnion guest;
	bool is_new_host;

	CHECK_FOR_INTERRUPTS();
	all->tally.inputs += tally.inputs;
	all->tally.highest_fpp = fmax(all->tally.highest_fpp, tally.highest_fpp);
	all->tally.past_max_fpp |= tally.past_max_fpp;
	if (all->tally.past_max_fpp)
		return;

	guest = side_of(filter);
	is_new_host = is_better_host(&guest, all);
	unite_kinds(all, &guest);
	all->parts.count = bloom_count_sum(all->parts.count, filter->count);
	all->parts.has_null |= guest.parts.has_null;
	if (is_new_host)
	{
		keep_filter(all, &guest, filter);
		change_sides(all, &guest);
	}

	if (has_bits(&guest) && !try_overlay(all, &guest))
	{
		/* The error waits, since its hint needs the number of all inputs. */
		all->tally.past_max_fpp = !rates_fit(all, &guest);
		if (!all->tally.past_max_fpp)
		{
			check_room(all, &guest);
			if (!is_new_host)
				keep_filter(all, &guest, filter);
			take_layers(all, &guest);
			all->parts.fpp = fmin(all->parts.fpp + guest.parts.fpp, BLOOM_MAX_FPP);
			all->needs_sort = true;
		}
	}
	list_free_deep(guest.filters);
}

/* Rounds down to one digit, so that a hint is short and still enough. */
static double
round_rate_down(double rate)
{
	double unit = pow(10, floor(log10(rate) + ROUNDING_SLACK));

	return fmax(floor(rate / unit + ROUNDING_SLACK) * unit, BLOOM_MIN_FPP);
}

/* Refuses a union whose rates add up to more than the highest fpp. */
void
bloom_union_check(const BloomUnion *all)
{
	/* An input may be a union already, whose layers were each a part. */
	int64 nparts = Max(all->tally.inputs, all->parts.nlayers + 1);
	double wanted = all->tally.highest_fpp;

	if (all->tally.past_max_fpp)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("union of bloom filters is past a limit"),
			errdetail("The parts cannot be merged, and their fpp adds up to more than "
					  "%g.",
					  BLOOM_MAX_FPP),
			errhint(
				"Divide the rate that you want by the number of parts: for %g over %lld "
				"parts, build each with fpp %g.",
				wanted, (long long) nparts, round_rate_down(wanted / (double) nparts)));
}

/* Puts the largest layer last, where adds go.  Its order breaks a tie. */
static int
compare_layers(const void *left, const void *right)
{
	const BloomLayerPart *a = *(const BloomLayerPart *const *) left;
	const BloomLayerPart *b = *(const BloomLayerPart *const *) right;

	if (a->layer.nblocks != b->layer.nblocks)
		return a->layer.nblocks < b->layer.nblocks ? -1 : 1;
	if (a->layer.weight != b->layer.weight)
		return a->layer.weight < b->layer.weight ? -1 : 1;
	return (a > b) - (a < b);
}

/* The filter so far.  The union can go on. */
BloomFilter *
bloom_union_finish(const BloomUnion *all)
{
	BloomParts parts = all->parts;

	if (all->needs_sort)
	{
		const BloomLayerPart **order = palloc(parts.nlayers * sizeof(BloomLayerPart *));

		for (int i = 0; i < parts.nlayers; i++)
			order[i] = &all->parts.layers[i];
		qsort(order, parts.nlayers, sizeof(BloomLayerPart *), compare_layers);
		parts.layers = palloc(parts.nlayers * sizeof(BloomLayerPart));
		for (int i = 0; i < parts.nlayers; i++)
			parts.layers[i] = *order[i];
	}
	return bloom_parts_assemble(&parts, CurrentMemoryContext);
}
