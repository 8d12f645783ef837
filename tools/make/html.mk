# Builds the HTML report's page into the library. `make test-browser` tries it in Chromium
# and Firefox, and leaves screenshots in $(BUILD)/browser.

PACKAGES += zlib
GENERATED_OBJECTS += $(BUILD)/generated/html_page.o
HTML_PARTS := $(wildcard sim/report/html/*)

$(BUILD)/generated/html_page.c: $(HTML_PARTS) tools/make/html.mk
	@mkdir -p $(@D)
	@{ echo 'const unsigned char wk_html_page[] = {'; \
	   { cat sim/report/html/page.html; \
	     echo '<style>'; cat $(filter %.css,$^); echo '</style>'; \
	     echo '<script type="module">'; cat $(sort $(filter %.js,$^)); echo '</script>'; \
	   } | od -An -v -tu1 | sed 's/[0-9][0-9]*/&,/g'; \
	   echo '0};'; } > $@

$(BUILD)/generated/html_page.o: $(BUILD)/generated/html_page.c
	@$(CC) $(CFLAGS) -fPIC -fvisibility=hidden -c -o $@ $<

.PHONY: test-browser
test-browser: $(BUILD)/walkcheck
	BUILD=$(BUILD) python3 -B -m unittest discover -s tests/report/browser -p '*_check.py'
