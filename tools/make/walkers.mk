# The `libunwind` walker is built in where the library is installed for x86-64.
# `make LIBUNWIND=no` leaves it out.

LIBUNWIND_CFLAGS := $(shell pkg-config --cflags libunwind-generic 2>/dev/null)
ifndef LIBUNWIND
LIBUNWIND := $(shell $(CC) $(CPPFLAGS) $(LIBUNWIND_CFLAGS) -E -include libunwind-x86_64.h \
	-x c /dev/null >/dev/null 2>&1 && echo yes || echo no)
endif

ifeq ($(LIBUNWIND),yes)
DEFINES += -DWK_HAVE_LIBUNWIND $(LIBUNWIND_CFLAGS)
EXTRA_LIBS += $(shell pkg-config --libs-only-L libunwind-generic 2>/dev/null) -lunwind-x86_64
endif

# The adapter is built again when the choice changes. Under .SECONDARY a missing prerequisite is
# not enough for that, so the mark is then phony.
LIBUNWIND_MARK := $(BUILD)/walkers/libunwind/$(LIBUNWIND).choice
.PHONY: $(if $(wildcard $(LIBUNWIND_MARK)),,$(LIBUNWIND_MARK))
$(BUILD)/walkers/libunwind/walker.o: $(LIBUNWIND_MARK)
$(LIBUNWIND_MARK):
	@mkdir -p $(@D) && rm -f $(@D)/*.choice && touch $@
