# Built by test/t/empty_aggregate.pl in a temporary folder, and never installed.
MODULES = pass_through
override with_llvm = no

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)
