# `make test-vms` checks walkers on real VMs, and names any that are not installed.
# `make get-vms` fetches those that Debian lacks from conda-forge.

DART_BIN ?= $(BUILD)/vms/bin
RUBY_4 ?= $(BUILD)/vms/bin/ruby

.PHONY: test-vms get-vms
test-vms: $(BUILD)/walkcheck
	@tools/test/check-vms $(BUILD) $(DART_BIN) $(RUBY_4)

get-vms:
	[ -d $(BUILD)/vms ] || micromamba create -q -y -p $(abspath $(BUILD))/vms -c conda-forge \
		dart-sdk=3.12 ruby=4.0

$(BUILD)/tidy/walkers/examples/ruby_frames.c.ok: CPPFLAGS += \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags ruby-3.1))
$(BUILD)/tidy/walkers/examples/python_frames.c.ok: CPPFLAGS += -isystem /usr/include/python3.11
