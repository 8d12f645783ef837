# `make lint` runs every static check; `make test-docs` runs the commands that the manual prints.

C_FILES = $(call sources,sim walkers tools tests,*.[ch])
PYTHON_FILES = $(call sources,sim walkers tools tests corpora,*.py) tools/test/compare-builds
SHELL_FILES = $(shell grep -rlE '^.!/(usr/)?bin/(env )?(ba)?sh' .ci tools tests)
TIDY_STAMPS = $(patsubst %,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))

.PHONY: lint lint-format lint-tidy lint-scripts test-docs
lint: lint-format lint-scripts lint-tidy

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-scripts:
	@shellcheck $(SHELL_FILES)
	@for file in $(PYTHON_FILES); do \
		mypy --strict --no-error-summary --cache-dir=$(BUILD)/mypy $$file || exit; done

lint-tidy: $(TIDY_STAMPS)

# backtrace.h comes with gcc.
$(BUILD)/tidy/walkers/examples/guest_libbacktrace.c.ok: \
	CPPFLAGS += -idirafter $(shell gcc -print-file-name=include)

$(BUILD)/tidy/%.ok: % .clang-tidy $(filter %.h,$(C_FILES))
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(COMPILE) -Isim -Iwalkers -Itests -I. -DBUILD_DIR='"$(BUILD)"' \
		>$@.log 2>&1 || { cat $@.log; exit 1; }
	@mv $@.log $@

test-docs: all
	@tools/test/run-docs README.md $(wildcard docs/*.md)
