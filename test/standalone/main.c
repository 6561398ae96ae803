/*
 * main.c
 *	  Runs all tests.  The argument, if any, labels the lines.
 */
#include <stdarg.h>
#include <stdio.h>

#include "tests.h"

static const char *label = "standalone";
static int total;
static int failed;

void
check(bool passed, const char *format, ...)
{
	va_list arguments;

	failed += !passed;
	printf("%s %d - %s: ", passed ? "ok" : "not ok", ++total, label);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
	fflush(stdout);
}

int
main(int argc, char **argv)
{
	if (argc > 1)
		label = argv[1];
	test_kernel();
	test_sizing();
	test_format();
	test_parquet();
	printf("1..%d\n", total);
	return failed > 0;
}
