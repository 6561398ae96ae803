/*
 * fuzz_filter.c
 *	  libFuzzer harness for bloom_check_input().
 *
 * Mutations rarely get past a checksum, so each input is tried three times: as
 * it is, with its checksum repaired, and with its other derived fields too.
 */
#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/kernel.h"
#include "sample.h"
#include "core/sizing.h"

/* Does what the extension may do with any filter that input accepted. */
static void
use(BloomFilter *filter, size_t size)
{
	const uint64_t hashes[] = {0, UINT64_MAX, filter->kind_id};

	assert(bloom_filter_size(filter) == size);
	assert(strlen(bloom_kind_name(filter)) == filter->kind_length);
	assert(bloom_blocks_for_keys(1, filter->fpp) >= 1);

	for (int i = 0; i < filter->nlayers; i++)
	{
		BloomLayer *layer = &filter->layers[i];
		BloomBlock *blocks = layer_blocks(filter, i);
		BloomLayer measured = *layer;
		bool found[lengthof(hashes)] = {0};
		size_t taken;

		assert(bloom_layer_rate(layer) >= 0 && bloom_layer_rate(layer) <= 1);
		assert(bloom_layer_keys(layer) >= 0 && isfinite(bloom_layer_keys(layer)));

		taken = bloom_fastest_kernel()->insert_within(
			layer, blocks, hashes, lengthof(hashes),
			bloom_layer_max_weight(layer, filter->fpp));
		bloom_fastest_kernel()->probe(layer, blocks, hashes, lengthof(hashes), found);
		for (size_t h = 0; h < lengthof(hashes); h++)
		{
			assert(found[h] || h >= taken);
			assert(found[h] ==
				   bloom_portable_kernel.contains(layer, blocks, hashes[h]));
		}
		bloom_kernel->measure(&measured, blocks, blocks);
		assert(measured.weight == layer->weight &&
			   measured.bits_set == layer->bits_set);
	}
}

static void
repair_fields(BloomFilter *filter, size_t size)
{
	if (bloom_check_layout(filter, size))
		return;
	if (bloom_kind_name(filter)[filter->kind_length] == '\0')
		filter->kind_id = bloom_kind_id(bloom_kind_name(filter));
	for (int i = 0; i < filter->nlayers; i++)
		bloom_kernel->measure(&filter->layers[i], layer_blocks(filter, i),
							  layer_blocks(filter, i));
}

int
LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
	size_t size = BLOOM_PAYLOAD_OFFSET + length - BLOOM_CHECKSUM_SIZE;

	for (int repairs = 0; repairs < 3; repairs++)
	{
		BloomFilter *filter = place_input(bytes, length);

		if (repairs == 2 && length >= BLOOM_CHECKSUM_SIZE)
			repair_fields(filter, size);
		if (repairs > 0)
			repair_checksum(filter, length);
		if (bloom_check_input(filter, length) == NULL)
			use(filter, size);
		free(filter);
	}
	return 0;
}
