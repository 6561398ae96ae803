/*
 * seeds.c
 *	  Writes valid inputs for a fuzzer to start from: seeds filter|parquet DIR
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/parquet_header.h"
#include "sample.h"

static void
write_seed(const char *dir, int number, const void *bytes, size_t length)
{
	char path[4096];
	FILE *file;

	snprintf(path, sizeof(path), "%s/seed%d", dir, number);
	file = fopen(path, "wb");
	if (file == NULL || fwrite(bytes, 1, length, file) != length || fclose(file) != 0)
	{
		perror(path);
		exit(1);
	}
}

int
main(int argc, char **argv)
{
	static const char *const kinds[] = {"", "integer", "row(?,array(text))",
										"jsonb[encoding=UTF8]"};

	if (argc != 3)
	{
		fputs("usage: seeds filter|parquet DIR\n", stderr);
		return 1;
	}

	for (int i = 0; i < (int) lengthof(kinds); i++)
	{
		size_t length;

		if (strcmp(argv[1], "filter") == 0)
		{
			BloomFilter *filter = sample_filter(i, kinds[i], &length);

			write_seed(argv[2], i, binary_form(filter), length);
			free(filter);
		}
		else
		{
			uint32_t nblocks = 1 << 2 * i;
			size_t bitset = nblocks * sizeof(BloomBlock);
			uint8_t *bytes = allocate(BLOOM_PARQUET_HEADER_MAX + bitset);

			length = bloom_parquet_write_header(nblocks, bytes) + bitset;
			write_seed(argv[2], i, bytes, length);
			free(bytes);
		}
	}
	return 0;
}
