/* Symbols, lines and tables of files made by the real tools. */
#include "image/image.h"
#include "machine/call.h"
#include "support/linux.h"

static struct wk_image *read_image(const char *path)
{
    struct wk_error error;
    struct wk_image *image = wk_image_from_file(path, &error);
    if (!image)
        fail_msg("%s", error.message);
    return image;
}

static struct wk_image *assemble(const char *target, const char *source)
{
    return read_image(cross_compile(target, scratch_file("image.s", source), "-static -nostdlib"));
}

/* "name:size" for each function. */
static const char *functions_of(const struct wk_image *image)
{
    size_t count;
    const struct wk_symbol *functions = wk_image_functions(image, &count);
    const char *text = "";
    for (size_t i = 0; i < count; i++)
        text = text_of("%s %s:%d", text, functions[i].name,
                       (int)(functions[i].end - functions[i].start));
    return text;
}

static void aliases_take_the_familiar_name(void **state)
{
    struct wk_image *image =
        assemble("x64", ".macro alias name, binding\n.\\binding \\name\n.type "
                        "\\name,@function\n.size \\name,2\n\\name:\n.endm\n"
                        "alias __GI_strchr,local; alias index,weak; alias strchr,globl; alias "
                        "__strchr,globl; nop; ret\n"
                        "alias _IO_puts,globl; alias puts,weak; alias _start,globl; nop; ret\n");
    assert_string_equal(functions_of(image), " strchr:2 puts:2");
    assert_ptr_equal(wk_image_function_named(image, "index"),
                     wk_image_function_named(image, "strchr"));
    assert_null(wk_image_function_named(image, "strch"));
    wk_image_destroy(image);
}

static void bare_symbols_get_bounds(void **state)
{
    struct wk_image *image =
        assemble("x64", ".globl _start, untyped\n_start: nop\nloop: nop; nop\nuntyped: nop\n"
                        ".type outer,@function; outer: nop\nlabel: nop\n"
                        ".type entry,@function; entry: nop; .size entry,1; nop; .size outer,4\n"
                        "nop\nhelper: nop; nop\n.data\nvariable: .long 1\n");
    assert_string_equal(functions_of(image), " _start:3 untyped:1 outer:2 entry:2 helper:2");
    const struct wk_symbol *loop = wk_image_function_named(image, "loop");
    assert_int_equal(loop->end - loop->start, 2);
    assert_string_equal(wk_image_function_at(image, loop->start)->name, "_start");
    assert_null(wk_image_function_at(image, wk_image_function_named(image, "helper")->start - 1));
    assert_null(wk_image_function_named(image, "variable"));
    wk_image_destroy(image);
}

static void mapping_symbols_tell_code_from_data(void **state)
{
    struct wk_image *image = assemble(
        "arm", ".globl _start, bare\n.arm\n_start: bx lr\n.word 7\n.thumb\nbare: bx lr\nbx lr\n");
    assert_string_equal(functions_of(image), " _start:8 bare:4");
    const uint64_t start = wk_image_function_named(image, "_start")->start;
    assert_int_equal(wk_image_content_at(image, start), WK_CONTENT_CODE);
    assert_int_equal(wk_image_content_at(image, start + 7), WK_CONTENT_DATA);
    assert_int_equal(wk_image_content_at(image, start + 8), WK_CONTENT_THUMB);
    assert_int_equal(wk_image_function_named(image, "bare")->mode_bit, 1);
    wk_image_destroy(image);
}

static void compressed_debug_sections_are_read(void **state)
{
    const char *path = cross_compile("thumb", PROGRAMS "primes.c", "-static -gz");
    struct wk_image *image = read_image(path);
    const struct wk_symbol *function = wk_image_function_named(image, "is_prime");
    char *line = wk_image_source_line(image, function->start);
    const char *expected =
        must_run("%s -e %s %#llx | sed 's,.*/,,; s/ .*//' | tr -d '\\n'",
                 cross_tool("thumb", "addr2line"), path, (unsigned long long)function->start);
    assert_contains(expected, "primes.c:");
    assert_contains(line, expected);
    free(line);
    /* The first entry is a CIE, whose identifier follows its length. */
    assert_memory_equal(wk_image_module(image, 0).debug_frame.bytes + 4, "\xff\xff\xff\xff", 4);
    wk_image_destroy(image);
}

static void each_form_of_compression_is_read_or_named(void **state)
{
    /* Enough entries that compressing them pays. */
    const char *source =
        scratch_file("many.s", ".cfi_sections .debug_frame; .globl _start; _start:\n"
                               ".rept 100; .cfi_startproc; nop; .cfi_endproc; .endr\n");
    const char *path = cross_compile(*state, source, "-static -nostdlib");
    struct wk_image *plain = read_image(path);
    const struct wk_section expected = wk_image_module(plain, 0).debug_frame;
    assert_true(expected.size > 0);
    const char *const forms[] = {"zlib-gnu", "zlib", "zstd"};
    for (size_t i = 0; i < WK_COUNT(forms); i++) {
        const char *copy = scratch_path(forms[i]);
        must_run("%s --compress-debug-sections=%s %s %s", cross_tool(*state, "objcopy"), forms[i],
                 path, copy);
        must_run("readelf -SW %s | grep -E 'zdebug_frame|debug_frame.* C '", copy);
        struct wk_image *image = read_image(copy);
        const struct wk_section found = wk_image_module(image, 0).debug_frame;
        if (strcmp(forms[i], "zstd") == 0 && !found.bytes) {
            assert_contains(wk_image_unread_table(image), ".debug_frame, compressed with zstd");
        } else {
            assert_null(wk_image_unread_table(image));
            assert_int_equal(found.size, expected.size);
            assert_memory_equal(found.bytes, expected.bytes, expected.size);
        }
        wk_image_destroy(image);
    }
    wk_image_destroy(plain);
}

/* Destroys the image. */
static const char *exports_of(struct wk_image *image)
{
    assert_non_null(image);
    size_t count;
    const struct wk_symbol *functions = wk_image_functions(image, &count);
    const char *text = "";
    for (size_t i = 0; i < count; i++)
        if (functions[i].is_exported)
            text = text_of("%s %s", text, functions[i].name);
    wk_image_destroy(image);
    return text;
}

static void exports_are_what_other_files_may_call(void **state)
{
    const char *source = scratch_file(
        "exports.s",
        ".macro f name, binding, visibility\n.\\binding \\name; .type \\name,%function\n"
        ".ifnb \\visibility; .\\visibility \\name; .endif\n\\name: nop; nop; .size "
        "\\name,.-\\name\n.endm\n"
        "f plain,globl; f feeble,weak; f guarded,globl,protected; f unseen,globl,hidden; f "
        "own,local\n"
        ".globl __public_alias; __public_alias: f aliased,local\n"
        "f _mcount,globl; f __gnu_mcount_nc,globl; f __riscv_save_4,globl; f _restgpr_29_x,globl\n"
        "f __mips16_call_stub_1,globl; f ___chkstk_ms,globl; f _restore_terminal,globl\n");
    const char *expected = " plain feeble guarded aliased _restore_terminal";
    struct wk_error error;
    assert_string_equal(
        exports_of(wk_image_for_call(cross_compile(*state, source, "-c"), "own", NULL, &error)),
        expected);
    assert_string_equal(exports_of(read_image(cross_compile(*state, source, "-shared -nostdlib"))),
                        expected);
    assert_string_equal(
        exports_of(read_image(cross_compile(*state, source, "-static -nostdlib -Wl,-e,plain"))),
        "");
}

/* Its decimal arithmetic is among the few parts of libgcc that are not hidden. */
static void libgcc_exports_nothing_to_a_call(void **state)
{
    const char *source = scratch_file("decimal.c", "_Decimal64 widen(double x) { return x; }");
    struct wk_error error;
    struct wk_image *image =
        wk_image_for_call(cross_compile("x64", source, "-c"), "widen", NULL, &error);
    assert_non_null(image);
    assert_non_null(wk_image_function_named(image, "__binary64_to_bid64"));
    assert_string_equal(exports_of(image), " widen");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(aliases_take_the_familiar_name),
        cmocka_unit_test(bare_symbols_get_bounds),
        cmocka_unit_test(mapping_symbols_tell_code_from_data),
        cmocka_unit_test(compressed_debug_sections_are_read),
        ON("x64", each_form_of_compression_is_read_or_named),
        ON("ppc32", each_form_of_compression_is_read_or_named),
        ON("x64", exports_are_what_other_files_may_call),
        ON("arm", exports_are_what_other_files_may_call),
        ON("mips32", exports_are_what_other_files_may_call),
        cmocka_unit_test(libgcc_exports_nothing_to_a_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
