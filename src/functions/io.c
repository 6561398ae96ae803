/*
 * io.c
 *	  The text and binary forms, and the casts to and from bytea.
 *
 * The text form is the binary form as bytea's hex format writes it.
 */
#include "postgres.h"

#include <ctype.h>

#include "access/transam.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "filter/alloc.h"
#include "filter/stored.h"
#include "functions/io.h"

#define HEX_PREFIX "\\x"
#define HEX_PREFIX_LENGTH 2

#define MAX_INPUT_BYTES (BLOOM_MAX_BYTES - BLOOM_PAYLOAD_OFFSET + BLOOM_CHECKSUM_SIZE)

static void
report_invalid(Node *escontext, int sqlstate, const char *problem)
{
	errsave(escontext, errcode(sqlstate), errmsg("invalid input for type bloom"),
			errdetail("%s", problem));
}

/* Room for a binary form of this length at its magic, or NULL after a soft error. */
static BloomFilter *
allocate_input(size_t length, Node *escontext)
{
	if (length <= MAX_INPUT_BYTES)
		return bloom_alloc(CurrentMemoryContext, BLOOM_PAYLOAD_OFFSET + length);

	errsave(
		escontext, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
		errmsg("input for type bloom is too large"),
		errdetail("It has %zu bytes, and the limit is %zu.", length, MAX_INPUT_BYTES),
		errhint("Split the keys by a hash and build one filter for each part."));
	return NULL;
}

/* The one gate for outside bytes.  Returns NULL after a soft error. */
static BloomFilter *
accept_input(BloomFilter *filter, size_t length, int sqlstate, Node *escontext)
{
	const char *problem = bloom_check_input(filter, length);

	if (problem == NULL)
	{
		SET_VARSIZE(filter, bloom_filter_size(filter));
		return filter;
	}

	if (problem == bloom_unknown_version)
		errsave(
			escontext, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("unknown bloom filter format version %d", filter->version),
			errdetail("This release reads versions 1 to %d.", BLOOM_NEWEST_VERSION),
			errhint("Upgrade the extension, or check that the value is not damaged."));
	else
		report_invalid(escontext, sqlstate, problem);
	return NULL;
}

BloomFilter *
bloom_from_binary(const char *bytes, size_t length)
{
	BloomFilter *filter = allocate_input(length, NULL);

	bloom_fill((char *) filter + BLOOM_PAYLOAD_OFFSET, bytes, length);
	return accept_input(filter, length, ERRCODE_INVALID_BINARY_REPRESENTATION, NULL);
}

/* Decodes n bytes, or returns false.  The server's decoder has no soft errors on 15. */
static bool
decode_hex(const char *hex, size_t n, char *bytes)
{
	for (size_t done = 0; done < n; done += BLOOM_STRIDE)
	{
		size_t step = Min(n - done, BLOOM_STRIDE);

		CHECK_FOR_INTERRUPTS();
		for (size_t i = 2 * done; i < 2 * (done + step); i++)
		{
			if (!isxdigit((unsigned char) hex[i]))
				return false;
		}
		hex_decode(hex + 2 * done, 2 * step, bytes + done);
	}
	return true;
}

PG_FUNCTION_INFO_V1(bloom_in);
Datum
bloom_in(PG_FUNCTION_ARGS)
{
	const char *hex = PG_GETARG_CSTRING(0);
	size_t digits;
	BloomFilter *filter;

	/* As for numbers, white space around the value is no fault. */
	while (isspace((unsigned char) *hex))
		hex++;
	if (strncmp(hex, HEX_PREFIX, HEX_PREFIX_LENGTH) != 0)
	{
		report_invalid(fcinfo->context, ERRCODE_INVALID_TEXT_REPRESENTATION,
					   "The text form of a filter starts with \"" HEX_PREFIX "\".");
		return (Datum) 0;
	}
	hex += HEX_PREFIX_LENGTH;
	digits = strlen(hex);
	while (digits > 0 && isspace((unsigned char) hex[digits - 1]))
		digits--;

	filter = allocate_input(digits / 2, fcinfo->context);
	if (filter == NULL)
		return (Datum) 0;
	if (digits % 2 != 0 ||
		!decode_hex(hex, digits / 2, (char *) filter + BLOOM_PAYLOAD_OFFSET))
	{
		report_invalid(
			fcinfo->context, ERRCODE_INVALID_TEXT_REPRESENTATION,
			"The text form of a filter has only pairs of hexadecimal digits.");
		return (Datum) 0;
	}
	PG_RETURN_POINTER(accept_input(
		filter, digits / 2, ERRCODE_INVALID_TEXT_REPRESENTATION, fcinfo->context));
}

PG_FUNCTION_INFO_V1(bloom_out);
Datum
bloom_out(PG_FUNCTION_ARGS)
{
	const BloomFilter *filter = bloom_stored_whole(PG_GETARG_DATUM(0));
	size_t size = VARSIZE(filter);
	uint64 checksum = bloom_checksum(filter, size);
	char *text = bloom_alloc(CurrentMemoryContext,
							 HEX_PREFIX_LENGTH + 2 * (size + sizeof(checksum)) + 1);
	char *end = stpcpy(text, HEX_PREFIX);

	for (size_t done = BLOOM_PAYLOAD_OFFSET; done < size; done += BLOOM_STRIDE)
	{
		CHECK_FOR_INTERRUPTS();
		end += hex_encode((const char *) filter + done, Min(size - done, BLOOM_STRIDE),
						  end);
	}
	end += hex_encode((const char *) &checksum, sizeof(checksum), end);
	*end = '\0';
	PG_RETURN_CSTRING(text);
}

PG_FUNCTION_INFO_V1(bloom_recv);
Datum
bloom_recv(PG_FUNCTION_ARGS)
{
	StringInfo message = (StringInfo) PG_GETARG_POINTER(0);
	int length = message->len - message->cursor;

	PG_RETURN_POINTER(bloom_from_binary(pq_getmsgbytes(message, length), length));
}

/* Also the cast to bytea. */
PG_FUNCTION_INFO_V1(bloom_send);
Datum
bloom_send(PG_FUNCTION_ARGS)
{
	const BloomFilter *filter = bloom_stored_whole(PG_GETARG_DATUM(0));
	size_t size = VARSIZE(filter);
	uint64 checksum = bloom_checksum(filter, size);
	char *result = bloom_alloc(CurrentMemoryContext, size + sizeof(checksum));

	bloom_fill(result, filter, size);
	memcpy(result + size, &checksum, sizeof(checksum));
	SET_VARSIZE(result, size + sizeof(checksum));
	PG_RETURN_POINTER(result);
}

PG_FUNCTION_INFO_V1(bloom_from_bytea);
Datum
bloom_from_bytea(PG_FUNCTION_ARGS)
{
	bytea *bytes = PG_GETARG_BYTEA_PP(0);

	PG_RETURN_POINTER(bloom_from_binary(VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes)));
}

/* Whether the type is bloom, or a domain over it. */
bool
bloom_is_filter_type(Oid typid)
{
	Oid input;
	Oid unused;

	if (typid < FirstNormalObjectId || get_typlen(typid) != -1)
		return false;

	/* By name, since looking the function up would load other types' libraries. */
	getTypeInputInfo(getBaseType(typid), &input, &unused);
	return strcmp(get_func_name(input), "bloom_in") == 0;
}
