# make, make install     build and install as pg_bloom (or EXTNAME=bloom)
# make installcheck      test the installed extension on a running server
# make test              all quick tests (TESTS=, SPECS= or PROVE_TESTS= select)
# make test-slow, test-clients, test-sanitize
# make demo, bench, psql
# make lint, format, dist, deb, clean
#
# The tests, demo, bench and psql use a private throwaway server. They and deb install
# the packages that they lack; the other targets only name them. PG_CONFIG picks the
# PostgreSQL installation for all targets.

PG_CONFIG ?= pg_config
export PG_CONFIG

# PostgreSQL's contrib already has an extension named bloom.
EXTNAME = pg_bloom
BLOOM_VERSION := $(shell tools/version)

MODULE_big = $(EXTNAME)
OBJS = $(patsubst %.c,%.o,$(sort $(wildcard src/*.c src/*/*.c)))
MODULEDIR = extension
DATA_built = build/$(EXTNAME).control \
	$(patsubst bloom%,build/$(EXTNAME)%,$(wildcard bloom--*.sql))
EXTRA_CLEAN = build dist results bloom$(DLSUFFIX) pg_bloom$(DLSUFFIX)

PG_CPPFLAGS = -I$(srcdir)/src -DBLOOM_VERSION='"$(BLOOM_VERSION)"'
SHLIB_LINK = -lm
# Export only entry points. From 16 on PGXS compiles with -fvisibility=hidden, but on
# 15 that would hide the SQL functions too, so the linker is given a list.
SHLIB_EXPORTS = build/exports.txt
PG_CFLAGS = -fno-semantic-interposition -Werror=implicit-function-declaration
# No JIT bitcode, so that building needs no clang.
override with_llvm = no

stems = $(sort $(basename $(notdir $(wildcard $(1)))))
REGRESS = $(call stems,sql/*.sql)
REGRESS_OPTS = --load-extension=$(EXTNAME) --encoding=UTF8 --no-locale
ISOLATION = $(call stems,test/isolation/specs/*.spec)
ISOLATION_OPTS = --load-extension=$(EXTNAME) --encoding=UTF8 --no-locale \
	--inputdir=test/isolation

PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))
SERVER_H := $(wildcard $(shell $(PG_CONFIG) --includedir-server 2>/dev/null)/postgres.h)

ifneq ($(and $(PGXS),$(SERVER_H)),)
include $(PGXS)

# PGXS names the awk of the machine that built the server.
AWK = awk

# The files without server headers use C's assert(). Turn it on just when the
# server's Assert() is on: for a cassert server, or through COPT.
ASSERTIONS := $(findstring USE_ASSERT_CHECKING,$(COPT) \
	$(shell grep 'define USE_ASSERT_CHECKING' $(dir $(SERVER_H))pg_config.h))
override CPPFLAGS += $(if $(ASSERTIONS),-UNDEBUG,-DNDEBUG)

$(OBJS): $(wildcard src/*.h src/*/*.h) bloom.control Makefile | deps

build/exports.txt: $(OBJS)
	@mkdir -p build
	@nm -g $^ | sed -nE -e 's/.* T _?(Pg_magic_func|_PG_init)$$/\1/p' \
		-e '/ T _?pg_finfo_/{s/.* T _?//p;s/pg_finfo_//p;}' >$@

build/$(EXTNAME).control: bloom.control
	@mkdir -p build
	sed '/^module_pathname/s/pg_bloom/$(EXTNAME)/' $< >$@

build/$(EXTNAME)--%.sql: bloom--%.sql
	@mkdir -p build
	sed '/^\\echo/s/pg_bloom/$(EXTNAME)/' $< >$@

# Every PGXS step that writes waits for the check, as -j runs them in any order.
install installdirs install-lib install-lib-shared installdirs-lib \
uninstall uninstall-lib: check-owner

check-owner:
	@tools/check-owner '$(EXTNAME)' '$(DESTDIR)$(datadir)' '$(DESTDIR)$(pkglibdir)'

deps:
	@CC='$(CC)' CPPFLAGS='$(filter-out -D%,$(CPPFLAGS))' tools/deps build

else # no PGXS: fail, and say how to get it

all install installcheck uninstall: deps

deps:
	@tools/deps build

clean:
	rm -rf src/*.o src/*/*.o *.so build dist results

endif

test:
	@tools/deps --install test
	@tools/with-server tools/run-tests quick

test-slow test-clients:
	@tools/deps --install test
	@tools/with-server tools/run-tests $(@:test-%=%)

test-sanitize:
	@SANITIZE=1 tools/with-server tools/run-tests sql

demo:
	@tools/with-server bench/demo

# The largest table takes 6 GB. Two processes are as many as most machines can spare.
BENCH_OPTIONS = -c shared_buffers=7GB -c work_mem=64MB -c autovacuum=off \
	-c max_parallel_workers_per_gather=1

bench:
	@tools/deps --install bench
	@SERVER_OPTIONS="$(BENCH_OPTIONS) $$SERVER_OPTIONS" tools/with-server bench/run

psql:
	@tools/with-server psql

lint:
	@tools/lint

format:
	@tools/lint --fix

dist:
	@tools/package archive

deb:
	@tools/package deb

.PHONY: all install installcheck uninstall clean check-owner deps test test-slow \
	test-clients test-sanitize demo bench psql lint format dist deb
