# docs/fuzzing.md describes these targets: `mutants`, `check-truth`, `bench-fuzz`, `fuzz-parsers`,
# and the library that makes a libFuzzer target of a user's walker.

FUZZ_SECONDS ?= 600
PROGRAMS ?= 1000
FUZZ_BUILD := $(BUILD)/libfuzzer
FUZZ_FLAGS := -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=undefined
PARSERS := scenario baseline elf pe macho sframe

.PHONY: mutants check-truth bench-fuzz fuzz-parsers parser-fuzzers $(PARSERS:%=fuzz-%)
all: $(BUILD)/libwalkcheck-fuzz.so

$(BUILD)/libwalkcheck-fuzz.so: $(BUILD)/tools/fuzz/walker.o $(BUILD)/libwalkcheck.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $^ $(LIBS)

$(BUILD)/mutant-table: $(BUILD)/tests/fuzz/mutant_table.o $(BUILD)/tests/libsupport.a \
		$(BUILD)/libwalkcheck.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

mutants: $(BUILD)/mutant-table
	@$<

$(BUILD)/truth-sweep: $(BUILD)/tests/fuzz/truth_sweep.o $(BUILD)/tests/libsupport.a \
		$(BUILD)/libwalkcheck.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

test-programs: $(BUILD)/truth-sweep
check-truth: $(BUILD)/truth-sweep
	@$< --arch '$(ARCHS)' --programs $(PROGRAMS)

$(BUILD)/fuzz-rate: $(BUILD)/tools/fuzz/rate.o $(BUILD)/libwalkcheck.a | $(BUILD)/walkcheck
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

bench-fuzz: $(BUILD)/fuzz-rate
	@$< $(ARCHS)

# These are made by the second make below, whose $(BUILD) is instrumented.
$(PARSERS:%=$(BUILD)/fuzz-%): $(BUILD)/fuzz-%: $(BUILD)/tools/fuzz/%.o $(BUILD)/libwalkcheck.a
	@$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LIBS)

parser-fuzzers:
	@$(MAKE) --no-print-directory BUILD=$(FUZZ_BUILD) CC=clang CFLAGS='$(FUZZ_FLAGS)' \
		$(PARSERS:%=$(FUZZ_BUILD)/fuzz-%)

fuzz-parsers: $(PARSERS:%=fuzz-%)
$(PARSERS:%=fuzz-%): fuzz-%: parser-fuzzers $(BUILD)/walkcheck
	@tools/fuzz/make-seeds $* $(BUILD)/walkcheck $(FUZZ_BUILD)/$*-inputs
	$(FUZZ_BUILD)/fuzz-$* -max_total_time=$(FUZZ_SECONDS) -max_len=20000 -timeout=20 \
		-artifact_prefix=$(FUZZ_BUILD)/$*- $(FUZZ_BUILD)/$*-inputs
