# Builds every scenario under corpora/ into the library.

CORPUS := $(call sources,corpora,*.wk)
GENERATED_OBJECTS += $(BUILD)/generated/corpus.o

# Folders are prerequisites so that a removed file is noticed.
$(BUILD)/generated/corpus.c: $(CORPUS) $(shell find corpora -type d) tools/make/embed-corpus.sh
	@mkdir -p $(@D)
	@sh tools/make/embed-corpus.sh $(CORPUS) > $@

$(BUILD)/generated/corpus.o: $(BUILD)/generated/corpus.c sim/scenario/corpus.h
	@echo "CC $<"
	@$(CC) $(COMPILE) $(WARNINGS) -Isim $(CFLAGS) -fPIC -fvisibility=hidden -c -o $@ $<
