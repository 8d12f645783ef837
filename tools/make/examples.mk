# The example plug-ins, for tests and benchmarks.

$(BUILD)/examples/%.so: walkers/examples/%.c sim/include/walkcheck/walker.h
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) -Isim/include $(WARNINGS) $(CFLAGS) -shared -fPIC -o $@ $<

test-programs: $(BUILD)/examples/fp_plugin.so $(BUILD)/examples/toy_walker.so
