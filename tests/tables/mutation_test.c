/* For each format, every mutant of right assembly that changes a value has a finding, and no other
 * function has. A mutant has one directive dropped, moved by an instruction, or altered. */
#include "base/alloc.h"
#include "support/command.h"

#define MAX_LINES 48
#define STEP 16

enum oracle {
    BY_MARKS,    /* every mutant is wrong, unless the sample says that it may be late */
    BY_POSITION, /* the same, but only the order of directives counts, so none is moved */
    BY_ENCODING, /* those are wrong whose encoding is not the sample's */
};

struct sample {
    const char *file;
    const char *assembler;
    const char *walker;
    enum oracle oracle;
    const char *driver_start;
    const char *driver_end;
};

#define X64_DRIVER "push %rax; .cfi_def_cfa_offset 16", "pop %rax; .cfi_def_cfa_offset 8; ret"
#define ARM64_DRIVER                                                                               \
    "stp x29, x30, [sp, -16]!\n.cfi_def_cfa_offset 16\n.cfi_offset x30, -8\n.cfi_offset x29, -16", \
        "ldp x29, x30, [sp], 16\n.cfi_def_cfa_offset 0\n.cfi_restore x30\n.cfi_restore x29\nret"

static const struct sample samples[] = {
    {"pdata_x64", "clang --target=x86_64-pc-windows-msvc", "pdata", BY_MARKS,
     "sub $40, %rsp; .seh_stackalloc 40; .seh_endprologue", "nop; add $40, %rsp; ret"},
    {"pdata_arm64", "clang --target=aarch64-pc-windows-msvc", "pdata", BY_POSITION,
     "str x30, [sp, -16]!; .seh_save_reg_x x30, 16; .seh_endprologue",
     ".seh_startepilogue; ldr x30, [sp], 16; .seh_save_reg_x x30, 16; .seh_endepilogue; ret"},
    {"compact_x64", "clang --target=x86_64-apple-macos11", "compact-unwind", BY_ENCODING,
     "push %rax; .cfi_def_cfa_offset 16", "pop %rax; ret"},
    {"compact_arm64", "clang --target=arm64-apple-macos11", "compact-unwind", BY_ENCODING,
     ARM64_DRIVER},
    {"sframe_x64", "gcc -Wa,--gsframe", "sframe", BY_MARKS, X64_DRIVER},
    {"sframe_arm64", "aarch64-linux-gnu-gcc -Wa,--gsframe", "sframe", BY_MARKS, ARM64_DRIVER},
};

struct mutant {
    const char *change;
    bool is_wrong;
};

struct mutator {
    const struct sample *sample;
    const char *lines[MAX_LINES];
    size_t count;
    FILE *source;
    WK_ARRAY(struct mutant) mutants;
};

static void write_function(const struct mutator *mutator, const char *name, const char *body)
{
    const bool is_seh = strcmp(mutator->sample->walker, "pdata") == 0;
    fprintf(mutator->source, ".p2align 2\n.globl %s\n%s:\n%s\n%s\n%s\n", name, name,
            is_seh ? text_of(".seh_proc %s", name) : ".cfi_startproc", body,
            is_seh ? ".seh_endproc" : ".cfi_endproc");
}

/* Takes line `from` out, and puts `line` before what was line `to`. */
static void add_mutant(struct mutator *mutator, size_t from, size_t to, const char *line,
                       const char *change, bool is_wrong)
{
    const char *body = "";
    for (size_t i = 0; i < mutator->count; i++)
        body = text_of("%s%s\n%s\n", body, i == to ? line : "", i == from ? "" : mutator->lines[i]);
    write_function(mutator, text_of("mutant%03zu", mutator->mutants.count), body);
    WK_APPEND(&mutator->mutants,
              (struct mutant){text_of("line %zu %s", from + 1, change), is_wrong});
}

static void alter(struct mutator *mutator, size_t index)
{
    static const char *const registers[][2] = {
        {"%rsi", "%rbx"}, {"%r12", "%r13"}, {"%rdi", "%r14"}, {"%xmm6", "%xmm7"},
        {"x19", "x22"},   {"x21", "x24"},   {"d8", "d10"}};
    const char *line = mutator->lines[index];
    for (size_t i = 0; i < WK_COUNT(registers); i++) {
        const char *at = strstr(line, registers[i][0]);
        if (at)
            add_mutant(mutator, index, index,
                       text_of("%.*s%s%s", (int)(at - line), line, registers[i][1],
                               at + strlen(registers[i][0])),
                       "with another register", true);
    }
    for (const char *at = line; (at = strchr(at + 1, ' '));) {
        char *end;
        const long number = strtol(at, &end, 10);
        for (long step = -STEP; end != at && step <= STEP; step += 2 * STEP)
            add_mutant(mutator, index, index,
                       text_of("%.*s %ld", (int)(at - line), line, number + step),
                       text_of("with %ld", number + step), true);
    }
}

static void mutate(struct mutator *mutator, size_t index)
{
    const char *line = mutator->lines[index];
    add_mutant(mutator, index, index, "", "dropped", true);
    alter(mutator, index);
    if (mutator->sample->oracle == BY_POSITION)
        return;
    size_t before = index;
    size_t after = index;
    while (mutator->lines[before][0] == '.')
        before--;
    while (mutator->lines[after][0] == '.')
        after++;
    add_mutant(mutator, index, before, line, "early", true);
    if (after + 1 < mutator->count)
        add_mutant(mutator, index, after + 1, line, "late", !strstr(line, "late"));
}

static const char *assemble_mutants(struct mutator *mutator)
{
    const struct sample *sample = mutator->sample;
    const char *path = scratch_path(text_of("%s.s", sample->file));
    char *rest = must_run("cat tests/tables/samples/%s.s", sample->file);
    for (const char *line; (line = strtok_r(rest, "\n", &rest));)
        mutator->lines[mutator->count++] = line;
    mutator->source = fopen(path, "w");
    assert_non_null(mutator->source);
    add_mutant(mutator, 0, 0, mutator->lines[0], "unchanged", false);
    for (size_t i = 0; i < mutator->count; i++)
        if (mutator->lines[i][0] == '.' && strchr(mutator->lines[i], ' '))
            mutate(mutator, i);
    const char *driver = sample->driver_start;
    /* What one mutant has left on the stack must not make the next one's early rule right. */
    const char *call = strstr(sample->file, "x64")
                           ? "mov $-64, %rax\n1: movq $0, (%rsp, %rax, 8)\ninc %rax\njnz 1b\ncall"
                           : "mov x0, -512\n1: str xzr, [sp, x0]\nadds x0, x0, 8\nb.ne 1b\nbl";
    for (size_t i = 0; i < mutator->mutants.count; i++)
        driver = text_of("%s\n%s mutant%03zu", driver, call, i);
    write_function(mutator, "driver", text_of("%s\n%s", driver, sample->driver_end));
    assert_int_equal(fclose(mutator->source), 0);
    must_run("%s -c %s -o %s.o", sample->assembler, path, path);
    return text_of("%s.o", path);
}

static void judge_by_encoding(struct mutator *mutator, const char *object)
{
    const char *listing = must_run("llvm-objdump --unwind-info %s", object);
    unsigned long right = 0;
    for (size_t i = 0; i < mutator->mutants.count; i++) {
        const char *entry = strstr(listing, text_of("mutant%03zu\n", i));
        entry = entry ? entry : i ? NULL : listing; /* the first has the section's label too */
        const unsigned long encoding =
            entry ? strtoul(strstr(entry, "encoding:") + strlen("encoding:"), NULL, 16) : 0;
        right = i ? right : encoding;
        mutator->mutants.items[i].is_wrong = encoding != right;
    }
}

static size_t misjudged(const struct mutator *mutator, const char *command)
{
    const char *blamed = query(text_of("%s --walker %s", command, mutator->sample->walker),
                               ".runs[] | if .status == \"complete\" then . else error(.reason) end"
                               " | [.findings[].function] | unique | join(\" \")");
    size_t count =
        strstr(blamed, "leaf") || strstr(blamed, "driver") || strstr(blamed, "walkcheck");
    for (size_t i = 0; i < mutator->mutants.count; i++) {
        const struct mutant *mutant = &mutator->mutants.items[i];
        if (mutant->is_wrong != (strstr(blamed, text_of("mutant%03zu", i)) != NULL) && ++count)
            print_error("%s: mutant%03zu: %s\n", mutant->is_wrong ? "missed" : "false alarm", i,
                        mutant->change);
    }
    return count;
}

static void exactly_the_wrong_mutants_are_caught(void **state)
{
    struct mutator mutator = {.sample = *state};
    need_program(strtok(text_of("%s", mutator.sample->assembler), " "));
    need_program("llvm-objdump");
    const char *object = assemble_mutants(&mutator);
    if (mutator.sample->oracle == BY_ENCODING)
        judge_by_encoding(&mutator, object);
    size_t wrong = 0;
    WK_EACH (mutant, &mutator.mutants)
        wrong += mutant->is_wrong;
    print_message("%zu mutants, of which %zu change a value\n", mutator.mutants.count - 1, wrong);
    assert_true(wrong >= 8);
    const size_t count = misjudged(&mutator, text_of("run %s --call driver", object)) +
                         misjudged(&mutator, text_of("audit %s", object));
    free(mutator.mutants.items);
    assert_int_equal(count, 0);
}

int main(void)
{
    struct CMUnitTest tests[WK_COUNT(samples)];
    for (size_t i = 0; i < WK_COUNT(samples); i++)
        tests[i] = (struct CMUnitTest){samples[i].file, exactly_the_wrong_mutants_are_caught,
                                       .initial_state = (void *)&samples[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
