# Tests of the files in src/core/, which need no server. Each target prints TAP lines.
#
# make test   with the host's compiler
# make ci     also under sanitizers, on Arm under qemu-user, and briefly fuzzed
# make fuzz   fuzzes each reader for FUZZ_SECONDS; or fuzz-filter, fuzz-parquet

SRC = ../../src
BUILD = ../../build/standalone

CLANG = clang
ARM_CC = aarch64-linux-gnu-gcc
QEMU = qemu-aarch64
FUZZ_SECONDS = 180

FLAGS = -std=gnu11 -O2 -g -Wall -Wextra -I$(SRC) $(COPT)
SANITIZE = -fsanitize=address,undefined -fno-sanitize-recover=all

SHARED = sample.c $(wildcard $(SRC)/core/*.c)
TESTS = main.c $(wildcard test_*.c)
COMMON = $(SHARED) $(wildcard *.h $(SRC)/core/*.h) Makefile
LINK = $(FLAGS) -o $@ $(filter %.c,$^) -lm

READERS = filter parquet

test: $(BUILD)/host
	@$< host

ci: test sanitize arm big-endian $(READERS:%=short-fuzz-%)

sanitize: $(BUILD)/sanitized
	@$< sanitized

arm: $(BUILD)/arm
	@$(QEMU) $< arm

# -MG passes over the headers that only a big-endian C library has.
big-endian:
	@$(ARM_CC) -mbig-endian -M -MG -I$(SRC) $(SRC)/core/format.c 2>&1 | \
		grep -q 'error.*format is little-endian' || { echo 'not ok - $@'; exit 1; }
	@echo 'ok - a big-endian target refuses to compile'

fuzz: $(READERS:%=fuzz-%)

$(READERS:%=fuzz-%): FUZZ_OPTIONS = -max_total_time=$(FUZZ_SECONDS)
$(READERS:%=short-fuzz-%): FUZZ_OPTIONS = -seed=1 -runs=300000

# A failing input is left in $(BUILD); pass it to the fuzzer there to see it again.
define run_fuzzer
@rm -rf $<.corpus && mkdir $<.corpus && $(BUILD)/seeds $* $<.corpus
@$< $(FUZZ_OPTIONS) -max_len=4096 -artifact_prefix=$<. $<.corpus 2>$<.log || \
	{ tail -n 60 $<.log; echo 'not ok - $@'; exit 1; }
@echo "ok - $@: $$(tail -n 1 $<.log)"
endef

$(READERS:%=fuzz-%): fuzz-%: $(BUILD)/fuzz_% $(BUILD)/seeds
	$(run_fuzzer)

$(READERS:%=short-fuzz-%): short-fuzz-%: $(BUILD)/fuzz_% $(BUILD)/seeds
	$(run_fuzzer)

$(BUILD)/host: $(TESTS) $(COMMON) | $(BUILD)
	@$(CC) $(LINK)

$(BUILD)/sanitized: $(TESTS) $(COMMON) | $(BUILD)
	@$(CLANG) $(SANITIZE) $(LINK)

$(BUILD)/arm: $(TESTS) $(COMMON) | $(BUILD)
	@$(ARM_CC) -static $(LINK)

$(BUILD)/seeds: seeds.c $(COMMON) | $(BUILD)
	@$(CC) $(LINK)

$(BUILD)/fuzz_%: fuzz_%.c $(COMMON) | $(BUILD)
	@$(CLANG) -fsanitize=fuzzer $(SANITIZE) $(LINK)

$(BUILD):
	@mkdir -p $@

clean:
	rm -rf $(BUILD)

.PHONY: test ci sanitize arm big-endian fuzz clean $(READERS:%=fuzz-%) \
	$(READERS:%=short-fuzz-%)
