/* Quicker stores must not get past a change of permissions. */
#include "builtin.h"
#include "result/run.h"
#include "support/guests.h"
#include "support/linux.h"

/* sp stays in the page at r12, which is stored to for long enough to be quickened. */
#define ON_ONE_PAGE(rest)                                                                          \
    "func main; mov %rsp,%r13; sub $8192,%rsp; and $-4096,%rsp; mov %rsp,%r12; add $2048,%rsp\n"   \
    "call store; " rest "\n"                                                                       \
    "mov %r13,%rsp; ret; endfunc main\n"                                                           \
    "func store; mov $3000,%ecx; 1: push %rcx; pop %rcx; loop 1b; ret; endfunc store\n"
#define PROTECT(permissions)                                                                       \
    "mov $10,%eax; mov %r12,%rdi; mov $4096,%esi; mov $" permissions ",%edx; syscall\n"

static struct wk_run *run_x64(const char *source)
{
    return check_guest(guest_from_assembly("x64", source), wk_builtin_named("fp"),
                       (struct wk_settings){0});
}

static void a_page_made_read_only_faults(void **state)
{
    struct wk_run *run = run_x64(ON_ONE_PAGE(PROTECT("1") "push %rax"));
    assert_int_equal(run->status, WK_RUN_INCOMPLETE);
    assert_contains(run->reason, "write to protected address");
    wk_run_destroy(run);
}

/* The code is `mov $N,%al; ret`. */
static void code_on_a_page_made_executable_can_be_rewritten(void **state)
{
    struct wk_run *run =
        run_x64(ON_ONE_PAGE(PROTECT("7") "movl $0xc301b0,(%r12); call *%r12; call store\n"
                                         "movl $0xc302b0,(%r12); call *%r12\n"
                                         "cmp $2,%al; je 2f; ud2; 2:"));
    assert_int_equal(run->status, WK_RUN_COMPLETE);
    wk_run_destroy(run);
}

static void quicken(struct wk_machine *machine, uint64_t pc, void *context)
{
    const struct wk_arch *arch = wk_image_arch(wk_machine_module(machine, 0)->image);
    const uint64_t sp = wk_machine_get(machine, arch->target.sp);
    *(uint64_t *)context += wk_machine_quicken_stores(machine, sp);
    assert_false(wk_machine_quicken_stores(machine, pc));
}

static void it_applies_to_one_version_and_changes_no_step(void **state)
{
    uint64_t quickened = 0;
    const char *path = cross_compile(*state, PROGRAMS "strings.c", "-static -Wl,-z,noexecstack");
    const struct guest_outcome plain = run_guest((struct guest){.path = path});
    const struct guest_outcome quick =
        run_guest((struct guest){.path = path, .step = quicken, .context = &quickened});
    assert_int_equal(quick.ending.kind, WK_ENDED_BY_EXIT);
    assert_int_equal(quick.trace, plain.trace);
    assert_string_equal(quick.output, plain.output);
    assert_int_equal(quickened, wk_emulator_version() == 0x020001 ? quick.steps : 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_page_made_read_only_faults),
        cmocka_unit_test(code_on_a_page_made_executable_can_be_rewritten),
        ON_LIBC_TARGETS(it_applies_to_one_version_and_changes_no_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
