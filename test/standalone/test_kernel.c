/*
 * test_kernel.c
 *	  Every kernel sets and tests the bits that the format specifies.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/kernel.h"
#include "sample.h"
#include "tests.h"

/* Of all the shapes' bits.  If it changes, stored filters lose their keys. */
#define PINNED_DIGEST UINT64_C(0xc1e4796563d833b8)

#define PROBES 5000

/* The numbers of keys lie around the prefetch distance. */
static const struct
{
	uint32_t nblocks;
	uint16_t blocks_per_key;
	size_t keys;
} shapes[] = {{1, 1, 0},	   {1, 1, 1},		 {1, 5, 4},		  {2, 1, 31},
			  {3, 2, 32},	   {7, 3, 33},		 {40, 16, 65},	  {2, 1, 3000},
			  {999, 1, 24000}, {1024, 2, 12000}, {4097, 5, 20000}};

/* The specification, sharing no code with the kernels. */
static bool
reference_visit(const BloomLayer *layer, BloomBlock *blocks, uint64_t hash, bool set)
{
	static const uint32_t salt[] = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
									0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};
	bool found = true;

	for (int n = 0; n < layer->blocks_per_key; n++)
	{
		uint64_t h = n == 0 ? hash : XXH64(&hash, sizeof(hash), n);
		uint32_t *words = blocks[((h >> 32) * layer->nblocks) >> 32].words;

		for (int w = 0; w < 8; w++)
		{
			uint32_t bit = UINT32_C(1) << ((uint32_t) h * salt[w] >> 27);

			found &= (words[w] & bit) != 0;
			if (set)
				words[w] |= bit;
		}
	}
	return found;
}

static bool
is_measured(const BloomLayer *layer, const BloomBlock *blocks)
{
	uint64_t weight = 0;
	uint32_t bits_set = 0;

	for (uint32_t i = 0; i < layer->nblocks; i++)
	{
		uint64_t product = 1;

		for (int w = 0; w < BLOOM_BLOCK_WORDS; w++)
		{
			product *= __builtin_popcount(blocks[i].words[w]);
			bits_set += __builtin_popcount(blocks[i].words[w]);
		}
		weight += product;
	}
	return layer->weight == weight && layer->bits_set == bits_set;
}

/* A shape with its keys, the bits they should set, and empty blocks to try on. */
typedef struct Trial
{
	const BloomKernel *kernel;
	BloomLayer layer;
	size_t bytes;
	size_t n;
	uint64_t *hashes;
	BloomBlock *expected;
	BloomBlock *blocks;
} Trial;

static bool
inserts(Trial *t)
{
	t->kernel->insert(&t->layer, t->blocks, t->hashes, t->n);
	t->kernel->measure(&t->layer, t->blocks, t->blocks);
	return memcmp(t->blocks, t->expected, t->bytes) == 0 &&
		   is_measured(&t->layer, t->blocks);
}

static bool
answers(Trial *t)
{
	uint64_t *absent = sample_hashes(PROBES, 1000);
	bool *found = allocate(t->n + PROBES);
	bool right = true;

	t->kernel->probe(&t->layer, t->expected, t->hashes, t->n, found + PROBES);
	for (size_t i = 0; i < t->n; i++)
		right &= found[PROBES + i] &&
				 t->kernel->contains(&t->layer, t->expected, t->hashes[i]);

	/* Every seventh stands for a key that an earlier layer held. */
	for (size_t i = 0; i < PROBES; i += 7)
		found[i] = true;
	t->kernel->probe(&t->layer, t->expected, absent, PROBES, found);
	for (size_t i = 0; i < PROBES; i++)
	{
		bool passes = reference_visit(&t->layer, t->expected, absent[i], false);

		right &= found[i] == (passes || i % 7 == 0) &&
				 t->kernel->contains(&t->layer, t->expected, absent[i]) == passes;
	}
	free(absent);
	free(found);
	return right;
}

static bool
inserts_within(Trial *t)
{
	return t->kernel->insert_within(&t->layer, t->blocks, t->hashes, t->n,
									UINT64_MAX) == t->n &&
		   memcmp(t->blocks, t->expected, t->bytes) == 0 &&
		   is_measured(&t->layer, t->blocks) &&
		   t->kernel->insert_within(&t->layer, t->blocks, t->hashes, t->n, 0) == t->n;
}

static bool
stops_at_weight(Trial *t)
{
	BloomLayer full = t->layer;
	uint64_t limit;
	size_t taken;
	bool right;

	t->kernel->measure(&full, t->expected, t->expected);
	limit = full.weight / 2;
	taken = t->kernel->insert_within(&t->layer, t->blocks, t->hashes, t->n, limit);
	if (taken == t->n)
		return t->n == 0;

	memset(t->expected, 0, t->bytes);
	for (size_t i = 0; i < taken; i++)
		reference_visit(&t->layer, t->expected, t->hashes[i], true);
	right = t->layer.weight <= limit && is_measured(&t->layer, t->blocks) &&
			memcmp(t->blocks, t->expected, t->bytes) == 0;

	t->kernel->insert_within(&t->layer, t->blocks, &t->hashes[taken], 1, UINT64_MAX);
	return right && t->layer.weight > limit;
}

static bool
unites(Trial *t)
{
	BloomBlock *other = allocate(t->bytes);
	size_t half = t->n / 2;

	t->kernel->insert(&t->layer, t->blocks, t->hashes, half);
	t->kernel->insert(&t->layer, other, t->hashes + half, t->n - half);
	t->kernel->measure(&t->layer, t->blocks, other);
	t->kernel->unite(t->blocks, other, t->layer.nblocks);
	free(other);
	return memcmp(t->blocks, t->expected, t->bytes) == 0 &&
		   is_measured(&t->layer, t->blocks);
}

/* Runs a test on every shape, and returns a digest of the bits that it left. */
static uint64_t
check_shapes(const BloomKernel *kernel, bool (*test)(Trial *), const char *claim)
{
	uint64_t digest = 0;
	bool right = true;

	for (size_t s = 0; s < lengthof(shapes); s++)
	{
		Trial t = {.kernel = kernel,
				   .layer = {.nblocks = shapes[s].nblocks,
							 .blocks_per_key = shapes[s].blocks_per_key},
				   .n = shapes[s].keys,
				   .hashes = sample_hashes(shapes[s].keys, s)};

		t.bytes = bloom_layer_bytes(&t.layer);
		t.expected = allocate(t.bytes);
		t.blocks = allocate(t.bytes);
		for (size_t i = 0; i < t.n; i++)
			reference_visit(&t.layer, t.expected, t.hashes[i], true);

		if (!test(&t))
		{
			printf("# wrong for shape %zu\n", s);
			right = false;
		}
		digest = XXH64(t.blocks, t.bytes, digest);
		free(t.hashes);
		free(t.expected);
		free(t.blocks);
	}
	check(right, "%s %s", kernel->name, claim);
	return digest;
}

static void
check_kernel(const BloomKernel *kernel)
{
	uint64_t digest = check_shapes(kernel, inserts, "sets the specified bits");

	check(digest == PINNED_DIGEST, "%s has the pinned digest: %016" PRIx64,
		  kernel->name, digest);
	check_shapes(kernel, answers, "answers as specified");
	check_shapes(kernel, inserts_within, "keeps a layer measured");
	check_shapes(kernel, stops_at_weight, "leaves no trace of the key that overflows");
	check_shapes(kernel, unites, "unites two halves into the whole");
}

void
test_kernel(void)
{
	check_kernel(&bloom_portable_kernel);
	if (bloom_fastest_kernel() != &bloom_portable_kernel)
		check_kernel(bloom_fastest_kernel());
	else
		check(true, "vector kernel # SKIP this processor has none");

	check(bloom_block_index(0, 1000) == 0 && bloom_block_index(UINT64_MAX, 1000) == 999,
		  "the extreme hashes pick the first and the last block");
}
