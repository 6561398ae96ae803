/*
 * sizing.c
 *	  The arithmetic between keys, blocks and false-positive rates.
 */
#include "core/sizing.h"

#include <math.h>

/* Below this rate, several blocks a key take less space than one. */
#define LOWEST_ONE_BLOCK_RATE 0.001

/* The weight of a block with every bit set. */
#define FULL_BLOCK_WEIGHT 0x1p40

/* Aim a little under the rate, so that a sample of probes measures under it. */
#define RATE_MARGIN 0.98

/*
 * Keys fall unevenly, the more so the fewer the blocks.  With this many spare
 * blocks for each square root of the blocks, fewer than 1 filter in 100 of any
 * size ends above its rate at capacity.
 */
#define SPARE_BLOCKS 0.75

/*
 * The keys that older layers let through crowd where those have few bits, and
 * so set fewer bits than random keys would.  Measured as a further share lost,
 * that is about this much of the square of the screened share.  Without it, a
 * filter grown at an fpp of 0.25 counts up to 4% too few keys.
 */
#define CROWDING 0.2

/* A block is used at a rate of about 1%, where it needs the fewest bits. */
int
bloom_blocks_per_key(double rate)
{
	assert(rate > 0 && rate < 1);
	if (rate >= LOWEST_ONE_BLOCK_RATE)
		return 1;
	/* The slack keeps 1e-4 and 1e-6 from rounding up. */
	return (int) ceil(-log10(rate) / 2 - 1e-9);
}

/* The false-positive rate of a block that holds a Poisson number of keys. */
static double
block_rate(double load)
{
	double chance = exp(-load);
	double bit_clear = 1;
	double rate = 0;

	for (int keys = 1; keys <= 512; keys++)
	{
		double pass;

		chance *= load / keys;
		bit_clear *= 31.0 / 32.0;
		pass = 1 - bit_clear;
		pass *= pass;
		pass *= pass;
		rate += chance * pass * pass;
	}
	return rate;
}

/* How many keys one block of a very large layer can take at this rate. */
double
bloom_keys_per_block(double rate, int blocks_per_key)
{
	double target = pow(rate * RATE_MARGIN, 1.0 / blocks_per_key);
	double low = 0;
	double high = 128;

	for (int step = 0; step < 24; step++)
	{
		double middle = (low + high) / 2;

		if (block_rate(middle) <= target)
			low = middle;
		else
			high = middle;
	}
	return low / blocks_per_key;
}

static double
keys_per_block(double rate)
{
	/* A million groups ask about one rate. */
	static double known_rate;
	static double known_keys;

	if (rate != known_rate)
	{
		known_keys = bloom_keys_per_block(rate, bloom_blocks_per_key(rate));
		known_rate = rate;
	}
	return known_keys;
}

double
bloom_blocks_for_keys(double keys, double rate)
{
	double even = keys / keys_per_block(rate);

	return fmax(1, ceil(even + SPARE_BLOCKS * sqrt(even)));
}

/* The inverse: the most keys for which bloom_blocks_for_keys() is nblocks. */
double
bloom_keys_for_blocks(double nblocks, double rate)
{
	double root = (sqrt(SPARE_BLOCKS * SPARE_BLOCKS + 4 * nblocks) - SPARE_BLOCKS) / 2;

	return floor(root * root * keys_per_block(rate));
}

/* The chance that a key that was never added passes the layer. */
double
bloom_layer_rate(const BloomLayer *layer)
{
	return pow((double) layer->weight / (layer->nblocks * FULL_BLOCK_WEIGHT),
			   layer->blocks_per_key);
}

/*
 * The rate among the blocks that are in use.  It is far above the layer's rate
 * only if the keys' hashes crowd together, and then absent keys that are like
 * them do too.  The weight of some full blocks can be spared, to allow for chance.
 */
double
bloom_layer_crowded_rate(const BloomLayer *layer, const BloomBlock *blocks,
						 int spared_blocks)
{
	double weight = (double) layer->weight / FULL_BLOCK_WEIGHT - spared_blocks;
	uint32_t used = 0;

	/* A key sets a bit in every word of its block. */
	for (uint32_t i = 0; i < layer->nblocks; i++)
		used += blocks[i].words[0] != 0;
	return weight > 0 && used > 0 ? pow(weight / used, layer->blocks_per_key) : 0;
}

uint64_t
bloom_layer_max_weight(const BloomLayer *layer, double rate)
{
	return (uint64_t) (pow(fmax(rate, 0), 1.0 / layer->blocks_per_key) *
					   layer->nblocks * FULL_BLOCK_WEIGHT);
}

/* Estimates the distinct keys that were sent to the layer. */
double
bloom_layer_keys(const BloomLayer *layer)
{
	double bits = (double) layer->nblocks * BLOOM_BLOCK_BITS;

	/* Half a bit stays clear, which keeps a saturated layer finite. */
	double filled = fmin(layer->bits_set, bits - 0.5) / bits;
	double insertions = log1p(-filled) / log1p(-BLOOM_BLOCK_WORDS / bits);
	double screened = layer->screened / 65536.0;

	return insertions / layer->blocks_per_key / (1 - screened) /
		   (1 - CROWDING * screened * screened);
}
