/* A correct assembly function, and copies of it in which one directive comes an instruction late.
 */
#include "support/walkers.h"

enum {
    MAX_LINES = 32,
};

/* In `lines`, "!" marks a directive that changes the CFA, and "=" one that can come later without
 * changing any value. `@` stands for the function that is called. */
struct sample {
    const char *arch;
    const char *preamble;
    const char *sp;
    const char *leaf;
    const char *start; /* calls main and exits */
    const char *lines[MAX_LINES];
};

#define ARM_LINES                                                                                  \
    "push {r4, lr}", "!.cfi_def_cfa_offset 8", "=.cfi_offset r4, -8", ".cfi_offset lr, -4",        \
        "sub sp, #16", "!.cfi_def_cfa_offset 24", "mov r4, #77", "bl @", "add sp, #16",            \
        "!.cfi_def_cfa_offset 8", "pop {r4, lr}", "!.cfi_def_cfa_offset 0", ".cfi_restore r4",     \
        ".cfi_restore lr", "bx lr"
#define RISCV_LINES(store, load)                                                                   \
    "addi sp, sp, -32", "!.cfi_def_cfa_offset 32", store " s1, 16(sp)", "=.cfi_offset s1, -16",    \
        store " ra, 24(sp)", ".cfi_offset ra, -8", "li s1, 77", "jal @", load " s1, 16(sp)",       \
        ".cfi_restore s1", load " ra, 24(sp)", ".cfi_restore ra", "addi sp, sp, 32",               \
        "!.cfi_def_cfa_offset 0", "ret"
#define ARM_START ".cfi_undefined lr; bl main; mov r7, #1; mov r0, #0; svc 0"
#define RISCV_START ".cfi_undefined ra; jal main; li a7, 93; li a0, 0; ecall"

static const struct sample samples[] = {
    {"ia32",
     "",
     "esp",
     "ret",
     ".cfi_undefined eip; call main; mov $1, %eax; xor %ebx, %ebx; int $0x80",
     {"push %ebx", "!.cfi_def_cfa_offset 8", "=.cfi_offset ebx, -8", "sub $24, %esp",
      "!.cfi_def_cfa_offset 32", "mov $77, %ebx", "call @", "add $24, %esp",
      "!.cfi_def_cfa_offset 8", "pop %ebx", "!.cfi_def_cfa_offset 4", ".cfi_restore ebx", "ret"}},
    {"x64",
     "",
     "rsp",
     "ret",
     ".cfi_undefined rip; call main; mov $60, %eax; xor %edi, %edi; syscall",
     {"push %rbx", "!.cfi_def_cfa_offset 16", "=.cfi_offset rbx, -16", "sub $16, %rsp",
      "!.cfi_def_cfa_offset 32", "mov $77, %ebx", "call @", "add $16, %rsp",
      "!.cfi_def_cfa_offset 16", "pop %rbx", "!.cfi_def_cfa_offset 8", ".cfi_restore rbx", "ret"}},
    {"arm", ".syntax unified; .arm", "sp", "bx lr", ARM_START, {ARM_LINES}},
    {"thumb", ".syntax unified; .thumb", "sp", "bx lr", ARM_START, {ARM_LINES}},
    {"arm64",
     "",
     "sp",
     "ret",
     ".cfi_undefined x30; bl main; mov x8, 93; mov x0, 0; svc 0",
     {"stp x19, x30, [sp, -16]!", "!.cfi_def_cfa_offset 16", "=.cfi_offset x19, -16",
      ".cfi_offset x30, -8", "sub sp, sp, 32", "!.cfi_def_cfa_offset 48", "mov x19, 77", "bl @",
      "add sp, sp, 32", "!.cfi_def_cfa_offset 16", "ldp x19, x30, [sp], 16",
      "!.cfi_def_cfa_offset 0", ".cfi_restore x19", ".cfi_restore x30", "ret"}},
    {"riscv32", ".option norelax", "sp", "ret", RISCV_START, {RISCV_LINES("sw", "lw")}},
    {"riscv64", ".option norelax", "sp", "ret", RISCV_START, {RISCV_LINES("sd", "ld")}},
    {"ppc32",
     "",
     "r1",
     "blr",
     ".cfi_undefined 65; stwu 1, -16(1); bl main; li 0, 1; li 3, 0; sc",
     {"stwu 1, -32(1)", "!.cfi_def_cfa_offset 32", "stw 31, 28(1)", "=.cfi_offset 31, -4", "mflr 0",
      "stw 0, 36(1)", ".cfi_offset 65, 4", "li 31, 77", "bl @", "lwz 31, 28(1)", ".cfi_restore 31",
      "lwz 0, 36(1)", "mtlr 0", ".cfi_restore 65", "addi 1, 1, 32", "!.cfi_def_cfa_offset 0",
      "blr"}},
    {"mips32",
     ".set noreorder",
     "sp",
     "jr $31; nop",
     ".cfi_undefined 31; bal main; nop; li $2, 4001; li $4, 0; syscall",
     {"addiu $29, $29, -32", "!.cfi_def_cfa_offset 32", "sw $16, 24($29)", "=.cfi_offset 16, -8",
      "sw $31, 28($29)", ".cfi_offset 31, -4", "li $16, 77", "bal @; nop", "lw $16, 24($29)",
      ".cfi_restore 16", "lw $31, 28($29)", ".cfi_restore 31", "addiu $29, $29, 32",
      "!.cfi_def_cfa_offset 0", "nop", "jr $31; nop"}},
    {"s390x",
     "",
     "r15",
     "br %r14",
     ".cfi_undefined 14; aghi %r15, -160; brasl %r14, main; lghi %r2, 0; svc 1",
     {"stg %r13, 104(%r15)", "=.cfi_offset 13, -56", "stg %r14, 112(%r15)", ".cfi_offset 14, -48",
      "aghi %r15, -160", "!.cfi_def_cfa_offset 320", "lghi %r13, 77", "brasl %r14, @",
      "aghi %r15, 160", "!.cfi_def_cfa_offset 160", "lmg %r13, %r14, 104(%r15)", "br %r14"}},
};

struct listing {
    char *text;
    int line_count;
    char *findings; /* "function line declared -> right", for each that is expected */
};

static void add_line(struct listing *listing, const char *line)
{
    listing->text = text_of("%s%s\n", listing->text, line);
    listing->line_count++;
}

static void begin(struct listing *listing, const char *name)
{
    add_line(listing, text_of(".balign 4; .globl %s; .type %s, %%function; %s: .cfi_startproc",
                              name, name, name));
}

static void end(struct listing *listing, const char *name)
{
    add_line(listing, text_of(".cfi_endproc; .size %s, . - %s", name, name));
}

/* The offset that holds before line `index`. */
static int offset_before(const struct sample *sample, int index)
{
    /* At the entry it is what the last directive brings it back to. */
    int before = -1;
    int last = -1;
    for (int i = 0; sample->lines[i]; i++) {
        last = sample->lines[i][0] == '!' ? i : last;
        before = i < index ? last : before;
    }
    return (int)strtol(strrchr(sample->lines[before < 0 ? last : before], ' '), NULL, 10);
}

/* `moved` is the index of the directive to put after the next instruction, or -1. */
static void add_function(struct listing *listing, const struct sample *sample, const char *name,
                         int moved, const char *callee)
{
    begin(listing, name);
    const char *late = NULL;
    for (int i = 0; sample->lines[i]; i++) {
        const char *line = sample->lines[i] + strspn(sample->lines[i], "!=");
        const char *at = strchr(line, '@');
        if (i == moved) {
            late = line;
        } else if (late && line[0] != '.') {
            add_line(listing, text_of(".set at_%s, . - %s; %s", name, name, line));
            if (sample->lines[moved][0] == '!')
                listing->findings =
                    text_of("%s%s %d CFA = %s+%d -> CFA = %s+%d\n", listing->findings, name,
                            listing->line_count, sample->sp, offset_before(sample, moved),
                            sample->sp, offset_before(sample, moved + 1));
            add_line(listing, late);
            late = NULL;
        } else {
            add_line(listing,
                     at ? text_of("%.*s%s%s", (int)(at - line), line, callee, at + 1) : line);
        }
    }
    end(listing, name);
}

/* main, which is correct, calls a chain of one copy for each marked directive. */
static struct listing write_listing(const struct sample *sample)
{
    struct listing listing = {.text = text_of("%s", ""), .findings = text_of("%s", "")};
    add_line(&listing, sample->preamble);
    begin(&listing, "leaf");
    add_line(&listing, sample->leaf);
    end(&listing, "leaf");
    const char *callee = "leaf";
    for (int i = 0; sample->lines[i]; i++) {
        if (!strchr("!=", sample->lines[i][0]))
            continue;
        const char *name = text_of("moved%02d", i);
        add_function(&listing, sample, name, i, callee);
        callee = name;
    }
    add_function(&listing, sample, "main", -1, callee);
    begin(&listing, "_start");
    add_line(&listing, sample->start);
    end(&listing, "_start");
    return listing;
}

static void assert_findings(const char *arguments, const char *object,
                            const struct listing *listing)
{
    assert_string_equal(query(arguments,
                              ".runs[] | if .status == \"complete\" then . else error(.reason) end "
                              "| .findings | sort_by(.function)[]"
                              " | \"\\(.function) \\(.source | sub(\".*moved.s:\"; \"\"))"
                              " \\(.\"declared-rule\") -> \\(.\"right-rule\")\\n\""),
                        listing->findings);
    /* The assembler says where each late directive should have been. */
    const char *places = query(arguments, ".runs[].findings[] | select(.first == .last)"
                                          " | \"\\(.first) a at_\\(.function)\\n\"");
    const char *labels = must_run("nm -t d %s | sed -E 's/^0+([0-9])/\\1/'", object);
    assert_true(strlen(places) > 0);
    size_t lines = 0;
    for (const char *line = places; *line; line = strchr(line, '\n') + 1, lines++)
        assert_contains(text_of("\n%s", labels),
                        text_of("\n%.*s\n", (int)strcspn(line, "\n"), line));
    for (const char *line = listing->findings; *line; line = strchr(line, '\n') + 1)
        lines--;
    assert_int_equal(lines, 0);
}

static void each_late_change_of_the_cfa_is_one_finding(void **state)
{
    const struct sample *sample = *state;
    const struct cross_compiler *compiler = cross_compiler_for(sample->arch);
    const struct listing listing = write_listing(sample);
    const char *source = scratch_file("moved.s", listing.text);
    const char *object = compile_with(compiler->gcc, text_of("-g -c %s", source));
    const char *program =
        compile_with(compiler->gcc, text_of("-nostdlib -static -e _start %s", object));
    assert_findings(text_of("run %s", program), object, &listing);
    assert_findings(text_of("run %s --call main", object), object, &listing);
}

int main(void)
{
    struct CMUnitTest tests[sizeof samples / sizeof samples[0]];
    for (size_t i = 0; i < sizeof samples / sizeof samples[0]; i++)
        tests[i] = (struct CMUnitTest){.name = samples[i].arch,
                                       .test_func = each_late_change_of_the_cfa_is_one_finding,
                                       .initial_state = (void *)&samples[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
