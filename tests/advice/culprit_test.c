/* Who is blamed for a fault, and which rule is proposed, on every target. */
#include "support/linux.h"
#include "support/walkers.h"

/* In the instructions, R is the register at issue and SLOT an offset from sp. */
struct dialect {
    const char *target;
    const char *start;
    const char *grow; /* by 32 bytes */
    const char *shrink;
    const char *store;
    const char *change;
    const char *load;
    const char *leave;
    int cfa; /* above sp, at a function's entry */
    const char *saved;
    const char *saved_name;
    const char *fp;
    const char *call_grow; /* with the return address kept, and described, elsewhere */
    const char *leave_after_call;
};

#define X86(target, sp, cfa, saved, fp)                                                            \
    {                                                                                              \
        target, "", "sub $32,%" sp, "add $32,%" sp, "mov %R,SLOT(%" sp ")", "mov $7,%R",           \
            "mov SLOT(%" sp "),%R", "ret", cfa, saved, saved, fp, "call grow", "ret"               \
    }
#define ARM(target, fp)                                                                            \
    {                                                                                              \
        target, ".syntax unified; .fpu vfpv3; ." target, "sub sp,#32", "add sp,#32",               \
            "str R,[sp,#(SLOT)]", "mov R,#7", "ldr R,[sp,#(SLOT)]", "bx lr", 0, "r5", "r5", fp,    \
            "mov r2,lr; .cfi_register lr,r2; bl grow", "bx r2"                                     \
    }
#define RISCV(target, size)                                                                        \
    {                                                                                              \
        target, "", "addi sp,sp,-32", "addi sp,sp,32", "s" size " R,SLOT(sp)", "li R,7",           \
            "l" size " R,SLOT(sp)", "ret", 0, "s1", "s1", "s0",                                    \
            "mv a2,ra; .cfi_register ra,a2; jal grow", "mv ra,a2; ret"                             \
    }

static const struct dialect dialects[] = {
    X86("x64", "rsp", 8, "rbx", "rbp"),
    X86("ia32", "esp", 4, "esi", "ebp"),
    ARM("arm", "r11"),
    ARM("thumb", "r7"),
    RISCV("riscv64", "d"),
    RISCV("riscv32", "w"),
    {"arm64", "", "sub sp,sp,32", "add sp,sp,32", "str R,[sp,SLOT]", "mov R,7", "ldr R,[sp,SLOT]",
     "ret", 0, "x20", "x20", "x29", "mov x2,x30; .cfi_register x30,x2; bl grow", "ret x2"},
    {"ppc32", ".machine altivec", "addi 1,1,-32", "addi 1,1,32", "stw R,SLOT(1)", "li R,7",
     "lwz R,SLOT(1)", "blr", 0, "20", "r20", "31", "mflr 5; .cfi_register 65,5; bl grow",
     "mtlr 5; blr"},
    {"mips32", ".set noreorder", "addiu $29,-32", "addiu $29,32", "sw R,SLOT($29)", "li R,7",
     "lw R,SLOT($29)", "jr $31; nop", 0, "$17", "s1", "$30",
     "move $6,$31; .cfi_register 31,6; bal grow; nop", "move $31,$6; jr $31; nop"},
    {"s390x", "", "aghi %r15,-32", "aghi %r15,32", "stg %R,SLOT(%r15)", "lghi %R,7",
     "lg %R,SLOT(%r15)", "br %r14", 160, "r8", "r8", "r11",
     "lgr %r4,%r14; .cfi_register 14,4; brasl %r14,grow", "lgr %r14,%r4; br %r14"},
};

static const struct dialect *dialect_of(const char *target)
{
    const struct dialect *dialect = dialects;
    while (strcmp(dialect->target, target) != 0)
        dialect++;
    return dialect;
}

/* What jq makes of the report. The arguments may end with the guest's. */
static char *ask(const char *arguments, const char *filter)
{
    need_program("jq");
    return must_run(WALKCHECK " run --format json %s | jq -j '%s'", arguments, filter);
}

static char *function(const char *name, const char *body)
{
    return text_of(".type %s,%%function\n%s: .cfi_startproc\n%s\n.cfi_endproc\n.size %s,.-%s\n",
                   name, name, body, name, name);
}

static char *source_of(const struct dialect *dialect, const char *reg, const char *functions)
{
    return scratch_file("f.S", text_of("#define R %s\n#define SLOT 16\n%s\n.text\n.globl f\n%s\n"
                                       ".section .note.GNU-stack,\"\",%%progbits\n",
                                       reg, dialect->start, functions));
}

/* f keeps the register 16 bytes under its entry's sp, and does not say so. */
static char *undeclared_save(const struct dialect *dialect, const char *reg)
{
    return source_of(dialect, reg,
                     function("f", text_of("%s\n.cfi_adjust_cfa_offset 32\n%s\n%s\n%s\n%s\n"
                                           ".cfi_adjust_cfa_offset -32\n%s",
                                           dialect->grow, dialect->store, dialect->change,
                                           dialect->load, dialect->shrink, dialect->leave)));
}

static char *advice_on_save(const struct dialect *dialect, const char *name)
{
    return text_of("table: %s = same -> %s = [CFA-%d]\n", name, name, dialect->cfa + 16);
}

/* `outer` and whatever else is given, with no C library. */
static const char *link_outer(const char *target, const char *outer, const char *more)
{
    return cross_compile(
        target, scratch_file("outer.c", outer),
        text_of(
            "%s -fno-stack-protector -fno-asynchronous-unwind-tables -static -nostdlib -e outer %s",
            more, strcmp(target, "mips32") ? "" : "-fno-pic -mno-abicalls"));
}

/* The register is zero, and so are the frame's other slots and the argument. */
static void an_equal_value_is_not_offered(void **state)
{
    const struct dialect *dialect = dialect_of(*state);
    const char *program =
        link_outer(*state,
                   text_of("void f(long); void outer(void) { register long r __asm__(\"%s\") = 0;"
                           "__asm__ volatile(\"\" : \"+r\"(r)); f(0);"
                           "__asm__ volatile(\"\" :: \"r\"(r)); }\n",
                           dialect->saved),
                   undeclared_save(dialect, dialect->saved));
    assert_string_equal(advice_in(text_of("%s --call outer --stack-fill zero", program), "f"),
                        advice_on_save(dialect, dialect->saved_name));
}

static void other_registers_get_a_rule_and_a_picture(void **state)
{
    static const char *const saves[][5] = {
        {"arm64", "d9", "str d9,[sp,16]", "fmov d9,3.0", "ldr d9,[sp,16]"},
        {"arm", "d9", "vstr d9,[sp,#16]", "vmov.f64 d9,#3.0", "vldr d9,[sp,#16]"},
        {"thumb", "d9", "vstr d9,[sp,#16]", "vmov.f64 d9,#3.0", "vldr d9,[sp,#16]"},
        {"riscv64", "fs3", "fsd fs3,16(sp)", "fcvt.d.w fs3,sp", "fld fs3,16(sp)"},
        {"riscv32", "fs3", "fsd fs3,16(sp)", "fcvt.d.w fs3,sp", "fld fs3,16(sp)"},
        {"s390x", "f10", "std %f10,16(%r15)", "lzdr %f10", "ld %f10,16(%r15)"},
        {"mips32", "f22", "swc1 $f22,16($29)", "mtc1 $0,$f22", "lwc1 $f22,16($29)"},
        {"ppc32", "f20", "stfd 20,16(1)", "fmr 20,21", "lfd 20,16(1)"},
        {"ppc32", "v25", "li 9,16; stvx 25,1,9", "vspltisb 25,5", "lvx 25,1,9"},
        {"ppc32", "cr2", "mfcr 9; stw 9,16(1)", "crnot 9,9", "mtcrf 0x38,9"},
    };
    for (size_t i = 0; i < sizeof saves / sizeof saves[0]; i++) {
        struct dialect dialect = *dialect_of(saves[i][0]);
        dialect.store = saves[i][2];
        dialect.change = saves[i][3];
        dialect.load = saves[i][4];
        const char *run = text_of(
            "%s --call f", cross_compile(saves[i][0], undeclared_save(&dialect, "none"), "-c"));
        assert_string_equal(advice_in(run, "f"), advice_on_save(&dialect, saves[i][1]));
        const char *step = ask(run, ".runs[0].findings[0].step");
        const char *picture = must_run(WALKCHECK " explain --step %s %s", step, run);
        assert_contains(picture, text_of("the table has \"%s = same\"", saves[i][1]));
        assert_contains(picture, text_of(" %s=0x", saves[i][1]));
        assert_null(strstr(picture, "the walker needed this"));
    }
}

static void the_signing_state_gets_a_rule(void **state)
{
    static const char *const cases[][2] = {
        {"paciasp; autiasp; ret", "table: ra is not signed -> ra is signed\n"},
        {"nop; .cfi_negate_ra_state; ret", "table: ra is signed -> ra is not signed\n"},
    };
    for (size_t i = 0; i < 2; i++) {
        const char *source = source_of(dialect_of("arm64"), "none", function("f", cases[i][0]));
        assert_string_equal(
            advice_in(text_of("%s --call f", cross_compile("arm64", source, "-c")), "f"),
            cases[i][1]);
    }
}

static void an_overrun_is_the_fault_of_the_program(void **state)
{
    const char *program =
        link_outer(*state,
                   "__attribute__((noipa)) void fill(volatile long *to, int count)\n"
                   "{ while (count--) *to++ = 0x1234; }\n"
                   "__attribute__((noipa)) int f(void) { long b[2]; fill(b, 24); return b[0]; }\n"
                   "int outer(void) { volatile long room[64]; room[0] = f(); return room[0]; }\n",
                   "");
    const char *run = text_of("%s --call outer", program);
    assert_string_equal(ask(run, "[.runs[0].findings[] | \"\\(.\"at-fault\") "
                                 "\\(.\"right-rule\")\"] | unique | join(\", \")"),
                        "program null");
    const char *step = ask(run, "[.runs[0].findings[].step] | min");
    assert_contains(must_run(WALKCHECK " explain --step %s %s", step, run), "program overwrote");
}

/* libgcc writes the handler's values over its own saved ones, and has copies of those nearby. */
static void so_is_what_an_unwinder_overwrites(void **state)
{
    const char *program = cross_compile(*state, PROGRAMS "exceptions.cc", "-static");
    const char *run = text_of("%s --stdin /dev/null --only _Unwind_RaiseException "
                              "--only _Unwind_Resume 2>/dev/null",
                              program);
    assert_string_equal(ask(run, "[.runs[0].findings[] | \"\\(.\"at-fault\") "
                                 "\\(.\"right-rule\")\"] | unique | join(\", \")"),
                        "program null");
}

/* The program returns, so it has not lost the address, and `undefined` would mend nothing. */
static void a_return_address_that_is_hidden_gets_no_rule(void **state)
{
    const char *source =
        source_of(dialect_of("x64"), "none", function("f", "notq (%rsp); notq (%rsp); ret"));
    assert_string_equal(advice_in(text_of("%s --call f", cross_compile("x64", source, "-c")), "f"),
                        "table: ra = [CFA-8] -> null\n");
}

static void an_exported_function_answers_for_a_changed_register(void **state)
{
    const struct dialect *dialect = dialect_of(*state);
    const char *source = source_of(
        dialect, dialect->saved, function("f", text_of("%s\n%s", dialect->change, dialect->leave)));
    assert_string_equal(advice_in(text_of("%s --call f", cross_compile(*state, source, "-c")), "f"),
                        "program: null -> null\n");
    const char *run = text_of("%s --call f", cross_compile(*state, source, "-c"));
    assert_contains(
        must_run(WALKCHECK " explain --step %s %s", ask(run, ".runs[0].findings[0].step"), run),
        "f is exported");
}

/* g's CFA is wrong while the old value of rbx, which it hands back changed, is still in r8. */
static void a_register_that_is_not_restored_is_not_named(void **state)
{
    const char *f = "push %rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx,-16; call g\n"
                    "pop %rbx; .cfi_def_cfa_offset 8; ret";
    const char *g = "mov %rbx,%r8; not %rbx; push $1; pop %rax; ret";
    const char *source =
        source_of(dialect_of("x64"), "none", text_of("%s%s", function("f", f), function("g", g)));
    assert_string_equal(advice_in(text_of("%s --call f", cross_compile("x64", source, "-c")), "g"),
                        "table: CFA = rsp+8 -> CFA = rsp+16\n");
}

/* The loop runs one instruction at several depths of sp. */
static void a_rule_must_hold_each_time(void **state)
{
    const char *source =
        source_of(dialect_of("x64"), "none",
                  function("f", "mov $3,%ecx; 1: push %rax; .cfi_def_cfa_offset 8\n"
                                "loop 1b; .cfi_def_cfa_offset 32\n"
                                "add $24,%rsp; .cfi_def_cfa_offset 8; ret"));
    assert_string_equal(advice_in(text_of("%s --call f", cross_compile("x64", source, "-c")), "f"),
                        "table: CFA = rsp+8 -> null\n");
}

static void a_rule_that_mends_part_of_a_finding_says_so(void **state)
{
    const char *source =
        source_of(dialect_of("x64"), "none", function("f", "push $1; push $1; add $16,%rsp; ret"));
    assert_string_equal(advice_in(text_of("%s --call f", cross_compile("x64", source, "-c")), "f"),
                        "table: CFA = rsp+8 -> CFA = rsp+16; another rule at +0x4\n");
}

/* `grow` returns with sp 32 bytes lower, and describes that `early` or on time. */
static char *blamed_around_millicode(const struct dialect *dialect, bool early)
{
    const bool pushes = strcmp(dialect->call_grow, "call grow") == 0;
    const char *sp = dialect->cfa == 8 ? "rsp" : "esp";
    const char *adjust = ".cfi_adjust_cfa_offset 32";
    const char *ax = dialect->cfa == 8 ? "rax" : "eax";
    const char *copy = pushes ? text_of("mov 32(%%%s),%%%s; mov %%%s,(%%%s)", sp, ax, ax, sp) : "";
    const char *grow = text_of("%s\n%s\n%s\n%s\n%s", early ? adjust : "", dialect->grow,
                               early ? "" : adjust, copy, dialect->leave);
    const char *f = text_of("%s\n%s\n%s\n.cfi_adjust_cfa_offset -32\n%s", dialect->call_grow,
                            adjust, dialect->shrink, dialect->leave_after_call);
    const char *source =
        source_of(dialect, "none", text_of("%s%s", function("f", f), function("grow", grow)));
    return ask(text_of("%s --call f --only grow", cross_compile(dialect->target, source, "-c")),
               "[.runs[0] | .status, .findings[].function] | join(\" \")");
}

static void millicode_answers_for_its_own_table(void **state)
{
    assert_string_equal(blamed_around_millicode(dialect_of(*state), false), "complete");
    assert_string_equal(blamed_around_millicode(dialect_of(*state), true), "complete grow");
}

/* outer's CFA counts from the frame pointer, which f's table loses. */
static void a_walker_of_pcs_is_blamed_at_the_cause(void **state)
{
    const struct dialect *dialect = dialect_of(*state);
    const char *program = link_outer(
        *state, "void f(char *); int outer(int n) { char b[n + 8]; f(b); return b[0]; }\n",
        undeclared_save(dialect, dialect->fp));
    const char *blamed = ask(text_of("%s --call outer --only f --walker libdw -- 8", program),
                             "[.runs[0].findings[] | .function, .\"at-fault\", .\"right-rule\"]"
                             " | join(\" \")");
    assert_contains(blamed, "f table ");
    assert_contains(blamed, text_of(" = [CFA-%d]", dialect->cfa + 16));
    assert_null(strstr(blamed, "outer"));
}

static void each_finding_has_the_module_of_its_time(void **state)
{
    const struct dialect *dialect = dialect_of(*state);
    const char *library =
        cross_compile(*state, undeclared_save(dialect, dialect->saved), "-shared");
    const char *one = scratch_path("libone.so");
    const char *two = scratch_path("libtwo.so");
    must_run("cp %s %s && cp %s %s", library, one, library, two);
    const char *source = scratch_file(
        "loader.c", "#include <dlfcn.h>\nint main(int count, char **paths) { void (*f[3])(void);\n"
                    "for (int i = 1; i < 3; i++) { void *library = dlopen(paths[i], RTLD_NOW);\n"
                    "f[i] = dlsym(library, \"f\"); f[i](); dlclose(library); }\n"
                    "return f[1] != f[2]; }\n");
    assert_string_equal(
        ask(text_of("%s --only f -- %s %s", cross_compile(*state, source, ""), one, two),
            ".runs[0] | [.\"guest-status\", (.findings[] | select(.function == \"f\") | .module)]"
            " | join(\" \")"),
        "0 libone.so libtwo.so");
}

static void a_missing_search_table_is_noted(void **state)
{
    const char *source = scratch_file("main.c", "int main(void) { return 0; }\n");
    const char *filter = "[.runs[0].notes[]? | select(.kind == \"no-eh-frame-hdr\")] | length";
    const bool uses_exidx = strcmp(*state, "arm") == 0 || strcmp(*state, "thumb") == 0;
    const char *without = cross_compile(*state, source, "-Wl,--no-eh-frame-hdr");
    assert_string_equal(ask(text_of("%s --only main", without), filter), uses_exidx ? "0" : "1");
    assert_string_equal(ask(text_of("%s --only main", cross_compile(*state, source, "")), filter),
                        "0");
}

/* Both signals are pending, so one handler is interrupted before its first instruction. */
static void two_signals_do_not_end_the_walk(void **state)
{
    const char *source = scratch_file(
        "signals.c", "#include <signal.h>\nvolatile int seen;\n"
                     "__attribute__((noipa)) void see(void) { seen++; }\n"
                     "void on_signal(int number) { see(); seen += number; }\n"
                     "int main(void) { sigset_t all, none; sigfillset(&all); "
                     "sigprocmask(SIG_SETMASK, &all, &none);\n"
                     "for (int i = 0; i < 2; i++) { int number = i ? SIGUSR1 : SIGUSR2;\n"
                     "signal(number, on_signal); raise(number); }\n"
                     "return sigprocmask(SIG_SETMASK, &none, 0); }\n");
    const bool uses_exidx = strcmp(*state, "arm") == 0 || strcmp(*state, "thumb") == 0;
    const char *arguments =
        text_of("%s --within main --only see --walker %s", cross_compile(*state, source, "-static"),
                uses_exidx ? "exidx" : "cfi");
    assert_null(strstr(advice_in(arguments, ".*"), "ra = undefined\n"));
    if (!uses_exidx)
        assert_string_equal(findings_matching(arguments, "see|on_signal"), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_ALL_TARGETS(an_equal_value_is_not_offered),
        cmocka_unit_test(other_registers_get_a_rule_and_a_picture),
        cmocka_unit_test(the_signing_state_gets_a_rule),
        ON_ALL_TARGETS(an_overrun_is_the_fault_of_the_program),
        ON("x64", so_is_what_an_unwinder_overwrites),
        cmocka_unit_test(a_return_address_that_is_hidden_gets_no_rule),
        ON_ALL_TARGETS(an_exported_function_answers_for_a_changed_register),
        cmocka_unit_test(a_register_that_is_not_restored_is_not_named),
        cmocka_unit_test(a_rule_must_hold_each_time),
        cmocka_unit_test(a_rule_that_mends_part_of_a_finding_says_so),
        ON_ALL_TARGETS(millicode_answers_for_its_own_table),
        /* libdw does not unwind mips32. */
        ON_MAIN_TARGETS(a_walker_of_pcs_is_blamed_at_the_cause),
        ON("riscv32", a_walker_of_pcs_is_blamed_at_the_cause),
        ON("ppc32", a_walker_of_pcs_is_blamed_at_the_cause),
        ON("s390x", a_walker_of_pcs_is_blamed_at_the_cause),
        ON_LIBC_TARGETS(each_finding_has_the_module_of_its_time),
        ON_LIBC_TARGETS(a_missing_search_table_is_noted),
        ON_LIBC_TARGETS(two_signals_do_not_end_the_walk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
