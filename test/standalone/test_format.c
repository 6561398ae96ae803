/*
 * test_format.c
 *	  Input accepts valid filters, and refuses damaged and impossible ones.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "sample.h"
#include "tests.h"

static bool
accepts(const uint8_t *bytes, size_t length, bool repair)
{
	BloomFilter *filter = place_input(bytes, length);
	bool accepted;

	if (repair)
		repair_checksum(filter, length);
	accepted = bloom_check_input(filter, length) == NULL;
	free(filter);
	return accepted;
}

static void
check_damage(int nlayers, const char *kind)
{
	size_t length;
	BloomFilter *filter = sample_filter(nlayers, kind, &length);
	uint8_t *bytes = binary_form(filter);
	uint8_t *longer = allocate(length + 1);
	int tried = 0;
	int accepted = 0;

	for (size_t at = 0; at < length; at++)
	{
		for (int change = 1; change < 256; change++, tried++)
		{
			bytes[at] ^= change;
			accepted += accepts(bytes, length, false);
			bytes[at] ^= change;
		}
	}
	for (int repair = 0; repair <= 1; repair++)
	{
		for (size_t at = 0; at <= length; at++, tried += 2)
		{
			memcpy(longer, bytes, at);
			longer[at] = 0;
			memcpy(longer + at + 1, bytes + at, length - at);
			accepted += accepts(longer, length + 1, repair);
			accepted += accepts(bytes, at, repair);
		}
	}

	/* The last cut is the whole value, with and without the repair. */
	check(accepts(bytes, length, false) && accepted == 2,
		  "%d layers: %d changed, cut and added bytes are refused", nlayers, tried - 2);
	free(longer);
	free(filter);
}

/* Checks and frees a filter.  The reason is part of the refusal, or NULL for none. */
static void
check_verdict(BloomFilter *filter, size_t length, const char *what, const char *reason)
{
	const char *problem;

	repair_checksum(filter, length);
	problem = bloom_check_input(filter, length);
	check(reason ? problem && strstr(problem, reason) : !problem, "%s: %s", what,
		  problem ? problem : "accepted");
	free(filter);
}

#define CHECK_CHANGE(nlayers, kind, change, reason) \
	do \
	{ \
		size_t length; \
		BloomFilter *f = sample_filter(nlayers, kind, &length); \
\
		change; \
		check_verdict(f, length, #change, reason); \
	} while (0)

#define CHECK_FIELD(change, reason) CHECK_CHANGE(2, "integer", change, reason)

static void
check_header_fields(void)
{
	CHECK_FIELD(f->magic[2] = 'x', "does not start");
	CHECK_FIELD(f->version = 0, bloom_unknown_version);
	CHECK_FIELD(f->version = 3, bloom_unknown_version);
	CHECK_FIELD(f->version = 2, "version does not match");
	CHECK_FIELD(f->flags = BLOOM_HAS_NULL, NULL);
	CHECK_FIELD(f->flags = BLOOM_HAS_PADDED, "version does not match");
	CHECK_FIELD((f->version = 2, f->flags = BLOOM_HAS_PADDED), NULL);
	CHECK_CHANGE(0, "", (f->version = 2, f->flags = BLOOM_HAS_PADDED), "malformed");
	CHECK_FIELD(f->flags = 4, "unknown flag");
	CHECK_FIELD(f->flags = 0x8000, "unknown flag");
	CHECK_CHANGE(0, "", f->flags = BLOOM_HAS_NULL, "count of keys is");
	CHECK_FIELD(f->nlayers = 1, "length does not match");
	CHECK_FIELD(f->nlayers = BLOOM_MAX_LAYERS, "too short");
	CHECK_FIELD(f->nlayers = BLOOM_MAX_LAYERS + 1, "too many layers");
	CHECK_CHANGE(32, "text", f->version = 1, NULL);
	CHECK_CHANGE(33, "text", f->version = 1, "version does not match");
	CHECK_CHANGE(33, "text", f->version = 2, NULL);
	CHECK_FIELD(f->kind_length = 6, "padding");
	CHECK_FIELD(f->kind_length = 8, "length does not match");
	CHECK_FIELD(f->kind_length = UINT32_MAX, "too short");
	CHECK_CHANGE(1, "text", f->kind_length = 5, "malformed");
	CHECK_FIELD(f->fpp = BLOOM_MIN_FPP, NULL);
	CHECK_FIELD(f->fpp = BLOOM_MAX_FPP, NULL);
	CHECK_FIELD(f->fpp = nextafter(BLOOM_MIN_FPP, 0), "rate");
	CHECK_FIELD(f->fpp = nextafter(BLOOM_MAX_FPP, 1), "rate");
	CHECK_FIELD(f->fpp = -0.01, "rate");
	CHECK_FIELD(f->fpp = NAN, "rate");
	CHECK_FIELD(f->count = INT64_MAX, NULL);
	CHECK_FIELD(f->count = (uint64_t) INT64_MAX + 1, "count of keys is");
	CHECK_FIELD(f->count = 1, "More bits");
	CHECK_FIELD(f->kind_id++, "its id");
	CHECK_CHANGE(0, "", f->kind_id = 1, "its id");
}

static void
check_layer_fields(void)
{
	CHECK_FIELD(f->layers[1].weight++, "totals");
	CHECK_FIELD(f->layers[1].bits_set--, "totals");
	CHECK_FIELD(layer_blocks(f, 1)[1].words[7] ^= 1, "totals");
	CHECK_FIELD(f->layers[1].capacity = 0, "capacity");
	CHECK_FIELD(f->layers[1].capacity = UINT32_MAX, "capacity");
	CHECK_FIELD(f->layers[1].nblocks = 0, "no blocks");
	CHECK_FIELD(f->layers[1].nblocks++, "length does not match");
	/* The same number of bytes, in 32 bits. */
	CHECK_FIELD(f->layers[1].nblocks += 1 << 27, "length does not match");
	CHECK_FIELD(f->layers[1].blocks_per_key = 0, "blocks a key");
	CHECK_FIELD(f->layers[1].blocks_per_key = 16, NULL);
	CHECK_FIELD(f->layers[1].blocks_per_key = 17, "blocks a key");
	CHECK_FIELD((f->version = 2, f->layers[1].new_hash = 1), "does not belong");
	CHECK_CHANGE(2, "row(jsonb[encoding=UTF8])",
				 (f->version = 2, f->layers[1].new_hash = 1), NULL);
	CHECK_CHANGE(2, "jsonb[encoding=UTF8]", (f->version = 2, f->layers[1].new_hash = 2),
				 "does not belong");
	CHECK_CHANGE(2, "myjsonb[encoding=UTF8]",
				 (f->version = 2, f->layers[1].new_hash = 1), "does not belong");
	CHECK_FIELD(f->layers[1].screened = UINT16_MAX, NULL);
}

static void
check_kinds(void)
{
	static const char *const kinds[][2] = {
		{"row(?,array(text))", NULL}, {"jsonb[encoding=UTF8]", NULL},
		{"eightlen", NULL},			  {"", "no key kind"},
		{"?", "malformed"},			  {"text,text", "malformed"},
		{"row(text", "malformed"},	  {"row)text(", "malformed"},
		{"two words", "malformed"},	  {"caf\xc3\xa9", "malformed"},
	};

	for (size_t i = 0; i < lengthof(kinds); i++)
	{
		size_t length;
		BloomFilter *filter = sample_filter(1, kinds[i][0], &length);

		check_verdict(filter, length, kinds[i][0], kinds[i][1]);
	}
}

/* The layout check reads only the head, so the blocks need not exist. */
static void
check_size_limit(void)
{
	size_t length;
	BloomFilter *filter = sample_filter(1, "text", &length);

	filter->layers[0].nblocks =
		(BLOOM_MAX_BYTES - bloom_head_size(filter)) / sizeof(BloomBlock);
	check(!bloom_check_layout(filter, bloom_filter_size(filter)),
		  "the largest filter is accepted");
	filter->layers[0].nblocks++;
	check(bloom_check_layout(filter, bloom_filter_size(filter)),
		  "one more block is refused");
	free(filter);
}

void
test_format(void)
{
	check_damage(0, "");
	check_damage(1, "integer");
	check_damage(3, "row(text,integer)");
	check_header_fields();
	check_layer_fields();
	check_kinds();
	check_size_limit();
}
