/*
 * tests.h
 *	  The groups of tests, and how they report.
 */
#ifndef BLOOM_TESTS_H
#define BLOOM_TESTS_H

#include <stdbool.h>

extern void check(bool passed, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

extern void test_kernel(void);
extern void test_sizing(void);
extern void test_format(void);
extern void test_parquet(void);

#endif
