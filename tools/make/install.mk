# `make install`, `make uninstall` and `make dist`. `make test-install` tries all three.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share

VERSION := $(shell sed -n 's/^.define WK_VERSION "\(.*\)"/\1/p' sim/include/walkcheck/walkcheck.h)
# Rises only when a program linked against the last release would break.
SONAME := libwalkcheck.so.0
SHARED := libwalkcheck.so.$(VERSION)
HEADERS := $(wildcard sim/include/walkcheck/*.h)
EXAMPLES := $(wildcard walkers/examples/*.*)
MANUAL := $(wildcard docs/*.*)

TO_LIB = "$(DESTDIR)$(LIBDIR)"
TO_INCLUDE = "$(DESTDIR)$(INCLUDEDIR)/walkcheck"
TO_DOC = "$(DESTDIR)$(DATADIR)/doc/walkcheck"
TO_MAN = "$(DESTDIR)$(DATADIR)/man/man1"

.PHONY: install uninstall dist test-install
all: $(BUILD)/$(SHARED)

# The library's objects are known only once every file of this folder has been read.
$(BUILD)/$(SHARED): $(BUILD)/libwalkcheck.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME) -o $@ \
		-Wl,--whole-archive $< -Wl,--no-whole-archive $(LIBS)
	@ln -sf $(SHARED) $(BUILD)/$(SONAME)
	@ln -sf $(SONAME) $(BUILD)/libwalkcheck.so

$(BUILD)/walkcheck.1: $(BUILD)/walkcheck tools/make/man-page.sh
	@sh tools/make/man-page.sh $< $(VERSION) > $@

install: all $(BUILD)/walkcheck.1
	install -D $(BUILD)/walkcheck "$(DESTDIR)$(BINDIR)/walkcheck"
	install -D -m 644 -t $(TO_LIB) $(BUILD)/libwalkcheck.a $(BUILD)/$(SHARED) \
		$(BUILD)/libwalkcheck-fuzz.so
	ln -sf $(SHARED) $(TO_LIB)/$(SONAME)
	ln -sf $(SONAME) $(TO_LIB)/libwalkcheck.so
	install -D -m 644 -t $(TO_INCLUDE) $(HEADERS)
	install -D -m 644 -t $(TO_MAN) $(BUILD)/walkcheck.1
	@install -D -m 644 -t $(TO_DOC) $(MANUAL)
	@install -D -m 644 -t $(TO_DOC)/examples $(EXAMPLES)
	@printf '%s\n' 'prefix=$(PREFIX)' \
		'libdir=$(patsubst $(PREFIX)/%,$${prefix}/%,$(LIBDIR))' \
		'includedir=$(patsubst $(PREFIX)/%,$${prefix}/%,$(INCLUDEDIR))' '' \
		'Name: walkcheck' 'Description: Checks stack walkers at every instruction' \
		'Version: $(VERSION)' 'Cflags: -I"$${includedir}"' 'Libs: -L"$${libdir}" -lwalkcheck' \
		'Libs.private: $(strip $(LIBS))' \
		| install -D -m 644 /dev/stdin $(TO_LIB)/pkgconfig/walkcheck.pc

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/walkcheck" $(TO_MAN)/walkcheck.1 $(TO_LIB)/pkgconfig/walkcheck.pc
	rm -f $(addprefix $(TO_LIB)/,libwalkcheck.a libwalkcheck.so $(SONAME) $(SHARED))
	rm -f $(TO_LIB)/libwalkcheck-fuzz.so
	rm -rf $(TO_INCLUDE) $(TO_DOC)

# Of the last commit.
dist:
	@mkdir -p $(BUILD)
	git archive --prefix=walkcheck-$(VERSION)/ -o $(BUILD)/walkcheck-$(VERSION).tar.gz HEAD

test-install: dist
	@tools/test/check-install $(BUILD)/walkcheck-$(VERSION).tar.gz
