# `make run` and `make test`. Both look for missing packages first, and build in a second make,
# which sees whatever was installed. INSTALL_PACKAGES=no only names what is missing.
# A suite that needs more than the command adds it as a prerequisite of `test-programs`.

INSTALL_PACKAGES ?= yes
SETUP = INSTALL_PACKAGES=$(INSTALL_PACKAGES) tools/setup/packages
ALL_CORES = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

.PHONY: run test test-programs
run:
	@$(SETUP) build
	@$(MAKE) --no-print-directory $(ALL_CORES) $(BUILD)/walkcheck
	$(BUILD)/walkcheck run

test:
	@$(SETUP) build test
	@$(MAKE) --no-print-directory $(ALL_CORES) test-programs
	@tools/test/run-suites $(TESTS)

test-programs: all $(TESTS)
