/*
 * test_sizing.c
 *	  The sizing math, against filters that are really built.
 */
#include <math.h>
#include <stdlib.h>

#include "core/kernel.h"
#include "sample.h"
#include "core/sizing.h"
#include "tests.h"

static const double rates[] = {0.25, 0.05, 0.01, 0.001, 1e-4, 1e-6, 1e-9};

/* A layer at its capacity.  The caller frees the blocks. */
static BloomBlock *
build(BloomLayer *layer, size_t keys, double rate, uint64_t seed)
{
	uint64_t *hashes = sample_hashes(keys, seed);
	BloomBlock *blocks;

	*layer = (BloomLayer){.nblocks = (uint32_t) bloom_blocks_for_keys(keys, rate),
						  .blocks_per_key = bloom_blocks_per_key(rate)};
	blocks = allocate(bloom_layer_bytes(layer));
	bloom_kernel->insert(layer, blocks, hashes, keys);
	bloom_kernel->measure(layer, blocks, blocks);
	free(hashes);
	return blocks;
}

static void
check_blocks_per_key(void)
{
	static const int expected[lengthof(rates)] = {1, 1, 1, 1, 2, 3, 5};
	bool right = true;

	for (size_t r = 0; r < lengthof(rates); r++)
		right &= bloom_blocks_per_key(rates[r]) == expected[r];
	check(right, "the blocks a key at round rates");

	/* A new layer gets half of what is left of twice fpp: one last digit at least. */
	check(bloom_blocks_per_key((BLOOM_MIN_FPP - nextafter(BLOOM_MIN_FPP, 0)) / 2) <=
			  BLOOM_MAX_BLOCKS_PER_KEY,
		  "the lowest rate that growth can ask for fits the format");
}

static void
check_space(void)
{
	const double keys = 1e6;
	double worst = 0;

	for (int step = 0; step <= 200; step++)
	{
		double rate = 0.05 * pow(BLOOM_MIN_FPP / 0.05, step / 200.0);
		double classic = -keys * log(rate) / (M_LN2 * M_LN2);

		worst =
			fmax(worst, bloom_blocks_for_keys(keys, rate) * BLOOM_BLOCK_BITS / classic);
	}
	worst = fmax(worst, bloom_blocks_for_keys(keys, 0.001) * BLOOM_BLOCK_BITS /
							(-keys * log(0.001) / (M_LN2 * M_LN2)));
	check(worst <= 1.2, "space is within 1.2 times a classic filter's: %.3f", worst);
}

static void
check_inverse(void)
{
	const uint32_t most = BLOOM_MAX_BYTES / sizeof(BloomBlock);
	bool right = true;

	for (size_t r = 0; r < lengthof(rates); r++)
	{
		for (uint32_t nblocks = 1; nblocks <= most; nblocks += 1 + nblocks / 1000)
		{
			double keys = bloom_keys_for_blocks(nblocks, rates[r]);

			right &= keys >= 1 && keys <= UINT32_MAX &&
					 keys < (double) nblocks * BLOOM_BLOCK_BITS &&
					 bloom_blocks_for_keys(keys, rates[r]) == nblocks &&
					 bloom_blocks_for_keys(keys + 1, rates[r]) > nblocks;
		}
	}
	check(right, "keys for blocks is the inverse of blocks for keys");
}

/* The worst case of each size: as many keys as its blocks are ever given. */
static void
check_spare_blocks(double rate)
{
	static const int sizes[] = {1, 2, 3, 5, 10, 30, 100};
	const int trials = 1000;
	int worst = 0;
	int past_twice = 0;

	for (size_t s = 0; s < lengthof(sizes); s++)
	{
		size_t keys = (size_t) bloom_keys_for_blocks(sizes[s], rate);
		int over = 0;

		for (int seed = 0; seed < trials; seed++)
		{
			BloomLayer layer;

			free(build(&layer, keys, rate, seed));
			over += bloom_layer_rate(&layer) > rate;
			past_twice += bloom_layer_rate(&layer) > 2 * rate;
		}
		worst = over > worst ? over : worst;
	}
	check(worst < trials / 100 && past_twice == 0,
		  "few small filters end above %g: at worst %d in %d, and %d above twice that",
		  rate, worst, trials, past_twice);
}

static void
check_large(double rate)
{
	const size_t keys = 200000;
	const size_t probes = 500000;
	uint64_t *absent = sample_hashes(probes, 2);
	BloomLayer layer;
	BloomBlock *blocks = build(&layer, keys, rate, 1);
	double expected = bloom_layer_rate(&layer) * probes;
	int passed = 0;

	for (size_t i = 0; i < probes; i++)
		passed += bloom_kernel->contains(&layer, blocks, absent[i]);

	check(bloom_layer_rate(&layer) <= rate && bloom_layer_rate(&layer) > 0.7 * rate &&
			  layer.weight <= bloom_layer_max_weight(&layer, rate) &&
			  fabs(passed - expected) <= 4 * sqrt(expected) + 1 &&
			  fabs(bloom_layer_keys(&layer) / keys - 1) < 0.01,
		  "a large filter for %g has rate %.3g, passes %d of %zu, and counts %.0f keys",
		  rate, bloom_layer_rate(&layer), passed, probes, bloom_layer_keys(&layer));
	free(absent);
	free(blocks);
}

static void
check_extremes(void)
{
	const uint32_t most = BLOOM_MAX_BYTES / sizeof(BloomBlock);
	BloomLayer empty = {.nblocks = most, .blocks_per_key = 1};
	BloomLayer saturated = {.weight = (uint64_t) most << 40,
							.bits_set = most * BLOOM_BLOCK_BITS,
							.nblocks = most,
							.blocks_per_key = 1};

	check(bloom_layer_rate(&empty) == 0 && bloom_layer_keys(&empty) == 0,
		  "the largest layer, empty, has no keys and passes nothing");
	check(bloom_layer_rate(&saturated) == 1 && isfinite(bloom_layer_keys(&saturated)) &&
			  bloom_layer_keys(&saturated) > bloom_keys_for_blocks(most, BLOOM_MAX_FPP),
		  "the largest layer, saturated, overflows no total");
}

void
test_sizing(void)
{
	bloom_kernel = bloom_fastest_kernel();
	check_blocks_per_key();
	check_space();
	check_inverse();
	for (size_t r = 0; r < lengthof(rates); r++)
	{
		check_spare_blocks(rates[r]);
		check_large(rates[r]);
	}
	check_extremes();
}
