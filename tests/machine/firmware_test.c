/* Cortex-M: firmware from its vector table, exception frames, and what stands in for a board. */
#include "support/command.h"

#define PROGRAMS "corpora/programs/"
#define GCC "arm-none-eabi-gcc -mcpu=cortex-m4 -mfloat-abi=hard -g "
#define OUTCOME "[.exit, (.runs[0] | .arch, .status, (.findings | length))]"
#define CLEAN "[0,\"cortex-m\",\"complete\",0]"

static const char *build(const char *source, const char *flags)
{
    need_program("arm-none-eabi-gcc");
    const char *path = scratch_path("firmware.elf");
    must_run(GCC "-nostdlib -T " PROGRAMS "firmware.ld %s %s -o %s", flags, source, path);
    return path;
}

/* `reset` is the code that runs, and `handler` serves every exception. Only that has a table. */
static const char *assemble_with(const char *flags, const char *reset, const char *handler)
{
    return build(scratch_file("firmware.s",
                              text_of(".syntax unified; .thumb\n"
                                      ".macro exit; movs r0, #0x18; ldr r1, =0x20026; bkpt 0xab; "
                                      ".endm\n"
                                      ".section .vectors, \"a\"; .word stack_top, reset\n"
                                      ".rept 16; .word handler; .endr\n"
                                      ".text; .globl reset; .type reset, %%function\n"
                                      "reset: %s\n.size reset, . - reset\n"
                                      ".type handler, %%function; handler: .cfi_startproc\n%s\n"
                                      ".cfi_endproc; .size handler, . - handler\n",
                                      reset, handler)),
                 flags);
}

static const char *assemble(const char *reset, const char *handler)
{
    return assemble_with("", reset, handler);
}

static char *printed_by(const char *path)
{
    return shell(WALKCHECK " run %s --format json --output %s 2>&1 | grep '^0000'", path,
                 scratch_path("report.json"))
        .out;
}

static void the_frames_are_qemus(void **state)
{
    need_program("qemu-system-arm");
    const char *path = build(PROGRAMS "firmware.c", "-O2");
    const char *theirs = shell("timeout 20 qemu-system-arm -M mps2-an386 -nodefaults -nic none "
                               "-display none -semihosting -kernel %s 2>&1 | grep '^0000'",
                               path)
                             .out;
    /* Nested, on either stack, and extended; then a padded xPSR. */
    const char *const parts[] = {" fffffff1 ", " fffffff9 ", " fffffffd ",
                                 " ffffffe1 ", " ffffffed ", "000200 "};
    for (size_t i = 0; i < sizeof parts / sizeof parts[0]; i++)
        assert_contains(theirs, parts[i]);
    assert_string_equal(printed_by(path), theirs);
}

static void cfi_is_exact_across_interrupts_and_tasks(void **state)
{
    const char *const flags[] = {"-O2", "-O0 -DTICK=251", "-Os -DTICK=97"};
    for (size_t i = 0; i < sizeof flags / sizeof flags[0]; i++) {
        const char *run =
            text_of("run %s --max-steps 500000", build(PROGRAMS "firmware.c", flags[i]));
        assert_string_equal(query(run, OUTCOME " + [.runs[0] | .\"guest-status\"]"),
                            "[0,\"cortex-m\",\"complete\",0,7]");
    }
}

static void a_wrong_table_is_blamed_beneath_a_handler(void **state)
{
    const char *path = assemble("bl f; exit\n.type f, %function; f: .cfi_startproc; push {r4, lr}; "
                                ".cfi_def_cfa_offset 4; .cfi_offset lr, -4; svc 0; pop {r4, pc}; "
                                ".cfi_endproc; .size f, . - f",
                                "nop; bx lr");
    assert_string_equal(query(text_of("run %s --only handler", path),
                              "[.exit, (.runs[0].findings | map(.function) | unique)]"),
                        "[1,[\"f\"]]");
}

static void an_interrupt_can_come_at_any_step(void **state)
{
    const char *path =
        assemble("movs r0, #0; cmp r0, #0; push {r0}; ite eq; moveq r5, #1; movne r5, #2; "
                 "pop {r1}; adds r5, r5, r6; cmp r5, #11; bne .; exit",
                 "movs r6, #10; movs r0, #9; cmp r0, #3; bx lr");
    for (int step = 1; step <= 7; step++)
        assert_string_equal(query(text_of("run %s --signal 15 --signal-step %d", path, step),
                                  "[.exit, .runs[0].steps, .runs[0].notes[]?.kind]"),
                            "[0,16]");
}

static void masks_and_priorities_hold_an_interrupt_back(void **state)
{
    /* The handler counts in r4. Only the last write to a mask lets the pending IRQ in. */
    const char *path = assemble(
        "ldr r0, =0xe000e400; movs r1, #0x40; strb r1, [r0]; msr basepri, r1; movs r1, #1\n"
        "ldr r0, =0xe000e100; str r1, [r0]; str r1, [r0, #0x100]; cpsid i; movs r1, #0x60\n"
        "msr basepri, r1; cbnz r4, 1f; cpsie i; cmp r4, #1; bne 1f; wfe; exit; 1: udf 0",
        "adds r4, #1; bx lr");
    assert_string_equal(query(text_of("run %s --max-steps 100", path), OUTCOME), CLEAN);
}

static void a_peripheral_reads_as_zero(void **state)
{
    const char *path = assemble(
        "ldr r0, =0x40021000; str r0, [r0]; ldr r1, [r0]; cbnz r1, 1f; exit; 1: b 1b", "bx lr");
    assert_string_equal(
        query(text_of("run %s", path), "[.exit, (.runs[0].notes[] | .kind, .count)]"),
        "[0,\"peripheral\",2]");
    assert_command(text_of("run %s", path), 0, "0x40021000");
}

/* As an STM32F4 has backup RAM above its clock controller, and SDRAM at 0xd0000000. The walker
 * gives the interrupted pc only if it finds the SDRAM as the firmware does. */
static void ram_may_lie_among_the_peripherals(void **state)
{
    const char *path = assemble_with(
        "-Wl,--section-start=.backup=0x40024000,--section-start=.sdram=0xd0000000",
        "ldr r0, =0x40024000; str r0, [r0]; ldr r1, [r0]; cmp r0, r1; bne 1f\n"
        "sub r0, #0x800; ldr r1, [r0]; add r0, #0x2000; ldr r1, [r0]; exit; 1: udf 0\n"
        ".type walk, %function; walk: ldr r2, =0xd0000000; ldr r2, [r2]; cbnz r2, 2f\n"
        "ldr r0, [r0]; ldr r0, [r0, #24]; str r0, [r1]; 2: movs r0, #1; bx lr; .size walk, . - "
        "walk\n"
        ".section .backup, \"aw\", %nobits; .space 4; .section .sdram, \"aw\", %nobits; .space 4\n"
        ".text",
        "b .");
    assert_string_equal(
        query(text_of("run %s", path), "[.exit, (.runs[0].notes[] | .kind, .count)]"),
        "[0,\"peripheral\",2]");
    assert_string_equal(
        query(text_of("run %s --walker guest:walk", path), ".runs[0] | .verdicts.exact == .steps"),
        "true");
}

static void the_heap_may_be_in_another_bank_than_the_stack(void **state)
{
    const char *path = assemble_with("-Wl,--section-start=.bank=0x30000000",
                                     "ldr r0, =0x30008000; str r0, [r0]; exit\n"
                                     ".section .bank, \"aw\", %nobits; .space 4; .text",
                                     "b .");
    assert_string_equal(query(text_of("run %s", path), OUTCOME), CLEAN);
}

static void advice_holds_with_sp_at_the_end_of_ram(void **state)
{
    const char *path = assemble("bl handler; exit", ".cfi_def_cfa_offset 8; bx lr");
    assert_command(text_of("run %s", path), 1, "should be    CFA = sp+0");
}

/* The handler is deoptimised, and only its exception's return shows where that led. */
static void an_exception_return_settles_a_jump(void **state)
{
    const char *path =
        scratch_file("deopt.wk", "version 1\nruntime native\nset stack-fill=stale\n"
                                 "func main\ndeopt lazy after=1\nend\nswitch-task f1\n"
                                 "func f1\ninterrupt main times=1\n");
    assert_string_equal(query(text_of("run %s --arch cortex-m --walker cfi", path),
                              ".runs[0] | [(.findings | length), .[\"partly-judged\"] // 0]"),
                        "[0,0]");
}

static void each_dead_end_is_named(void **state)
{
    static const struct {
        const char *reset, *handler;
        int status;
        const char *words;
    } cases[] = {
        {"nop; b .", "bx lr", 0, "waits for an interrupt that nothing here will raise"},
        {"1: wfi; b 1b", "bx lr", 0, "waits for an interrupt that nothing here will raise"},
        {"1: wfe; b 1b", "bx lr", 0, "waits for an interrupt that nothing here will raise"},
        {"cpsid i; 1: wfi; b 1b", "bx lr", 0, "waits for an interrupt"},
        {"cpsid i; b .", "bx lr", 3, "loops for ever with interrupts masked"},
        {"movs r0, #64; msr basepri, r0; b .", "bx lr", 3, "loops for ever with interrupts masked"},
        {"ldr r0, =0xe000e100; movs r1, #4; str r1, [r0]; b .", "bx lr", 0, "--signal 18 raises"},
        {"ldr r0, =0x40000000; 1: ldr r1, [r0]; cmp r1, #0; beq 1b", "bx lr", 3, "was polled"},
        {"ldr r0, =0x30000000; ldr r0, [r0]", "b .", 3, "read of unmapped address 0x30000000"},
        {"svc 0", "b .", 3, "the handler of exception 11 waits for ever"},
        {"svc 0", "svc 0", 3, "svc where its exception cannot be taken"},
        {"ldr r0, =0x20000008; mov sp, r0; svc 0", "bx lr", 3, "no room for its frame"},
        {"svc 0", "ldr r0, =0xfffffff1; bx r0", 3, "whose xPSR has the other mode"},
        {"ldr r0, =0xe000ed0c; ldr r1, =0x05fa0004; str r1, [r0]; b .", "bx lr", 3, "a reset"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++)
        assert_command(text_of("run %s", assemble(cases[i].reset, cases[i].handler)),
                       cases[i].status, cases[i].words);
}

static void the_timer_wakes_a_sleeper(void **state)
{
    const char *path = assemble("ldr r0, =0xe000e010; ldr r1, =1000000; str r1, [r0, #4]\n"
                                "movs r1, #7; str r1, [r0]; 1: wfi; cmp r4, #3; bne 1b; exit",
                                "adds r4, #1; bx lr");
    assert_string_equal(query(text_of("run %s --max-steps 100", path), OUTCOME), CLEAN);
}

static void newlib_prints_and_exits_but_opens_no_file(void **state)
{
    need_program("arm-none-eabi-gcc");
    const char *forbidden = scratch_path("forbidden");
    const char *source = scratch_file(
        "hello.c", text_of("#include <stdio.h>\nint main(void) { printf(\"%%s %%d\\n\", \"hello\", "
                           "6 * 7); return fopen(\"%s\", \"w\") ? 1 : 5; }",
                           forbidden));
    must_run(GCC "-O1 --specs=rdimon.specs %s -o %s.elf", source, source);
    const char *run = text_of("run %s.elf --within main --only main", source);
    assert_command(run, 0, "hello 42\n");
    assert_command(run, 0, "exited with status 5");
    assert_command(run, 0, "request 0x01 failed");
    must_run("test ! -e %s", forbidden);
}

static void the_attributes_of_an_object_choose_its_target(void **state)
{
    need_program("arm-none-eabi-gcc");
    const char *source = scratch_file(
        "call.s", ".syntax unified; .thumb; .globl f; .type f, %function; f: .cfi_startproc\n"
                  "push {lr}; .cfi_def_cfa_offset 4; .cfi_offset lr, -4\n"
                  ".if BARE; svc 1; mrs r0, psp; .endif; pop {pc}; .cfi_endproc; .size f, . - f\n");
    const char *call = text_of("run %s.o --call f", source);
    must_run("arm-none-eabi-as -mcpu=cortex-m0 --defsym BARE=1 %s -o %s.o", source, source);
    assert_string_equal(query(call, OUTCOME), CLEAN);
    assert_command(text_of("explain --step 4 %s.o --call f", source), 0, "[exception]");
    must_run("arm-none-eabi-as -mcpu=cortex-a7 --defsym BARE=0 %s -o %s.o", source, source);
    assert_string_equal(query(call, OUTCOME), "[0,\"arm\",\"complete\",0]");
}

/* `inner` runs with every frame record built, in a handler over a task on the process stack. */
static void a_guest_walker_runs_as_a_fault_handler(void **state)
{
    const char *path = assemble_with(
        "-O1 walkers/examples/guest_cortex_m.c",
        "ldr r0, =0x20001000; msr psp, r0; movs r0, #2; msr control, r0; bl task; exit\n"
        ".type task, %function; task: push {r7, lr}; mov r7, sp; svc 0; pop {r7, pc}; .size task, "
        ". - task\n"
        ".type inner, %function; inner: nop; nop; pop {r7, pc}; .size inner, . - inner\n"
        ".type wild, %function; wild: ldr r0, =0x30000000; ldr r0, [r0]; .size wild, . - wild",
        "push {r7, lr}; mov r7, sp; b inner");
    const char *run = text_of("run %s --walker guest:fault_backtrace", path);
    const char *verdicts = "[.runs[0] | .status, (.verdicts | with_entries(select(.value > 0)))]";
    assert_string_equal(query(text_of("%s --only inner", run), verdicts),
                        "[\"complete\",{\"exact\":3}]");
    /* Before the handler has its record, the walk goes straight to the task's caller. */
    assert_string_equal(query(text_of("%s --only handler", run), verdicts),
                        "[\"complete\",{\"exact\":1,\"missing-frame\":2}]");
    assert_command(text_of("run %s --walker guest:wild --only inner", path), 1, "wild-read");
}

static void what_was_written_for_the_other_targets_still_passes(void **state)
{
    const char *path = two_frames("older.wk", "");
    const char *baseline = scratch_path("older.baseline");
    const char *on_cortex_m = "[.exit, any(.runs[]; .arch == \"cortex-m\")]";
    const char *run = text_of("run %s --walker fp", path);
    assert_string_equal(query(run, on_cortex_m), "[1,false]");
    shell(WALKCHECK " %s --write-baseline %s", run, baseline);
    assert_string_equal(query(text_of("%s --arch all --baseline %s", run, baseline), on_cortex_m),
                        "[0,true]");
    assert_string_equal(query("run padded-frame --walker cfi", on_cortex_m), "[0,true]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_frames_are_qemus),
        cmocka_unit_test(cfi_is_exact_across_interrupts_and_tasks),
        cmocka_unit_test(a_wrong_table_is_blamed_beneath_a_handler),
        cmocka_unit_test(an_interrupt_can_come_at_any_step),
        cmocka_unit_test(masks_and_priorities_hold_an_interrupt_back),
        cmocka_unit_test(a_peripheral_reads_as_zero),
        cmocka_unit_test(ram_may_lie_among_the_peripherals),
        cmocka_unit_test(the_heap_may_be_in_another_bank_than_the_stack),
        cmocka_unit_test(advice_holds_with_sp_at_the_end_of_ram),
        cmocka_unit_test(an_exception_return_settles_a_jump),
        cmocka_unit_test(each_dead_end_is_named),
        cmocka_unit_test(the_timer_wakes_a_sleeper),
        cmocka_unit_test(newlib_prints_and_exits_but_opens_no_file),
        cmocka_unit_test(the_attributes_of_an_object_choose_its_target),
        cmocka_unit_test(a_guest_walker_runs_as_a_fault_handler),
        cmocka_unit_test(what_was_written_for_the_other_targets_still_passes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
