/* One function of an object, an archive, a library or a program. */
#include "emulator/emulator.h"
#include "result/run.h"
#include "support/command.h"
#include "support/linux.h"
#include "support/walkers.h"

/* The MIPS toolchain has none. */
#define ON_IFUNC_TARGETS(test) ON_MAIN_TARGETS(test), ON("ppc32", test), ON("s390x", test)

static void expect_result(const char *path, const char *function, const char *const *arguments,
                          uint32_t result)
{
    const struct guest_outcome outcome = run_guest(
        (struct guest){.path = path, .launch = {.call = function, .arguments = arguments}});
    if (outcome.refusal || outcome.ending.kind != WK_ENDED_BY_EXIT)
        fail_msg("%s %s", outcome.refusal ? outcome.refusal : outcome.ending.cause.message,
                 outcome.output);
    assert_int_equal(outcome.result, result);
}

static void expect_callee(const char *path)
{
    expect_result(path, "weigh", WORDS("1", "-2", "0x10", "0", "0", "0", "0", "1", "010", "2"),
                  1 - 4 + 48 + 8 + 90 + 20);
    const char *const *arguments = WORDS("buf:8:2", "AB");
    expect_result(path, "copy_and_sum", arguments, 2 + 'A' + 2 + 'B');
    const char *output;
    struct wk_run *run = follow_guest(
        (struct guest){.path = path, .launch = {.call = "copy_and_sum", .arguments = arguments}},
        "cfi", (struct wk_settings){0}, &output);
    assert_no_finding_in(run, "copy_and_sum,missing,walkcheck_start");
    wk_run_destroy(run);
}

static void calls_into_an_object(void **state)
{
    expect_callee(cross_compile(*state, GUESTS "callee.c", "-c -fstack-protector-all"));
}

static void calls_into_an_object_without_floating_point(void **state)
{
    expect_callee(cross_compile("riscv32", GUESTS "callee.c", "-c -march=rv32imac -mabi=ilp32"));
}

static void calls_into_a_library(void **state)
{
    expect_callee(cross_compile(*state, GUESTS "callee.c", "-shared -fPIC"));
}

static void an_archives_members_win_over_stubs(void **state)
{
    const char *archive = scratch_path("an archive;.a");
    must_run("%s rcs '%s' %s %s", cross_tool("arm64", "ar"), archive,
             cross_compile("arm64", GUESTS "callee.c", "-c"),
             cross_compile("arm64", scratch_file("missing.c", "int missing(int i) { return 100; }"),
                           "-c"));
    expect_result(archive, "copy_and_sum", WORDS("buf:4", "hex:0102"), 203);
}

static void lld_links_too(void **state)
{
    need_program("ld.lld");
    const char *object = cross_compile(*state, GUESTS "callee.c", "-c");
    const char *folder = scratch_path("only-lld");
    must_run("mkdir -p %s && ln -sf $(command -v ld.lld) %s", folder, folder);
    const char *path = text_of("%s", getenv("PATH"));
    setenv("PATH", folder, 1);
    const struct guest_outcome outcome = run_guest((struct guest){
        .path = object, .launch = {.call = "copy_and_sum", .arguments = WORDS("buf:2", "A")}});
    setenv("PATH", "/nonexistent", 1);
    const char *refusal = run_guest((struct guest){.path = object, .launch.call = "weigh"}).refusal;
    setenv("PATH", path, 1);
    if (outcome.refusal)
        fail_msg("%s", outcome.refusal);
    assert_int_equal(outcome.result, 'A');
    assert_contains(refusal, "or ld.lld, and neither is installed");
}

static void the_c_library_is_ready(void **state)
{
    const char *source = scratch_file(
        "parse.c",
        "#include <stdio.h>\nstatic int base;\n"
        "__attribute__((constructor)) static void set(void) { base = 100; }\n"
        "int parse(const char *text) { int n = 0; sscanf(text, \"n=%d\", &n); return base + n; }\n"
        "#ifndef __PIC__\nint main(void) { return 1; }\n#endif\n");
    expect_result(cross_compile(*state, source, "-static -fno-pie"), "parse", WORDS("n=23"), 123);
    const char *library = scratch_path("a library: odd.so");
    must_run("mv %s '%s'", cross_compile(*state, source, "-shared -fPIC"), library);
    expect_result(library, "parse", WORDS(text_of("file:%s", scratch_file("text", "n=5"))), 105);
}

static void runs_a_freestanding_program(void **state)
{
    const char *source = scratch_file(
        "bare.c",
        "__attribute__((noinline)) int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }\n"
        "void _start(void) { volatile int result = fib(5); if (result == 5) __builtin_trap(); for "
        "(;;); }\n");
    const char *path = cross_compile(
        *state, source, "-static -nostdlib -fno-pic -fno-asynchronous-unwind-tables -Wl,-e,_start");
    expect_result(path, "fib", WORDS("10"), 55);
    assert_contains(run_guest((struct guest){.path = path}).ending.cause.message, " at _start");
}

static const char ifunc_source[] = "static int twice(int n) { return 2 * n; }\n"
                                   "static void *choose(void) { return twice; }\n"
                                   "static void *choose_nothing(void) { return 0; }\n"
                                   "void *resolver(void) __attribute__((alias(\"choose\")));\n"
                                   "int chosen(int) __attribute__((ifunc(\"choose\")));\n"
                                   "int broken(int) __attribute__((ifunc(\"choose_nothing\")));\n"
                                   "int user(int n) { return chosen(n) + 1; }\n";

static void expect_ifuncs(const char *target, const char *flags)
{
    const char *path = cross_compile(target, scratch_file("ifunc.c", ifunc_source), flags);
    expect_result(path, "chosen", WORDS("21"), 42);
    expect_result(path, "user", WORDS("21"), 43);
    const struct guest resolver = {.path = path,
                                   .launch = {.call = "resolver", .arguments = WORDS("21")}};
    assert_true(run_guest(resolver).result > 0x1000);
    assert_contains(run_guest((struct guest){.path = path, .launch.call = "broken"}).refusal,
                    "the resolver of broken gives 0, which is not code");
}

static void ifuncs_of_an_object_are_resolved(void **state)
{
    expect_ifuncs(*state, "-c");
}

static void ifuncs_of_a_library_are_resolved(void **state)
{
    expect_ifuncs(*state, "-shared -fPIC");
}

static void the_c_librarys_own_ifuncs_are_resolved(void **state)
{
    const char *compiler = cross_compiler_for(*state)->gcc;
    const char *libc = must_run("realpath -z $(%s -print-file-name=libc.so.6)", compiler);
    expect_result(libc, "strlen", WORDS("seventeen letters"), 17);
    expect_result(libc, "memchr", WORDS("abc", "0x7a", "3"), 0);
}

struct entry_state {
    const struct wk_arch *arch;
    size_t register_count;     /* 0 until the function is entered */
    WK_ARRAY(uint64_t) values; /* callee-saved registers, then stack slots */
};

static void note_entry(struct wk_machine *machine, uint64_t pc, void *context)
{
    struct entry_state *entry = context;
    const struct wk_target *target = &entry->arch->target;
    if (entry->register_count || strcmp(wk_machine_place(machine, pc).function, "weigh") != 0)
        return;
    for (uint32_t i = 0; i < target->saved_count; i++)
        WK_APPEND(&entry->values, wk_machine_get(machine, target->saved[i]));
    const struct wk_convention *convention = wk_machine_convention(machine);
    uint64_t others[WK_MAX_OTHERS][2];
    wk_emulator_get_others(wk_machine_emulator(machine), convention, others);
    for (uint32_t i = 0; i < convention->other_count; i++)
        for (uint32_t half = 0; 8 * half < convention->others[i].size; half++)
            WK_APPEND(&entry->values, others[i][half]);
    entry->register_count = entry->values.count;
    const uint64_t sp = wk_machine_get(machine, target->sp);
    /* Every slot near sp, then ever fewer down to the stack's end. */
    for (uint64_t depth = 1; sp - depth * target->word_size >= wk_machine_stack(machine, sp).start;
         depth += 1 + depth / 256) {
        uint64_t value = 0;
        assert_true(wk_machine_read_word(machine, sp - depth * target->word_size, &value));
        WK_APPEND(&entry->values, value);
    }
}

static struct entry_state state_on_entry(const char *target, const char *path,
                                         struct wk_launch launch)
{
    struct entry_state entry = {.arch = wk_arch_named(target)};
    launch.call = "weigh";
    run_guest(
        (struct guest){.path = path, .launch = launch, .step = note_entry, .context = &entry});
    assert_true(entry.values.count > 1000);
    return entry;
}

static int by_value(const void *a, const void *b)
{
    return WK_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void expect_own_values(const char *target, const char *path)
{
    struct entry_state entry =
        state_on_entry(target, path, (struct wk_launch){.tables_only = true});
    WK_APPEND(&entry.values, 0);
    WK_SORT(&entry.values, by_value);
    for (size_t i = 1; i < entry.values.count; i++)
        assert_int_not_equal(entry.values.items[i - 1], entry.values.items[i]);
    free(entry.values.items);
}

static void each_register_and_slot_has_its_own_value(void **state)
{
    const char *object = cross_compile(*state, GUESTS "callee.c", "-c");
    expect_own_values(*state, object);

    struct entry_state entry =
        state_on_entry(*state, object, (struct wk_launch){.stack_fill = WK_FILL_ZERO});
    const struct wk_target *target = &entry.arch->target;
    for (size_t i = 0; i < entry.values.count; i++)
        assert_int_equal(entry.values.items[i] == 0,
                         i >= entry.register_count ||
                             (i < target->saved_count && target->saved[i] == target->fp));
    free(entry.values.items);
}

static void what_the_loader_left_on_the_stack_is_gone(void **state)
{
    expect_own_values(*state, cross_compile(*state, GUESTS "callee.c", "-shared -fPIC"));
}

static void any_walker_of_frame_pointers_makes_the_first_one_zero(void **state)
{
    const char *source = scratch_file("chain.s", "f: .cfi_startproc; test %rbp, %rbp; jz 1f; ud2\n"
                                                 "1: ret; .cfi_endproc; .globl f\n");
    const char *run = text_of("run %s --call f --walker", cross_compile("x64", source, "-c"));
    assert_string_equal(query(text_of("%s cfi,fp", run), ".runs[0].status"), "complete");
    assert_string_equal(query(text_of("%s cfi", run), ".runs[0].status"), "incomplete");
}

static void bad_calls_are_refused(void **state)
{
    const char *object = cross_compile("ia32", GUESTS "callee.c", "-c");
    const char *const cases[][3] = {
        {"absent", "1", "has no function named absent"},
        {"missing", "1", "has no function named missing"},
        {"weigh", "4294967296", "does not fit in 32 bits"},
        {"weigh", "-2147483649", "does not fit in 32 bits"},
        {"weigh", "1.5.2", "for a string write str:1.5.2"},
        {"weigh", "&absent", "no such symbol"},
        {"weigh", "buf:1000000000", "at most 256 MiB"},
        {"weigh", "buf:4:256", "expected buf:SIZE"},
        {"weigh", "hex:123", "pairs of hexadecimal digits"},
        {"weigh", "file:/nonexistent", "No such file"},
    };
    for (size_t i = 0; i < WK_COUNT(cases); i++)
        assert_contains(run_guest((struct guest){.path = object,
                                                 .launch = {.call = cases[i][0],
                                                            .arguments = WORDS(cases[i][1])}})
                            .refusal,
                        cases[i][2]);
    assert_contains(run_guest((struct guest){.path = object}).refusal,
                    "name a function in it with --call");
    assert_contains(run_guest((struct guest){.path = "Makefile", .launch.call = "f"}).refusal,
                    "not an ELF, PE or Mach-O file");
}

/* Each is worth its place, times a half for the floating-point ones. */
static void expect_floats_to_arrive(const char *target, const char *flags)
{
    const char *path = cross_compile(target, GUESTS "mixed.c", flags);
    expect_result(path, "leading", WORDS("0.5f", "1.", "3", "2e0"), 15);
    expect_result(path, "crowded",
                  WORDS("1", "1.0", "1.5F", "0x1p1", "2.5f", "3.0", "3.5", "8", "4.5", "5.0", "5.5",
                        "6.0f", "6.5", "14", "15", "16", "17", "18", "19", "10.0", "10.5f", "22"),
                  (1 << 22) - 1);
    expect_result(path, "apply", WORDS("&negate", "&seven"), (uint32_t)-7);
}

static void floats_and_addresses_arrive(void **state)
{
    expect_floats_to_arrive(*state, "-c");
}

static void floats_arrive_under_other_abis(void **state)
{
    expect_floats_to_arrive("arm", "-c -mfloat-abi=softfp");
    expect_floats_to_arrive("riscv32", "-c -march=rv32imafdc -mabi=ilp32");
    expect_floats_to_arrive("riscv32", "-c -march=rv32imafdc -mabi=ilp32f");
    expect_floats_to_arrive("mips32", "-c -mfp64");
}

static void calls_into_a_stripped_pie(void **state)
{
    const char *source = scratch_file(
        "pie.c", "#include <string.h>\nconst char *volatile words[] = {\"a\", \"four\", \"xy\"};\n"
                 "int length(int i) { return strlen(words[i]); }\nint main(void) { return 1; }\n");
    const bool is_x64 = strcmp(*state, "x64") == 0;
    const char *const kinds[] = {"-pie", "-static-pie", "-static-pie -Wl,-z,pack-relative-relocs"};
    for (size_t i = 0; i < (is_x64 ? WK_COUNT(kinds) : 1); i++)
        expect_result(
            cross_compile(*state, source,
                          text_of("-fPIE -s -Wl,--export-dynamic-symbol=length %s", kinds[i])),
            "length", WORDS("1"), 4);
}

/* bsearch and strcmp are in members that do not need each other. */
static void calls_into_the_static_c_library(void **state)
{
    char *path = must_run("%s -print-file-name=libc.a", cross_tool(*state, "gcc"));
    path[strcspn(path, "\n")] = '\0';
    expect_result(path, "strlen", WORDS("abc"), 3);
    expect_result(path, "bsearch", WORDS("absent", "other", "1", "6", "&strcmp"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_ALL_TARGETS(calls_into_an_object),
        cmocka_unit_test(calls_into_an_object_without_floating_point),
        ON_LIBC_TARGETS(calls_into_a_library),
        cmocka_unit_test(an_archives_members_win_over_stubs),
        ON("thumb", lld_links_too),
        ON("x64", lld_links_too),
        ON("x64", the_c_library_is_ready),
        ON("thumb", the_c_library_is_ready),
        ON_ALL_TARGETS(runs_a_freestanding_program),
        ON_IFUNC_TARGETS(ifuncs_of_an_object_are_resolved),
        ON("riscv32", ifuncs_of_an_object_are_resolved),
        ON_IFUNC_TARGETS(ifuncs_of_a_library_are_resolved),
        ON_IFUNC_TARGETS(the_c_librarys_own_ifuncs_are_resolved),
        ON_ALL_TARGETS(each_register_and_slot_has_its_own_value),
        ON("x64", what_the_loader_left_on_the_stack_is_gone),
        cmocka_unit_test(any_walker_of_frame_pointers_makes_the_first_one_zero),
        ON_ALL_TARGETS(floats_and_addresses_arrive),
        cmocka_unit_test(floats_arrive_under_other_abis),
        ON("x64", calls_into_a_stripped_pie),
        ON("mips32", calls_into_a_stripped_pie),
        ON("x64", calls_into_the_static_c_library),
        ON("arm64", calls_into_the_static_c_library),
        cmocka_unit_test(bad_calls_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
