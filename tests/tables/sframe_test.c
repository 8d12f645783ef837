/* The reader of SFrame against readelf, and against sections written out from the specification.
 * With NEWER_BINUTILS set to the prefix of `as`, `ld` and `readelf` for x64, those are used. */
#include "advice/notation.h"
#include "support/command.h"
#include "support/table_files.h"

#include <inttypes.h>

/* readelf has "u" for no rule, and for x64's return address "u" or "f". */
static const char *cell_text(const struct wk_target *target, struct wk_location place)
{
    const char *base = place.reg == target->sp   ? "sp"
                       : place.reg == target->fp ? "fp"
                                                 : text_of("r%d", place.reg);
    return place.kind == WK_LOCATION_UNCHANGED     ? "u"
           : place.kind == WK_LOCATION_AT_CFA      ? text_of("c%+" PRId64, place.offset)
           : place.kind == WK_LOCATION_AT_REGISTER ? text_of("(%s%+" PRId64 ")", base, place.offset)
                                                   : text_of("%s%+" PRId64, base, place.offset);
}

static void compare_with_readelf(const char *compiler, const char *flags, const char *tools)
{
    need_program(compiler);
    const char *path = scratch_path("frames");
    must_run("%s -O2 -fPIC %s -S " FRAMES_SOURCE
             " -o %s.s && %sas --gsframe %s.s -o %s.o && %sld -shared %s.o -o %s",
             compiler, flags, path, tools, path, path, tools, path, path);
    struct table_file file = open_table_file(path, &wk_sframe_format);
    const struct wk_target *target = file.guest.snapshot.target;
    char *rest = must_run("%sreadelf --sframe %s", tools, path);
    uint64_t function = 0;
    size_t rows = 0;
    for (const char *line; (line = strtok_r(rest, "\n", &rest));) {
        uint64_t address;
        char cells[3][32];
        sscanf(line, " func idx [%*d]: pc = %" SCNx64, &function);
        if (sscanf(line, " 0000%" SCNx64 " %31s %31s %31s", &address, cells[0], cells[1],
                   cells[2]) != 4)
            continue;
        /* Rows that repeat are shown from 0, and are tried in the second entry of the PLT. */
        const struct wk_rule *rule =
            wk_rule_at(file.tables, &file.guest.snapshot,
                       address < function ? function + 16 + address : address);
        assert_non_null(rule);
        assert_string_equal(cell_text(target, rule->cfa), cells[0]);
        assert_string_equal(cell_text(target, wk_rule_column(rule, target->fp)), cells[1]);
        if (target->link != WK_REG_NONE)
            assert_string_equal(text_of("%s%s", cell_text(target, rule->return_address),
                                        rule->is_signed ? "[s]" : ""),
                                cells[2]);
        rows++;
    }
    assert_true(rows > 50);
    close_table_file(&file);
}

static void rows_are_as_readelf_has_them(void **state)
{
    const char *newer = getenv("NEWER_BINUTILS");
    compare_with_readelf("gcc", "-mforce-drap", newer ? newer : "");
    compare_with_readelf("aarch64-linux-gnu-gcc", "-mbranch-protection=pac-ret",
                         "aarch64-linux-gnu-");
}

/* The section is at 0x2000. Gives the rule's CFA, return address and fp. */
static const char *rule_in(const char *arch_name, const uint8_t *bytes, size_t size,
                           uint64_t address)
{
    const struct wk_arch *arch = wk_arch_named(arch_name);
    struct still_guest guest =
        still_guest_with(arch, (struct wk_module){.sframe = {bytes, size, 0x2000}});
    struct wk_tables *tables = wk_tables_create(&wk_sframe_format);
    const struct wk_rule *rule = wk_rule_at(tables, &guest.snapshot, address);
    const char *text = rule ? rule->signal_frame ? "signal" : "" : "none";
    for (int i = 0; rule && i < 3; i++) {
        const struct wk_location places[] = {
            rule->cfa, rule->return_address,
            wk_rule_column(rule, arch->target.big_endian ? 11 : 6)};
        char *part = wk_location_text(arch, &places[i]);
        text = text_of("%s%s%s", text, *text ? " " : "", part);
        free(part);
    }
    wk_tables_destroy(tables);
    return text;
}

#define LITTLE(n) (uint8_t)(n), (uint8_t)((n) >> 8), (uint8_t)((n) >> 16), (uint8_t)((n) >> 24)
#define BIG(n) (uint8_t)((n) >> 24), (uint8_t)((n) >> 16), (uint8_t)((n) >> 8), (uint8_t)(n)

static void version_2_on_s390x_scales_the_cfa_and_names_registers(void **state)
{
    // clang-format off
    static const uint8_t section[] = {
        0xde, 0xe2, 2, 1, 4, 0, 0, 0, BIG(1), BIG(3), BIG(13), BIG(0), BIG(20),
        BIG(-0x1000), BIG(0x40), BIG(0), BIG(3), 0, 0, 0, 0, /* from the section's start */
        0, 0x03, 0,
        6, 0x07, 0, 0, 16 << 1 | 1,   /* a gap for ra; r11 is in f0 */
        12, 0x06, 20, (uint8_t)-48, (uint8_t)-72,
    };
    // clang-format on
    assert_string_equal(rule_in("s390x", section, sizeof section, 0x1005), "r15+160 r14 same");
    assert_string_equal(rule_in("s390x", section, sizeof section, 0x1006), "r15+160 r14 f0");
    assert_string_equal(rule_in("s390x", section, sizeof section, 0x103f),
                        "r11+320 [CFA-48] [CFA-72]");
    assert_string_equal(rule_in("s390x", section, sizeof section, 0x1040), "none");
    assert_string_equal(rule_in("x64", section, sizeof section, 0x1005), "none");
}

static void version_3_has_flexible_rows_signal_frames_and_an_outermost_one(void **state)
{
    // clang-format off
    static const uint8_t section[] = {
        0xe2, 0xde, 3, 5, 3, 0, (uint8_t)-8, 0, LITTLE(2), LITTLE(4), LITTLE(26), LITTLE(0), LITTLE(32),
        LITTLE(0x1000 - 0x201c), LITTLE(-1), LITTLE(0x20), LITTLE(0), /* from this field */
        LITTLE(0x1020 - 0x202c), LITTLE(-1), LITTLE(0x10), LITTLE(18),
        3, 0, 0, 1, 0,
        0, 0x04, 10 << 3 | 1, 0,
        4, 0x0a, 6 << 3 | 3, (uint8_t)-8, 0, 6 << 3 | 3, 0,
        8, 0x00,
        1, 0, 0x80, 0, 0,
        0, 0x03, 8,
    };
    // clang-format on
    assert_string_equal(rule_in("x64", section, sizeof section, 0x1000), "r10+0 [CFA-8] same");
    assert_string_equal(rule_in("x64", section, sizeof section, 0x1004), "[rbp-8] [CFA-8] [rbp+0]");
    assert_string_equal(rule_in("x64", section, sizeof section, 0x1008), "rsp+0 undefined same");
    assert_string_equal(rule_in("x64", section, sizeof section, 0x1020),
                        "signal rsp+8 [CFA-8] same");
    assert_string_equal(rule_in("x64", section, sizeof section - 1, 0x1000), "none");
}

static void scenarios_carry_a_table_that_is_right_or_absent(void **state)
{
    assert_command("run native --arch x64,arm64,s390x --walker sframe --expect-as cfi", 0,
                   "PASSED");
    assert_command("run late --arch x64 --walker sframe", 1, "directives   `.cfi_def_cfa %rsp,");
    assert_command("run realigned-stack --arch x64 --walker sframe", 0, "format-limit");
    assert_command(text_of("fuzz --walker sframe --arch x64,s390x --programs 8 --out %s",
                           scratch_path("found")),
                   0, "No findings");
    assert_command("run calls --arch arm --walker sframe", 3,
                   "only for ELF files on x64, arm64 and s390x");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_are_as_readelf_has_them),
        cmocka_unit_test(version_2_on_s390x_scales_the_cfa_and_names_registers),
        cmocka_unit_test(version_3_has_flexible_rows_signal_frames_and_an_outermost_one),
        cmocka_unit_test(scenarios_carry_a_table_that_is_right_or_absent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
