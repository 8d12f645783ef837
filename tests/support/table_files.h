/* Files for other systems, and their tables, without running anything. */
#ifndef WK_TESTS_TABLE_FILES_H
#define WK_TESTS_TABLE_FILES_H

#include "support/test.h"
#include "tools/fuzz/still_guest.h"

#define FRAMES_SOURCE "tests/tables/samples/frames.c"

/* `target` is "windows-x64", "windows-arm64", "apple-x64" or "apple-arm64". `arguments` are
 * clang's. */
const char *foreign_object(const char *target, const char *arguments);
/* A DLL or a dylib. `arguments` are the linker's. */
const char *foreign_library(const char *target, const char *object, const char *arguments);

struct table_file {
    struct still_guest guest;
    struct wk_image *image;
    struct wk_tables *tables;
};

struct table_file open_table_file(const char *path, const struct wk_table_format *format);
void close_table_file(struct table_file *file);
uint64_t start_of(const struct table_file *file, const char *function);
/* As reports write it, or "none". */
const char *rule_text_in(struct table_file *file, uint64_t address);

#endif
