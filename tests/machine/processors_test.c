/* What programs find of the processor, where Unicorn alone would be wrong or would not repeat. */
#include "emulator/x86/x86.h"
#include "support/command.h"
#include "support/linux.h"

static struct guest program(const char *target, const char *name, const char *source,
                            const char *flags)
{
    return (struct guest){.path = cross_compile(target, scratch_file(name, source), flags)};
}

/* A thousand rounds of a loop lie between the readings, and each step takes a nanosecond. */
static void counters_rise_and_repeat(void **state)
{
    const struct guest guest = {.path = cross_compile(*state, GUESTS "counters.c", "-static")};
    const char *output = output_of(guest);
    char *rest;
    const uint64_t first = strtoull(output, &rest, 10);
    assert_true(first > 0 && strtoull(rest, NULL, 10) > first + 1000);
    assert_string_equal(output_of(guest), output);
}

static void hardware_random_numbers_repeat(void **state)
{
    const struct guest guest =
        program("x64", "random.c",
                "#include <stdio.h>\n"
                "int main(void) { unsigned long long a, b; int good = "
                "__builtin_ia32_rdrand64_step(&a) + __builtin_ia32_rdseed_di_step(&b);\n"
                "printf(\"%d %d %llx\", good, a != b, a); }\n",
                "-static -mrdrnd -mrdseed");
    assert_contains(output_of(guest), "2 1 ");
    assert_string_equal(output_of(guest), output_of(guest));
}

static void narrow_atomics_compare_only_their_own_bits(void **state)
{
    const struct guest guest = program(
        "arm64", "atomics.c",
        "#include <stdio.h>\n"
        "#define T(op, type, cell, given) { type c = cell; long old; __asm__(op \" %w2, %w0, %1\""
        " : \"=r\"(old), \"+Q\"(c) : \"r\"(given)); printf(\"%lx:%d \", old, (int)c); }\n"
        "int main(void) { T(\"ldsmax\", int, 5, 0xfffffffdL) T(\"ldsmin\", int, 5, 0xfffffffdL)\n"
        "T(\"ldumaxb\", unsigned char, 9, 0x101L) T(\"lduminh\", unsigned short, 9, 0x10001L)\n"
        "T(\"ldsmaxalb\", signed char, -2, 1L) }\n",
        "-static -march=armv8.1-a");
    assert_string_equal(output_of(guest), "5:5 5:-3 9:9 9:1 fe:1 ");
}

static void a_tagged_address_ends_the_run_by_name(void **state)
{
    const struct guest guest = program(
        "arm64", "tagged.c",
        "int cell; int main(void) { return *(volatile int *)((long)&cell | 0x2aL << 56); }\n",
        "-static");
    assert_contains(run_guest(guest).ending.cause.message,
                    "(tagged addresses are not emulated) at main");
}

static void what_would_crash_the_emulator_ends_the_run(void **state)
{
    const char *source = scratch_file(
        "roots.s",
        ".globl f; .type f, @function; f: .cfi_startproc; aghi %r15, -160; .cfi_def_cfa_offset "
        "320\n"
        "cije %r2, 0, 1f; sqxbr %f0, %f0; j 2f; 1: lder %f0, %f2; sqxbr %f4, %f0\n"
        "2: aghi %r15, 160; .cfi_def_cfa_offset 160; br %r14; .cfi_endproc; .size f, . - f\n");
    const char *object = cross_compile("s390x", source, "-c");
    assert_command(text_of("run %s --call f -- 1", object), 3, "not emulated) at f+0xa");
    assert_command(text_of("run %s --call f -- 0", object), 3, "not emulated) at f+0x12");
    assert_command(text_of("audit %s", object), 0, "8 of 8 instructions");
}

static void powerpc_keeps_its_rounding_mode(void **state)
{
    const struct guest guest = program(
        "ppc32", "rounding.c",
        "#include <fenv.h>\n#include <math.h>\n#include <stdio.h>\nvolatile double v = 0.3, r;\n"
        "int main(void) { r = jn(3, v); printf(\"%f \", v);\n"
        "__asm__ volatile(\".long 0xfc170c8e\" ::: \"fr0\"); printf(\"%d\", fegetround() == "
        "FE_TOWARDZERO); }\n",
        "-static -Wl,-u,jn,-u,fegetround -lm");
    assert_string_equal(output_of(guest), "0.300000 1");
}

static bool host_serves(enum wk_model model)
{
    struct wk_error error;
    return wk_x86_can_be(model, &error);
}

static const char *vectors(const char *target)
{
    static const char *paths[2];
    const char **path = &paths[strcmp(target, "x64") == 0];
    if (!*path)
        *path = cross_compile(target, GUESTS "vectors.c", "-msse2");
    return *path;
}

static struct guest errand(const char *target, enum wk_model model, const char *const *arguments)
{
    if (!host_serves(model)) {
        print_message("skipped: this processor lacks the instructions\n");
        skip();
    }
    return (struct guest){.path = vectors(target),
                          .launch = {.model = model, .arguments = arguments}};
}

static void a_model_fixes_what_cpuid_says(void **state)
{
    static const char *const expected[WK_MODEL_COUNT] = {
        [WK_MODEL_DEFAULT] = " sse2 popcnt",
        [WK_MODEL_V1] = " sse2",
        [WK_MODEL_V2] = " sse2 popcnt",
        [WK_MODEL_V3] = " sse2 popcnt avx2 fma",
        [WK_MODEL_V4] = " sse2 popcnt avx2 fma avx512vl",
        [WK_MODEL_ZEN3] = " sse2 popcnt avx2 fma vpclmulqdq",
        [WK_MODEL_ICELAKE] = " sse2 popcnt avx2 fma avx512vl vpclmulqdq gfni",
    };
    for (enum wk_model model = 0; model < WK_MODEL_COUNT; model++)
        if (host_serves(model))
            assert_string_equal(output_of(errand(*state, model, WORDS("features"))),
                                expected[model]);
}

static void vectors_survive_handlers_and_xsave(void **state)
{
    assert_string_equal(output_of(errand(*state, WK_MODEL_V3, WORDS("xsave"))),
                        "3.14159 5 1 2 3 4 5 6 7 8\n");
    /* The C library of a later model would itself clear the high halves. */
    struct guest guest = errand(*state, WK_MODEL_V3, WORDS("survive"));
    guest.launch.model = WK_MODEL_V2;
    assert_string_equal(output_of(guest), "6 8 10 12 5 6 7 8\n");
}

static void code_that_vectors_store_is_run(void **state)
{
    assert_string_equal(output_of(errand(*state, WK_MODEL_V3, WORDS("rewrite"))), "7 4 9 ");
}

static void a_guest_cannot_reach_the_host(void **state)
{
    static _Alignas(64) uint8_t secret[1024];
    static const uint8_t zeros[sizeof secret];
    assert_string_equal(
        output_of(errand("x64", WK_MODEL_V3, WORDS("reach", text_of("%p", (void *)secret)))),
        "+++++++ +++++\n" /* its own variable */
        "+++++++ -----\n" /* its own constant */
        "------- -----\n");
    assert_memory_equal(secret, zeros, sizeof secret);
}

static int show_every_feature(void **state)
{
    wk_x86_hidden_features = 0;
    return 0;
}

static void a_host_that_cannot_serve_says_so(void **state)
{
    struct guest guest = {.path = vectors("x64"),
                          .launch = {.model = WK_MODEL_V3, .arguments = WORDS("features")}};
    wk_x86_hidden_features = UINT32_MAX;
    assert_contains(run_guest(guest).refusal, "which lacks PCLMULQDQ FMA MOVBE AVX F16C BMI1 AVX2");
    guest.launch.model = WK_MODEL_DEFAULT;
    assert_string_equal(output_of(guest), " sse2 popcnt");
    guest.launch.arguments = WORDS("survive");
    assert_contains(run_guest(guest).ending.cause.message, "own processor, which lacks it) at ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_LIBC_TARGETS(counters_rise_and_repeat),
        cmocka_unit_test(hardware_random_numbers_repeat),
        cmocka_unit_test(narrow_atomics_compare_only_their_own_bits),
        cmocka_unit_test(a_tagged_address_ends_the_run_by_name),
        cmocka_unit_test(what_would_crash_the_emulator_ends_the_run),
        cmocka_unit_test(powerpc_keeps_its_rounding_mode),
        ON("x64", a_model_fixes_what_cpuid_says),
        ON("x64", vectors_survive_handlers_and_xsave),
        ON("ia32", vectors_survive_handlers_and_xsave),
        ON("x64", code_that_vectors_store_is_run),
        cmocka_unit_test(a_guest_cannot_reach_the_host),
        cmocka_unit_test_teardown(a_host_that_cannot_serve_says_so, show_every_feature),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
