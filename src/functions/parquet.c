/*
 * parquet.c
 *	  To and from the Bloom filters in Parquet files.
 */
#include "postgres.h"

#include <math.h>

#include "port/pg_bitutils.h"
#include "utils/builtins.h"

#include "filter/alloc.h"
#include "filter/filter.h"
#include "core/parquet_header.h"
#include "core/sizing.h"
#include "filter/reader.h"
#include "filter/stored.h"

#define KEY_TYPE_NAMES "int32, int64, string, binary or uuid"

/* Arrow C++ and parquet-java read no larger bitset. */
#define PORTABLE_MAX_MIB 128
#define PORTABLE_MAX_BLOCKS (PORTABLE_MAX_MIB * 1024.0 * 1024 / sizeof(BloomBlock))

#define ONE_BLOCK_HINT "Build it with an fpp of 0.001 or more."

/* The kinds whose bytes are Parquet's plain encoding. */
static const struct
{
	const char *key_type;
	const char *kind;
} key_types[] = {
	{"int32", BLOOM_KIND_INT32}, {"int64", BLOOM_KIND_INTEGER},
	{"string", BLOOM_KIND_TEXT}, {"binary", BLOOM_KIND_BINARY},
	{"uuid", BLOOM_KIND_UUID},
};

static BloomKind
kind_of_key_type(const char *key_type)
{
	for (size_t i = 0; i < lengthof(key_types); i++)
	{
		if (pg_strcasecmp(key_type, key_types[i].key_type) == 0)
			return bloom_kind(key_types[i].kind);
	}
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("unknown Parquet key type \"%s\"", key_type),
			errhint("Use " KEY_TYPE_NAMES "."));
}

static bool
parquet_has_kind(const char *kind)
{
	for (size_t i = 0; i < lengthof(key_types); i++)
	{
		if (strcmp(kind, key_types[i].kind) == 0)
			return true;
	}
	return kind[0] == '\0' || bloom_is_string_word(kind);
}

PG_FUNCTION_INFO_V1(bloom_from_parquet);
Datum
bloom_from_parquet(PG_FUNCTION_ARGS)
{
	BloomKind kind = kind_of_key_type(text_to_cstring(PG_GETARG_TEXT_PP(1)));
	bytea *input = PG_GETARG_BYTEA_PP(0);
	const uint8 *bytes = (const uint8 *) VARDATA_ANY(input);
	BloomParquetHeader header;
	const char *problem =
		bloom_parquet_read_header(bytes, VARSIZE_ANY_EXHDR(input), &header);
	BloomFilter *filter;
	BloomLayer *layer;
	BloomBlock *blocks;
	BloomParts parts = bloom_parts_empty(BLOOM_DEFAULT_FPP);

	if (problem)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
			errmsg("invalid Parquet Bloom filter"), errdetail("%s", problem),
			errhint(
				"Pass the file's bytes from the column chunk's bloom_filter_offset on."));

	parts.kind = kind;
	filter = bloom_filter_of_layer(
		parts, (BloomLayerPart){{.nblocks = header.nblocks, .blocks_per_key = 1}});
	layer = &filter->layers[0];
	blocks = bloom_fill(bloom_first_blocks(filter), bytes + header.length,
						bloom_layer_bytes(layer));
	bloom_kernel->measure(layer, blocks, blocks);

	/* Parquet records no rate, capacity or count, so they come from the bits. */
	filter->fpp = fmin(fmax(bloom_layer_rate(layer), BLOOM_DEFAULT_FPP), BLOOM_MAX_FPP);
	layer->capacity = (uint32) bloom_keys_for_blocks(layer->nblocks, filter->fpp);
	filter->count = (uint64) fmax(rint(bloom_layer_keys(layer)),
								  ceil((double) layer->bits_set / BLOOM_BLOCK_WORDS));
	PG_RETURN_POINTER(filter);
}

static void
report_inexpressible(const char *detail, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("Parquet cannot express this bloom filter"), errdetail("%s", detail),
			errhint("%s", hint));
}

static void
check_expressible(const BloomFilter *filter)
{
	if (!parquet_has_kind(bloom_kind_name(filter)))
		report_inexpressible(psprintf("Its keys are of kind %s.",
									  bloom_kind_shown(bloom_kind_name(filter))),
							 "Build it from keys of type bigint, text, bytea or uuid.");
	if (filter->nlayers > 1)
		report_inexpressible(psprintf("It has %d layers.", filter->nlayers),
							 "Build it in one piece with bloom_agg().");
	if (filter->nlayers == 1 && filter->layers[0].blocks_per_key > 1)
		report_inexpressible(psprintf("It sets %d blocks for each key.",
									  filter->layers[0].blocks_per_key),
							 ONE_BLOCK_HINT);
	if (bloom_filter_has_null(filter))
		report_inexpressible("It holds a NULL key.",
							 "Build it with FILTER (WHERE key IS NOT NULL).");
}

PG_FUNCTION_INFO_V1(bloom_to_parquet);
Datum
bloom_to_parquet(PG_FUNCTION_ARGS)
{
	const BloomFilter *filter;
	size_t header_length;
	size_t bitset_length;
	bytea *result;

	check_expressible(bloom_stored_head(PG_GETARG_DATUM(0)));
	filter = bloom_stored_whole(PG_GETARG_DATUM(0));

	/* Parquet's smallest bitset is one block. */
	if (filter->nlayers == 0)
		filter = bloom_filter_empty(BLOOM_DEFAULT_FPP, 1);

	bitset_length = bloom_layer_bytes(&filter->layers[0]);
	result = bloom_alloc(CurrentMemoryContext,
						 VARHDRSZ + BLOOM_PARQUET_HEADER_MAX + bitset_length);
	header_length = bloom_parquet_write_header(filter->layers[0].nblocks,
											   (uint8 *) VARDATA(result));
	bloom_fill(VARDATA(result) + header_length, bloom_first_blocks(filter),
			   bitset_length);
	SET_VARSIZE(result, VARHDRSZ + header_length + bitset_length);
	PG_RETURN_BYTEA_P(result);
}

/*
 * Rounds a number of keys up to a capacity whose bitset is a power of two.
 * Parquet allows any number of blocks, but Arrow C++ reads only those sizes.
 * Resizing on export would overlay blocks, and lose the rate.
 */
PG_FUNCTION_INFO_V1(bloom_parquet_capacity);
Datum
bloom_parquet_capacity(PG_FUNCTION_ARGS)
{
	/* The count of an empty table is a number of keys too. */
	double keys = PG_GETARG_FLOAT8(0) == 0 ? 1 : bloom_check_capacity(fcinfo->args[0]);
	double fpp = bloom_check_fpp(
		fcinfo->args[1], "The keys come first: bloom_parquet_capacity(keys, 0.01).");
	double nblocks = bloom_blocks_for_keys(ceil(keys), fpp);
	double most = bloom_keys_for_blocks(PORTABLE_MAX_BLOCKS, fpp);

	if (bloom_blocks_per_key(fpp) > 1)
		report_inexpressible(
			psprintf("It would set %d blocks for each key.", bloom_blocks_per_key(fpp)),
			ONE_BLOCK_HINT);
	if (keys > most)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("%.15g keys are too many for a Parquet Bloom filter", keys),
				errdetail(
					"Common readers accept %d MiB, which holds %.0f keys at this fpp.",
					PORTABLE_MAX_MIB, most),
				errhint("Use a higher fpp, or build one filter for each row group."));
	PG_RETURN_INT64(
		(int64) bloom_keys_for_blocks(pg_nextpower2_32((uint32) nblocks), fpp));
}
