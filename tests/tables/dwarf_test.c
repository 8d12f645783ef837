/* The DWARF reader against two others, at every address of real libraries. */
#include "image/image.h"
#include "support/walkers.h"
#include "tables/tables.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

enum {
    COLUMNS = 320, /* above any that these files name */
};

struct listing {
    const char *path;
    struct wk_snapshot snapshot;
    struct wk_tables *tables;
    Dwarf_CFI *libdw; /* NULL where it cannot be used */
    uint32_t alignment;
    const char *names; /* as readelf gives them: "r6 (rbp)", one on each line */
    int32_t header[COLUMNS];
    size_t header_count;
    uint64_t rows;
};

static struct wk_module module;

static const struct wk_module *only_module(struct wk_snapshot *snapshot, uint64_t address)
{
    return &module;
}

static int32_t column_named(const struct listing *listing, const char *name)
{
    char key[32];
    snprintf(key, sizeof key, " (%s)", name);
    const char *found = strstr(listing->names, key);
    if (!found)
        return atoi(name + 1);
    while (*--found != 'r')
        continue;
    return atoi(found + 1);
}

/* readelf writes "u" both for a register with no rule and for an undefined one. */
static bool agrees(const struct listing *listing, struct wk_location location, char *cell)
{
    const bool is_cfa = location.column == WK_CFA_COLUMN;
    if (strcmp(cell, "u") == 0 || strcmp(cell, "s") == 0)
        return location.kind == WK_LOCATION_UNCHANGED ||
               (location.kind == WK_LOCATION_UNDEFINED && *cell == 'u');
    if (strcmp(cell, "exp") == 0)
        return location.kind == WK_LOCATION_AT_REGISTER ||
               location.kind == (is_cfa ? WK_LOCATION_IS_EXPRESSION : WK_LOCATION_AT_EXPRESSION);
    if (strcmp(cell, "vexp") == 0)
        return location.kind == WK_LOCATION_IS_EXPRESSION ||
               location.kind == WK_LOCATION_AT_REGISTER;
    char *sign = cell + strcspn(cell, "+-");
    if (location.offset != strtoll(sign, NULL, 10))
        return false;
    if (is_cfa) {
        *sign = '\0';
        return location.kind == WK_LOCATION_REGISTER && location.reg == column_named(listing, cell);
    }
    if (*cell == 'r' && atoi(cell + 1) == location.column)
        return location.kind == WK_LOCATION_UNCHANGED;
    if (*cell == 'r')
        return location.kind == WK_LOCATION_REGISTER && location.reg == atoi(cell + 1);
    if (strcmp(cell, "v+0") == 0 && location.column == listing->snapshot.target->sp)
        return location.kind == WK_LOCATION_UNCHANGED;
    return location.kind == (*cell == 'c' ? WK_LOCATION_AT_CFA : WK_LOCATION_IS_CFA);
}

static char *next_cell(char **rest)
{
    char *cell;
    while ((cell = strsep(rest, " ")) && (!*cell || *cell == '('))
        continue;
    return cell;
}

static bool agrees_with_readelf(const struct listing *listing, const struct wk_rule *rule,
                                const char *cells)
{
    char line[4096];
    char *rest = line;
    snprintf(line, sizeof line, "%s", cells);
    bool same = agrees(listing, rule->cfa, next_cell(&rest));
    bool has_return_address = false;
    uint32_t listed = 0;
    for (size_t i = 0; same && i < listing->header_count; i++) {
        const int32_t column = listing->header[i];
        has_return_address |= column < 0;
        listed += wk_rule_location(rule, column) != NULL;
        same = agrees(listing, column < 0 ? rule->return_address : wk_rule_column(rule, column),
                      next_cell(&rest));
    }
    return same && listed == rule->count &&
           (has_return_address || rule->return_address.kind == WK_LOCATION_UNCHANGED);
}

/* libdw gives registers with no rule defaults of its own, so only the CFA and slots compare. */
static bool agrees_with_libdw(const struct listing *listing, const struct wk_rule *rule,
                              uint64_t address)
{
    Dwarf_Frame *row;
    Dwarf_Op room[3];
    Dwarf_Op *ops;
    size_t count;
    bool is_signal_frame;
    assert_int_equal(dwarf_cfi_addrframe(listing->libdw, address, &row), 0);
    assert_int_equal(dwarf_frame_cfa(row, &ops, &count), 0);
    bool same =
        dwarf_frame_info(row, NULL, NULL, &is_signal_frame) == rule->return_address.column &&
        is_signal_frame == rule->signal_frame;
    if (rule->cfa.kind == WK_LOCATION_REGISTER)
        same &= count == 1 && ops->number == (Dwarf_Word)rule->cfa.reg &&
                ops->number2 == (Dwarf_Word)rule->cfa.offset;
    else if (rule->cfa.kind == WK_LOCATION_AT_REGISTER)
        same &= count == 2 && ops->atom == DW_OP_breg0 + rule->cfa.reg &&
                ops->number == (Dwarf_Word)rule->cfa.offset;
    for (size_t i = 0; i < listing->header_count; i++) {
        const struct wk_location ours = listing->header[i] < 0
                                            ? rule->return_address
                                            : wk_rule_column(rule, listing->header[i]);
        assert_int_equal(dwarf_frame_register(row, ours.column, room, &ops, &count), 0);
        const bool counts_from_cfa = count && ops->atom == DW_OP_call_frame_cfa;
        const bool is_slot =
            counts_from_cfa && (count == 1 || (count == 2 && ops[1].atom == DW_OP_plus_uconst));
        same &= is_slot == (ours.kind == WK_LOCATION_AT_CFA);
        if (is_slot || ours.kind == WK_LOCATION_AT_REGISTER)
            same &= (Dwarf_Word)ours.offset == (count == 2 ? ops[1].number : 0);
    }
    free(row);
    return same;
}

static void check_row(struct listing *listing, uint64_t start, uint64_t end, const char *cells)
{
    const struct wk_rule *checked = NULL;
    for (uint64_t address = start; address < end; address += listing->alignment) {
        const struct wk_rule *rule = wk_rule_at(listing->tables, &listing->snapshot, address);
        if (rule && rule == checked)
            continue;
        if (!rule || !agrees_with_readelf(listing, rule, cells))
            fail_msg("%s: at %#" PRIx64 " readelf has %s", listing->path, address, cells);
        if (listing->libdw && !agrees_with_libdw(listing, rule, address))
            fail_msg("%s: at %#" PRIx64 " libdw differs", listing->path, address);
        checked = rule;
        listing->rows++;
    }
}

static void take_header(struct listing *listing, const char *line)
{
    char *copy = wk_strdup(strstr(line, "CFA") + strlen("CFA"));
    char *rest = copy;
    listing->header_count = 0;
    for (const char *name; (name = next_cell(&rest));)
        listing->header[listing->header_count++] =
            strcmp(name, "ra") == 0 ? -1 : column_named(listing, name);
    free(copy);
}

/* An entry is a line that names it, a header, and rows. An FDE with no instructions has neither of
 * the last two, and then its CIE's hold. */
static void check_entries(struct listing *listing, char *text)
{
    WK_ARRAY(char *) lines = {0};
    WK_ARRAY(size_t) cies = {0};
    for (char *line; (line = strsep(&text, "\n"));)
        WK_APPEND(&lines, line);
    WK_APPEND(&lines, (char *)"");
    for (size_t i = 0; i < lines.count; i++) {
        if (strstr(lines.items[i], " CIE"))
            WK_APPEND(&cies, i);
        char *fields = strstr(lines.items[i], "FDE cie=");
        if (!fields)
            continue;
        const uint64_t cie = strtoull(fields + strlen("FDE cie="), &fields, 16);
        uint64_t start = strtoull(fields + strlen(" pc="), &fields, 16);
        const uint64_t end = strtoull(fields + strlen(".."), NULL, 16);
        char **row = &lines.items[i + 1];
        WK_EACH (line, &cies)
            if (!**row && strtoull(lines.items[*line], NULL, 16) == cie)
                row = &lines.items[*line + 1];
        take_header(listing, *row++);
        for (; **row; row++) {
            const uint64_t next = *row[1] ? WK_MIN(strtoull(row[1], NULL, 16), end) : end;
            check_row(listing, start, next, strchr(*row, ' '));
            start = next;
        }
    }
    free(lines.items);
    free(cies.items);
}

static bool no_function(struct wk_snapshot *snapshot, uint64_t address, struct wk_function *found)
{
    return false;
}

static void check_file(const char *path, uint64_t least_rows)
{
    static const struct wk_host host = {.module_at = only_module, .function_at = no_function};
    struct wk_error error;
    struct wk_image *image = wk_image_from_file(path, &error);
    assert_non_null(image);
    module = wk_image_module(image, 0);
    const struct wk_arch *arch = wk_image_arch(image);
    elf_version(EV_CURRENT);
    const int file = open(path, O_RDONLY);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    /* libdw 0.188 does not know that a MIPS table starts with an offset of 0. */
    const bool has_libdw = arch->target.elf_machine != EM_MIPS && !module.debug_frame.bytes;
    struct listing listing = {
        .path = path,
        .snapshot = {.host = &host, .target = &arch->target},
        .tables = wk_tables_create(&wk_dwarf_format),
        .libdw = has_libdw ? dwarf_getcfi_elf(elf) : NULL,
        .alignment = arch->instruction_alignment,
        .names = must_run(
            "readelf -wN --debug-dump=frames %s | LC_ALL=C grep -o 'r[0-9]* ([a-z0-9]*)' | "
            "awk '!seen[$0]++'",
            path)};
    check_entries(&listing, must_run("readelf -wN --debug-dump=frames-interp %s", path));
    assert_true(listing.rows >= least_rows);
    if (listing.libdw)
        dwarf_cfi_end(listing.libdw);
    elf_end(elf);
    close(file);
    wk_tables_destroy(listing.tables);
    wk_image_destroy(image);
}

static void check_library(const char *arch, const char *name)
{
    const char *gcc = cross_compiler_for(arch)->gcc;
    need_program(text_of("%.*s", (int)strcspn(gcc, " "), gcc));
    check_file(must_run("%s -print-file-name=%s | tr -d '\\n'", gcc, name), 3000);
}

/* ARM's libraries have only exidx. The MIPS toolchain of tools/setup has no libstdc++. */
static void libraries_read_as_readelf_and_libdw_read_them(void **state)
{
    static const char *const targets[] = {"ia32", "x64", "arm64", "riscv64", "ppc32", "s390x"};
    for (size_t i = 0; i < WK_COUNT(targets); i++) {
        check_library(targets[i], "libc.so.6");
        check_library(targets[i], "libstdc++.so.6");
    }
    check_library("mips32", "libc.so.6");
}

static void so_does_debug_frame_on_every_target(void **state)
{
    for (const struct cross_compiler *compiler = cross_compilers; compiler->arch; compiler++)
        check_file(compile_with(compiler->gcc, "-O2 -g -fno-asynchronous-unwind-tables "
                                               "-fno-unwind-tables -static -nostdlib -e shapes "
                                               "tests/walkers/shapes.c"),
                   10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(libraries_read_as_readelf_and_libdw_read_them),
        cmocka_unit_test(so_does_debug_frame_on_every_target),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
