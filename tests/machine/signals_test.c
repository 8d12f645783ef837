/* Signals at chosen instructions, and walkers that run inside the guest. */
#include "base/file.h"
#include "emulator/cpu.h"
#include "machine/probe/probe.h"
#include "result/run.h"
#include "support/linux.h"

#include <signal.h>

static bool is_in(struct wk_machine *machine, uint64_t pc, const char *function)
{
    return strcmp(wk_machine_place(machine, pc).function, function) == 0;
}

struct storm {
    int delivered;
    bool resuming;
};

static void interrupt_everywhere(struct wk_machine *machine, uint64_t pc, void *context)
{
    struct storm *storm = context;
    if (!is_in(machine, pc, "target"))
        return;
    storm->resuming = !storm->resuming && wk_machine_interrupt(machine, pc, SIGPROF);
    storm->delivered += storm->resuming;
}

static void a_signal_at_every_instruction_changes_nothing(void **state)
{
    struct storm storm = {0};
    const char *output =
        output_of((struct guest){.path = cross_compile(*state, PROGRAMS "interrupted.c", "-static"),
                                 .step = interrupt_everywhere,
                                 .context = &storm});
    /* 27 goes to 82, 41, 124 and 62; 0xfffffff0 + 82 + 61 + 124 + 62 carries once. */
    assert_string_equal(output, text_of("314 after %d\n", storm.delivered));
    assert_true(storm.delivered > (strcmp(*state, "s390x") == 0 ? 3 : 20));
}

static void a_signal_on_a_first_instruction_is_walked_exactly(void **state)
{
    const char *output;
    const struct guest guest = {
        .path = cross_compile(
            *state, PROGRAMS "interrupted.c",
            "-static -fno-toplevel-reorder -fno-reorder-functions -fno-align-functions")};
    const struct wk_settings settings = {
        .within = "main", .signal = SIGPROF, .signal_in = "target"};
    struct wk_run *run = follow_guest(guest, "cfi", settings, &output);
    assert_string_equal(output, "314 after 1\n");
    assert_no_finding_in(run, "handler,target,before_target,__restore_rt,__kernel_sigreturn,__"
                              "kernel_rt_sigreturn,__vdso_rt_sigreturn");
    wk_run_destroy(run);
}

static void save_vdso(struct wk_machine *machine, uint64_t pc, void *path)
{
    const struct wk_module *vdso = &wk_machine_module(machine, 1)->module;
    struct wk_error error;
    assert_string_equal(vdso->name, "[vdso]");
    assert_true(wk_write_file(path, vdso->file, vdso->file_size, 0600, &error));
    wk_machine_stop(machine);
}

/* As in the kernel's source for each of these. */
static void the_vdso_is_as_bare_as_the_kernels(void **state)
{
    static const struct {
        const char *target;
        const char *counts; /* of entries, and of rules for registers */
    } kernels[] = {{"arm64", "0 0"}, {"mips32", "0 0"}, {"riscv64", "1 0"}, {"s390x", "2 0"}};
    char *path = scratch_path("vdso");
    for (size_t i = 0; i < WK_COUNT(kernels); i++) {
        const char *program = cross_compile(kernels[i].target, GUESTS "wild_call.c", "-static");
        run_guest((struct guest){.path = program, .step = save_vdso, .context = path});
        assert_contains(must_run("echo $(readelf -wf %s | grep -c FDE) "
                                 "$(readelf -wf %s | grep -c -e _expression -e CFA_offset)",
                                 path, path),
                        kernels[i].counts);
    }
}

static void a_call_to_nowhere_faults_there(void **state)
{
    const char *path = cross_compile(*state, GUESTS "wild_call.c", "-static");
    assert_string_equal(output_of((struct guest){.path = path, .launch.arguments = WORDS("0")}),
                        "11 at 0\n");
    assert_string_equal(output_of((struct guest){.path = path, .launch.arguments = WORDS("2000")}),
                        "11 at 2000\n");
}

/* No rule could lead from a pc in no code to its caller, so the trampoline is not to blame.
 * On ARM the C library's trampoline has no DWARF table, so `cfi` does not get that far. */
static void a_call_to_nowhere_is_partly_judged(void **state)
{
    const char *output;
    const struct guest guest = {.path = cross_compile(*state, GUESTS "wild_call.c", "-static"),
                                .launch.arguments = WORDS("0")};
    struct wk_run *run =
        follow_guest(guest, "cfi", (struct wk_settings){.only = WORDS("on_fault")}, &output);
    assert_int_equal(run->partly_judged, run->checked);
    assert_int_equal(run->verdicts[WK_EXACT], run->checked);
    wk_run_destroy(run);
}

static void try_to_interrupt(struct wk_machine *machine, uint64_t pc, void *context)
{
    *(int *)context +=
        wk_machine_interrupt(machine, pc, SIGUSR1) + wk_machine_interrupt(machine, pc, 99);
}

static void a_signal_without_a_handler_is_not_delivered(void **state)
{
    int delivered = 0;
    output_of((struct guest){.path = cross_compile("x64", PROGRAMS "interrupted.c", "-static"),
                             .step = try_to_interrupt,
                             .context = &delivered});
    assert_int_equal(delivered, 0);
}

static enum wk_probe_ending probe(struct wk_machine *machine, const char *name,
                                  struct wk_probe_call *call)
{
    struct wk_function function;
    assert_true(wk_machine_function_named(machine, name, &function));
    call->function = function.start;
    return wk_machine_probe(machine, call);
}

static void probe_sampled(struct wk_machine *machine, uint64_t pc, void *context)
{
    if (!is_in(machine, pc, "sampled"))
        return;
    uint64_t pcs[32];
    struct wk_probe_call call = {
        .pc = pc, .words = pcs, .frame_words = 1, .max = 32, .max_steps = 1000};
    assert_int_equal(probe(machine, "spin", &call), WK_PROBE_HUNG);
    const enum wk_probe_ending wild = probe(machine, "read_wildly", &call);
    /* On s390x Unicorn 2.1 does not say that the fault was a read, so it can only be a crash. */
    const bool is_vague = wk_machine_emulator(machine)->cpu->hides_unmapped &&
                          strstr(call.detail, "a bad address, a trap");
    assert_int_equal(wild, is_vague ? WK_PROBE_CRASHED : WK_PROBE_WILD_READ);
    assert_contains(call.detail, "read_wildly+0x");
    assert_int_equal(probe(machine, "give_up", &call), WK_PROBE_CRASHED);
    assert_contains(call.detail, "signal 6");
    if (++*(int *)context != 1)
        return;
    call.max_steps = 5000000;
    if (probe(machine, "walk", &call) != WK_PROBE_RETURNED)
        fail_msg("%s", call.detail);
    const uint64_t mask = wk_image_arch(wk_machine_module(machine, 0)->image)->target.code_mask;
    assert_true(call.count >= 3);
    assert_true(is_in(machine, (pcs[0] & mask) - 1, "walk"));
    assert_int_equal(pcs[1] & mask, call.trampoline);
    assert_in_range(pcs[2] & mask, pc, pc + 4); /* libgcc adds to it on MIPS */
}

static void expect_no_trace(const char *path)
{
    int probes = 0;
    const struct guest_outcome alone = run_guest((struct guest){.path = path});
    const struct guest_outcome probed =
        run_guest((struct guest){.path = path, .step = probe_sampled, .context = &probes});
    assert_true(probes > 2);
    assert_string_equal(probed.output, "intact\n");
    assert_int_equal(probed.trace, alone.trace);
}

static void a_probe_leaves_no_trace(void **state)
{
    expect_no_trace(cross_compile(*state, GUESTS "probed.c", "-static -Wl,--eh-frame-hdr"));
}

/* There backtrace() first loads libgcc_s. */
static void a_probe_can_load_libraries(void **state)
{
    expect_no_trace(cross_compile(*state, GUESTS "probed.c", "-DUSE_BACKTRACE -Wl,-z,now"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_vdso_is_as_bare_as_the_kernels),
        ON_LIBC_TARGETS(a_call_to_nowhere_faults_there),
        ON("x64", a_call_to_nowhere_is_partly_judged),
        ON("ia32", a_call_to_nowhere_is_partly_judged),
        ON("arm64", a_call_to_nowhere_is_partly_judged),
        ON("riscv64", a_call_to_nowhere_is_partly_judged),
        ON("ppc32", a_call_to_nowhere_is_partly_judged),
        ON("mips32", a_call_to_nowhere_is_partly_judged),
        ON("s390x", a_call_to_nowhere_is_partly_judged),
        ON_LIBC_TARGETS(a_signal_at_every_instruction_changes_nothing),
        ON_LIBC_TARGETS(a_signal_on_a_first_instruction_is_walked_exactly),
        cmocka_unit_test(a_signal_without_a_handler_is_not_delivered),
        ON_LIBC_TARGETS(a_probe_leaves_no_trace),
        ON("x64", a_probe_can_load_libraries),
        ON("thumb", a_probe_can_load_libraries),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
