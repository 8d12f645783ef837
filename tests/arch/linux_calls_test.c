/* The numbers of system calls, against the kernel's headers in the cross toolchains. */
#include "arch/linux_abi.h"
#include "machine/linux/process.h"
#include "support/linux.h"

static void assert_numbers(const char *target, const struct wk_linux_call *calls)
{
    const enum wk_linux_numbering numbering = wk_arch_named(target)->linux_abi->numbering;
    const char *source = "#include <asm/unistd.h>\n";
    size_t count = 0;
    for (const struct wk_linux_call *call = calls; call->name; call++) {
        const int32_t number = call->numbers[numbering];
        /* RISC-V has the generic numbers, but was too late for this one. */
        if (number == WK_LINUX_NO_CALL ||
            (strcmp(target, "riscv64") == 0 && strcmp(call->name, "renameat") == 0))
            continue;
        /* ARM has a few calls of its own, far above the others. */
        source = text_of("%s_Static_assert(%s_%s == %d, \"\");\n", source,
                         number >= 0xf0000 ? "__ARM_NR" : "__NR", call->name, number);
        count++;
    }
    assert_true(count > 50);
    cross_compile(target, scratch_file("calls.c", source), "-c");
}

static void numbers_are_the_kernels(void **state)
{
    assert_numbers(*state, wk_linux_calls);
    assert_numbers(*state, wk_linux_other_calls);
}

static void every_call_has_a_handler(void **state)
{
    for (const struct wk_linux_call *call = wk_linux_calls; call->name; call++) {
        const char *name = call->served_as ? call->served_as : call->name;
        if (!wk_call_handler_named(name))
            fail_msg("nothing serves %s", call->name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_LIBC_TARGETS(numbers_are_the_kernels),
        cmocka_unit_test(every_call_has_a_handler),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
