#include "support/table_files.h"

#include "advice/notation.h"

static bool is_windows(const char *target)
{
    return strstr(target, "windows");
}

static const char *cpu_of(const char *target)
{
    return strstr(target, "x64") ? "x86_64" : "arm64";
}

const char *foreign_object(const char *target, const char *arguments)
{
    static int count;
    const char *path = scratch_path(text_of("%s-%d.o", target, count++));
    need_program("clang");
    must_run("clang --target=%s-%s -c %s -o %s", cpu_of(target),
             is_windows(target) ? "pc-windows-msvc" : "apple-macos11", arguments, path);
    return path;
}

const char *foreign_library(const char *target, const char *object, const char *arguments)
{
    need_program("lld");
    if (is_windows(target))
        must_run("lld -flavor link -dll -noentry -nodefaultlib %s %s -out:%s.so", object, arguments,
                 object);
    else
        must_run(
            "lld -flavor darwin -dylib -undefined dynamic_lookup -platform_version macos 11 11 "
            "-arch %s %s %s -o %s.so",
            cpu_of(target), object, arguments, object);
    return text_of("%s.so", object);
}

struct table_file open_table_file(const char *path, const struct wk_table_format *format)
{
    struct wk_error error;
    struct wk_image *image = wk_image_from_file(path, &error);
    if (!image)
        fail_msg("%s", error.message);
    return (struct table_file){still_guest_of(image), image, wk_tables_create(format)};
}

void close_table_file(struct table_file *file)
{
    wk_tables_destroy(file->tables);
    wk_image_destroy(file->image);
}

uint64_t start_of(const struct table_file *file, const char *function)
{
    const struct wk_symbol *symbol = wk_image_function_named(file->image, function);
    if (!symbol)
        fail_msg("no function is named %s", function);
    return symbol->start;
}

const char *rule_text_in(struct table_file *file, uint64_t address)
{
    const struct wk_rule *rule = wk_rule_at(file->tables, &file->guest.snapshot, address);
    char *text = rule ? wk_rule_text(wk_image_arch(file->image), rule) : NULL;
    const char *kept = text_of("%s", text ? text : "none");
    free(text);
    return kept;
}
