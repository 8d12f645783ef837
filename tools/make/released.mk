# The programs of tests/released, built twice: on the released headers and on today's.

RELEASED := $(BUILD)/tests/released
HEADERS_frozen := tests/released/include
HEADERS_current := sim/include
BUILD_RELEASED = mkdir -p $(@D) && $(CC) -I$(HEADERS_$*) $(WARNINGS) $(CFLAGS) $(LDFLAGS) -o $@ $<

$(RELEASED)/%/plugin.so: tests/released/plugin.c $(HEADERS)
	@$(BUILD_RELEASED) -shared -fPIC

$(RELEASED)/%/layout: tests/released/layout.c $(HEADERS)
	@$(BUILD_RELEASED)

$(RELEASED)/%/client: tests/released/client.c $(HEADERS) $(BUILD)/$(SHARED)
	@$(BUILD_RELEASED) -L$(BUILD) -lwalkcheck -Wl,-rpath,$(abspath $(BUILD))

RELEASED_PROGRAMS := $(foreach headers,frozen current,\
	$(addprefix $(RELEASED)/$(headers)/,plugin.so layout client))
$(RELEASED)/interface_test: $(RELEASED_PROGRAMS)
test-programs: $(RELEASED_PROGRAMS)
