# `make bench` prints speed and memory as ratios within one run. BENCH=peers,growth runs some parts.

BENCH_PROGRAMS := $(addprefix $(BUILD)/bench/,limit single_step trap_flag.so fp_plugin.so)

.PHONY: bench
bench: $(BUILD)/walkcheck $(BUILD)/fuzz-rate $(BENCH_PROGRAMS)
	python3 tools/bench/bench.py $(BUILD) $(BENCH)

$(BENCH_PROGRAMS): | $(BUILD)/bench
$(BUILD)/bench:
	@mkdir -p $@

$(BUILD)/bench/limit: $(BUILD)/tools/bench/limit.o $(BUILD)/libwalkcheck.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/bench/single_step: $(BUILD)/tools/bench/single_step.o
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lunwind-ptrace -lunwind-generic

$(BUILD)/bench/trap_flag.so: $(BUILD)/tools/bench/trap_flag.o
	@$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $^

$(BUILD)/bench/fp_plugin.so: $(BUILD)/tools/bench/fp_plugin.o $(BUILD)/libwalkcheck.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $^
