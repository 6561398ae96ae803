/*
 * format.c
 *	  The checks that stand between outside bytes and the rest of the code.
 */
#include "core/format.h"

#include <string.h>

#include "core/kernel.h"

_Static_assert(sizeof(BloomFilter) == 40, "the header has padding");
_Static_assert(sizeof(BloomLayer) == 24, "a layer has padding");

const char bloom_unknown_version[] = "The format version is unknown.";

static const char too_short[] = "The value is too short.";

#define VERSION_1_MAX_LAYERS 32

/* A filter has the oldest version that can express it, so that 1.0 reads most. */
uint8_t
bloom_version_needed(const BloomFilter *filter)
{
	if ((filter->flags & BLOOM_HAS_PADDED) || filter->nlayers > VERSION_1_MAX_LAYERS)
		return 2;
	for (int i = 0; i < filter->nlayers; i++)
	{
		if (filter->layers[i].new_hash)
			return 2;
	}
	return 1;
}

uint64_t
bloom_kind_id(const char *name)
{
	return name[0] == '\0' ? 0 : XXH64(name, strlen(name), 0);
}

/* Whether jsonb is hashed by the server's function, as release 1.0 did. */
bool
bloom_kind_has_old_hash(const char *name)
{
	for (const char *at = name; (at = strstr(at, "jsonb[encoding=")) != NULL; at++)
	{
		if (at == name || at[-1] == '(' || at[-1] == ',')
			return true;
	}
	return false;
}

uint64_t
bloom_checksum(const BloomFilter *filter, size_t size)
{
	return XXH64(filter->magic, size - BLOOM_PAYLOAD_OFFSET, 0);
}

static const char *
check_signature(const BloomFilter *filter, size_t size)
{
	if (size < offsetof(BloomFilter, flags))
		return too_short;
	if (memcmp(filter->magic, BLOOM_MAGIC, sizeof(filter->magic)) != 0)
		return "The value does not start as a filter does.";
	if (filter->version < 1 || filter->version > BLOOM_NEWEST_VERSION)
		return bloom_unknown_version;
	return size < sizeof(BloomFilter) ? too_short : NULL;
}

/*
 * Checks that every offset in a filter of this size stays inside it.  Reads
 * no further than the layers' descriptions.
 */
const char *
bloom_check_layout(const BloomFilter *filter, size_t size)
{
	const char *problem = check_signature(filter, size);
	uint64_t expected;

	if (problem)
		return problem;
	if (size > BLOOM_MAX_BYTES)
		return "The value is larger than a filter can be.";
	if (filter->nlayers > BLOOM_MAX_LAYERS)
		return "There are too many layers.";
	if (filter->kind_length > size || bloom_head_size(filter) > size)
		return too_short;

	expected = bloom_head_size(filter);
	for (int i = 0; i < filter->nlayers; i++)
	{
		const BloomLayer *layer = &filter->layers[i];

		if (layer->nblocks == 0)
			return "A layer has no blocks.";
		if (layer->blocks_per_key < 1 ||
			layer->blocks_per_key > BLOOM_MAX_BLOCKS_PER_KEY)
			return "A layer's number of blocks a key is out of range.";
		expected += (uint64_t) layer->nblocks * sizeof(BloomBlock);
	}
	return expected == size ? NULL : "The length does not match the layers.";
}

bool
bloom_kind_is_well_formed(const char *name, size_t length)
{
	long depth = 0;

	for (const char *c = name; c < name + length; c++)
	{
		depth += (*c == '(') - (*c == ')');
		if (*c <= ' ' || *c > '~' || depth < 0 || (depth == 0 && strchr("?,", *c)))
			return false;
	}
	return depth == 0;
}

static const char *
check_kind(const BloomFilter *filter)
{
	const char *name = bloom_kind_name(filter);
	const char *end = (const char *) filter + bloom_head_size(filter);

	for (const char *c = name + filter->kind_length; c < end; c++)
	{
		if (*c != '\0')
			return "The padding after the key kind is not zero.";
	}
	if (!bloom_kind_is_well_formed(name, filter->kind_length) ||
		(filter->kind_length == 0 && (filter->flags & BLOOM_HAS_PADDED)))
		return "The key kind is malformed.";
	if (filter->kind_id != bloom_kind_id(name))
		return "The key kind does not match its id.";
	return NULL;
}

static const char *
check_layer(const BloomFilter *filter, const BloomLayer *layer,
			const BloomBlock *blocks)
{
	uint32_t bits_per_key = layer->blocks_per_key * BLOOM_BLOCK_WORDS;
	BloomLayer measured = *layer;

	if (layer->capacity == 0 || layer->capacity / BLOOM_BLOCK_BITS >= layer->nblocks)
		return "A layer's capacity is out of range.";
	if (layer->new_hash > 1 ||
		(layer->new_hash && !bloom_kind_has_old_hash(bloom_kind_name(filter))))
		return "A layer's hash does not belong to the key kind.";

	bloom_kernel->measure(&measured, blocks, blocks);
	if (measured.weight != layer->weight || measured.bits_set != layer->bits_set)
		return "A layer's totals do not match its bits.";
	if (layer->bits_set > 0 && filter->kind_length == 0)
		return "Bits are set, but there is no key kind.";
	if ((layer->bits_set + bits_per_key - 1) / bits_per_key > filter->count)
		return "More bits are set than the count of keys allows.";
	return NULL;
}

/*
 * Checks a binary form of the given length, which the caller has copied to
 * filter->magic.
 */
const char *
bloom_check_input(const BloomFilter *filter, size_t length)
{
	size_t size = BLOOM_PAYLOAD_OFFSET + length;
	const char *problem = check_signature(filter, size);
	const BloomBlock *blocks;
	uint64_t checksum;

	if (problem)
		return problem;

	size -= BLOOM_CHECKSUM_SIZE;
	memcpy(&checksum, (const char *) filter + size, sizeof(checksum));
	if (checksum != bloom_checksum(filter, size))
		return "The checksum does not match: the value is damaged or incomplete.";

	problem = bloom_check_layout(filter, size);
	if (problem)
		return problem;
	if ((filter->flags & ~(BLOOM_HAS_NULL | BLOOM_HAS_PADDED)) != 0)
		return "An unknown flag is set.";
	if (filter->version != bloom_version_needed(filter))
		return "The format version does not match the contents.";
	if (!(filter->fpp >= BLOOM_MIN_FPP && filter->fpp <= BLOOM_MAX_FPP))
		return "The false-positive rate is out of range.";
	if (filter->count > INT64_MAX ||
		(filter->count == 0 && (filter->flags & BLOOM_HAS_NULL)))
		return "The count of keys is out of range.";

	problem = check_kind(filter);
	blocks = bloom_first_blocks(filter);
	for (int i = 0; i < filter->nlayers && !problem; i++)
	{
		problem = check_layer(filter, &filter->layers[i], blocks);
		blocks += filter->layers[i].nblocks;
	}
	return problem;
}
