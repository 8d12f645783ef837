# `make` builds the command and the library; `make run` checks the corpus; `make test` tests.
# Further targets are in tools/make/.

BUILD ?= build
CFLAGS ?= -O2 -g
PACKAGES := unicorn capstone libdw libelf jansson zlib

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes \
	-Wwrite-strings -Wformat=2 -Wundef -Wvla $(WERROR)
TEST_WARNINGS := -Wall -Wextra -Wno-unused-parameter $(WERROR)
COMPILE = -std=gnu11 -D_GNU_SOURCE -Isim/include $(PACKAGE_CFLAGS) $(DEFINES) $(CPPFLAGS)
PACKAGE_CFLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES) 2>/dev/null))
# Zydis has no pkg-config file.
LIBS = $(shell pkg-config --libs $(PACKAGES)) -lZydis $(EXTRA_LIBS) -liberty -Wl,--exclude-libs,libiberty.a -ldl $(LDLIBS)

sources = $(sort $(shell find $(1) -type f -name '$(2)' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/%.o,$(1))

LIBRARY_SOURCES := $(call sources,sim,*.c) \
	$(filter-out walkers/examples/%,$(call sources,walkers,*.c))
LIBRARY_OBJECTS = $(call objects,$(LIBRARY_SOURCES)) $(GENERATED_OBJECTS)
COMMAND_OBJECTS := $(call objects,$(call sources,tools/command,*.c))
SUPPORT_OBJECTS := $(call objects,$(call sources,tests/support,*.c))
TESTS := $(patsubst %.c,$(BUILD)/%,$(filter-out $(WITHOUT_TESTS:%=tests/%/%), \
	$(call sources,tests,*_test.c)))

.PHONY: all clean
.SECONDARY:
.DELETE_ON_ERROR:
all: $(BUILD)/walkcheck

include $(sort $(wildcard tools/make/*.mk))

$(BUILD)/libwalkcheck.a: $(LIBRARY_OBJECTS)
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/walkcheck: $(COMMAND_OBJECTS) $(BUILD)/libwalkcheck.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/tests/libsupport.a: $(SUPPORT_OBJECTS)
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/tests/%_test: $(BUILD)/tests/%_test.o $(BUILD)/tests/libsupport.a $(BUILD)/libwalkcheck.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LIBS) -lcmocka

# Of sim/, walkers may include only tables/; tests/layers_test.c holds them to that.
$(BUILD)/walkers/%.o: FLAGS = $(WARNINGS) -Iwalkers -Isim
$(BUILD)/sim/%.o $(BUILD)/tools/%.o: FLAGS = $(WARNINGS) -Isim -I.
$(BUILD)/tests/%.o: FLAGS = $(TEST_WARNINGS) -Isim -Iwalkers -Itests -I. -DBUILD_DIR='"$(BUILD)"'

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(COMPILE) $(FLAGS) $(CFLAGS) -fPIC -fvisibility=hidden -MMD -MP -c -o $@ $<

clean:
	rm -rf $(BUILD)

-include $(call sources,$(BUILD),*.d)
