#include "support/table_mutants.h"

#include "support/frame_model.h"
#include "support/walkers.h"

#define MAX_LINES 80

static const struct sample {
    const char *target;
    const char *file;
    struct frame_convention convention;
    int step; /* by which offsets are altered */
    /* A register is altered to the word after its first mention here. */
    const char *successors;
} samples[] = {
    {"x64", "x64", {"rsp", NULL, 8, 128, "rbx rbp r12"}, 8, "rsp rbp rbx r12 rbp r8 r9"},
    {"ia32", "ia32", {"esp", NULL, 4, 0, "ebx ebp esi"}, 4, "esp ebp ebx esi ebp ecx edx"},
    {"arm", "arm", {"sp", "lr", 0, 0, "r4 r5 r11 d8 d9"}, 4, "sp r11 r4 r5 lr r4 r2 r3 d8 d9 d8"},
    {"thumb", "thumb", {"sp", "lr", 0, 0, "r4 r5 r7 80 81"}, 4, "sp r7 r4 r5 lr r4 r2 r3 80 81 80"},
    {"arm64",
     "arm64",
     {"sp", "x30", 0, 0, "x19 x20 x29 d8 d9"},
     8,
     "sp x29 x19 x20 x30 x29 x9 x10 d8 d9 d8"},
    {"riscv32",
     "riscv",
     {"sp", "ra", 0, 0, "s0 s1 s2 fs0 fs1"},
     8,
     "sp s0 s1 s2 ra s0 t1 t2 fs0 fs1"},
    {"riscv64",
     "riscv",
     {"sp", "ra", 0, 0, "s0 s1 s2 fs0 fs1"},
     8,
     "sp s0 s1 s2 ra s0 t1 t2 fs0 fs1"},
    {"ppc32",
     "ppc32",
     {"r1", "lr", 0, 0, "r30 r31 f30 f31 cr2"},
     4,
     "r1 r31 r30 lr r30 cr2 r30 r0 r12 r11 f31 f30"},
    {"mips32", "mips32", {"29", "31", 0, 0, "16 17 30 52 53"}, 4, "29 30 16 17 31 30 8 9 52 53 52"},
    {"s390x", "s390x", {"15", "14", 160, 0, "6 11 12 24 25"}, 8, "15 11 12 6 14 11 16 17 24 25"},
};

struct mutator {
    const struct sample *sample;
    const char *lines[MAX_LINES];
    size_t count;
    FILE *source;
    struct table_mutants mutants;
};

static void write_function(FILE *source, const char *name, const char *const *lines)
{
    fprintf(source, ".balign 4; .globl %s; .type %s, %%function\n%s: .cfi_startproc\n", name, name,
            name);
    for (; *lines; lines++)
        fprintf(source, "%s\n", *lines);
    fprintf(source, ".cfi_endproc; .size %s, . - %s\n", name, name);
}

/* Takes line `from` out, and puts `line`, unless it is NULL, before what was line `to`. */
static void add_mutant(struct mutator *mutator, size_t from, size_t to, const char *line,
                       const char *change)
{
    const char *lines[MAX_LINES + 1] = {0};
    size_t count = 0;
    for (size_t i = 0; i <= mutator->count; i++) {
        if (i == to && line)
            lines[count++] = line;
        if (i != from && i < mutator->count)
            lines[count++] = mutator->lines[i];
    }
    const struct frame_convention *convention = &mutator->sample->convention;
    const struct table_mutant mutant = {
        .function = text_of("mutant%03zu", mutator->mutants.list.count),
        .change =
            text_of("`%s`, line %zu of the function, %s", mutator->lines[from], from + 1, change),
        .is_wrong = !directives_are_right(convention, lines, false),
        .is_wrong_under_signals = !directives_are_right(convention, lines, true),
    };
    WK_APPEND(&mutator->mutants.list, mutant);
    write_function(mutator->source, mutant.function, lines);
}

static void move(struct mutator *mutator, size_t index)
{
    size_t before = index;
    while (is_directive(mutator->lines[before]))
        before--;
    add_mutant(mutator, index, before, mutator->lines[index], "an instruction early");
    size_t after = index;
    while (is_directive(mutator->lines[after]))
        after++;
    add_mutant(mutator, index, after + 1, mutator->lines[index], "an instruction late");
}

static void alter_operand(struct mutator *mutator, size_t index, const char *operand,
                          const char *replacement)
{
    const char *line = mutator->lines[index];
    const char *altered = text_of("%.*s%s%s", (int)(operand - line), line, replacement,
                                  operand + strcspn(operand, ","));
    add_mutant(mutator, index, index, altered, text_of("as `%s`", altered));
}

static void alter(struct mutator *mutator, size_t index)
{
    const struct sample *sample = mutator->sample;
    const char *line = mutator->lines[index];
    const bool ends_with_offset = strstr(line, "offset ") || strstr(line, "def_cfa ");
    for (const char *operand = line; (operand = strchr(operand, ' '));) {
        const int length = (int)strcspn(++operand, ",");
        if (ends_with_offset && !operand[length]) {
            const long offset = strtol(operand, NULL, 10);
            alter_operand(mutator, index, operand, text_of("%ld", offset - sample->step));
            alter_operand(mutator, index, operand, text_of("%ld", offset + sample->step));
        } else {
            const char *next =
                strstr(text_of(" %s", sample->successors), text_of(" %.*s ", length, operand));
            assert_non_null(next);
            next += length + 2;
            alter_operand(mutator, index, operand, text_of("%.*s", (int)strcspn(next, " "), next));
        }
    }
}

/* Copies what comes before the function, and keeps the function's lines. */
static void read_sample(struct mutator *mutator)
{
    char *text = must_run("cat tests/advice/samples/%s.s", mutator->sample->file);
    char *function = strstr(text, "\nsample:\n");
    assert_non_null(function);
    fprintf(mutator->source, "%.*s\n", (int)(function - text), text);
    char *rest = NULL;
    strtok_r(function, "\n", &rest);
    for (const char *line; (line = strtok_r(NULL, "\n", &rest));) {
        assert_true(mutator->count < MAX_LINES);
        mutator->lines[mutator->count++] = line + strspn(line, " ");
    }
}

static void write_driver(struct mutator *mutator)
{
    const size_t count = mutator->mutants.list.count;
    const char **lines = wk_zalloc(count + 3, sizeof *lines);
    lines[0] = "prologue";
    for (size_t i = 0; i < count; i++) {
        const char *name = mutator->mutants.list.items[i].function;
        lines[i + 1] = text_of("invoke %s, 0; invoke %s, 1", name, name);
    }
    lines[count + 1] = "quit";
    write_function(mutator->source, MUTANT_DRIVER, lines);
    free(lines);
}

struct table_mutants make_table_mutants(const char *target)
{
    const char *compiler = cross_compiler_for(target)->gcc;
    const char *path = scratch_path(text_of("mutants-%s.S", target));
    struct mutator mutator = {.sample = samples};
    while (strcmp(mutator.sample->target, target) != 0)
        assert_true(++mutator.sample < samples + WK_COUNT(samples));
    mutator.source = fopen(path, "w");
    assert_non_null(mutator.source);
    read_sample(&mutator);
    add_mutant(&mutator, 0, 0, mutator.lines[0], "unchanged");
    for (size_t i = 0; i < mutator.count; i++) {
        if (!is_directive(mutator.lines[i]))
            continue;
        /* The assembler refuses to restore a state that was never remembered. */
        if (strcmp(mutator.lines[i], ".cfi_remember_state") != 0)
            add_mutant(&mutator, i, i, NULL, "dropped");
        move(&mutator, i);
        alter(&mutator, i);
    }
    write_driver(&mutator);
    assert_int_equal(fclose(mutator.source), 0);
    mutator.mutants.object = compile_with(compiler, text_of("-c %s", path));
    return mutator.mutants;
}
