/* A walker in the guest runs as a fault handler does, on a second emulator over the same memory. */
#include "machine/firmware/core.h"

#include <stdio.h>

/* For the walker's context and its pcs. It goes where no device is, and the image has no memory. */
#define SCRATCH_SPACE ((struct wk_range){0xc0000000, 0xe0000000})
#define SCRATCH_SIZE (WK_PAGE + WK_MAX_PROBE_WORDS * sizeof(uint32_t))

/* What a handler's first instructions usually hand to its C part. */
struct context {
    uint32_t frame;
    uint32_t exception_return;
    uint32_t r4_to_r11[8];
};

static bool on_store(void *memory, uint64_t address, uint32_t size)
{
    return wk_memory_remember_store(memory, address, size);
}

static struct wk_machine *create_probe(struct wk_machine *machine, uint64_t scratch)
{
    struct wk_machine *probe = WK_NEW(struct wk_machine);
    struct wk_error ignored;
    *probe = (struct wk_machine){.launch = machine->launch,
                                 .arch = machine->arch,
                                 .emulator = wk_emulator_open(machine->arch, &ignored),
                                 .firmware = WK_NEW(struct wk_firmware)};
    if (!probe->emulator)
        abort();
    struct wk_memory *memory = &probe->memory;
    wk_emulator_guard_stores(probe->emulator, on_store, memory);
    wk_memory_open(memory, probe->emulator);
    wk_memory_borrow(memory, &machine->memory, (struct wk_range){scratch, scratch + SCRATCH_SIZE});
    memory->journal = WK_NEW(struct wk_journal);
    wk_memory_add(memory, memory->own[0], WK_READ_WRITE);
    wk_memory_mirror(memory);
    wk_peripherals_map(probe);
    return probe;
}

/* The walker sees the system registers as they are, but no interrupt or fault is taken. */
static void copy_system(struct wk_firmware *probe, const struct wk_firmware *firmware)
{
    probe->nvic = firmware->nvic;
    probe->systick = firmware->systick;
    probe->vectors = firmware->vectors;
    probe->poll.count = 0;
    probe->pause.is_asked = false;
    memcpy(probe->system_words, firmware->system_words, sizeof probe->system_words);
    wk_nvic_put(&probe->nvic, probe->nvic.active, WK_NMI, true);
}

static bool enter(struct wk_machine *probe, struct wk_machine *machine, struct wk_probe_call *call)
{
    const struct wk_arch *arch = machine->arch;
    struct wk_checkpoint *registers = wk_emulator_save(machine->emulator);
    wk_emulator_restore(probe->emulator, registers);
    wk_checkpoint_destroy(registers);
    /* A snapshot's registers may have been damaged, but the processor needs an sp to push at. */
    for (int32_t n = 0; call->snapshot && n <= arch->target.link; n++)
        if (n != arch->target.sp && call->snapshot->loaded >> n & 1)
            wk_machine_set(probe, n, call->snapshot->registers[n]);
    copy_system(probe->firmware, machine->firmware);
    if (!wk_exception_push(probe, WK_HARD_FAULT, call->pc))
        return false;
    struct context context = {.exception_return =
                                  (uint32_t)wk_machine_get(probe, arch->target.link)};
    context.frame = (uint32_t)wk_machine_get(
        probe, context.exception_return & WK_RETURN_PROCESS_STACK ? WK_REG_PSP : WK_REG_MSP);
    for (size_t i = 0; i < WK_COUNT(context.r4_to_r11); i++)
        context.r4_to_r11[i] = (uint32_t)wk_machine_get(probe, arch->target.saved[i]);
    const uint64_t scratch = probe->memory.own[0].start;
    wk_memory_write(&probe->memory, scratch, &context, sizeof context, 0);
    const uint64_t arguments[] = {scratch, scratch + WK_PAGE, call->max};
    for (size_t i = 0; i < WK_COUNT(arguments); i++)
        wk_machine_set(probe, arch->convention->arguments[i], arguments[i]);
    call->trampoline = context.exception_return & arch->target.code_mask;
    wk_machine_jump(probe, call->function | arch->mode_bit);
    return true;
}

static enum wk_probe_ending run(struct wk_machine *probe, struct wk_machine *machine,
                                struct wk_probe_call *call)
{
    const bool has_entered = enter(probe, machine, call);
    probe->ended = false;
    if (has_entered && !wk_machine_run_unseen(probe, 0, call->max_steps)) {
        snprintf(call->detail, sizeof call->detail, "still running after %" PRIu64 " instructions",
                 call->max_steps);
        return WK_PROBE_HUNG;
    }
    if (!has_entered || !probe->reached_stop) {
        snprintf(call->detail, sizeof call->detail, "%.159s",
                 probe->ending.kind == WK_ENDED_BY_EXIT ? "asked to exit"
                                                        : probe->ending.cause.message);
        return has_entered && probe->trap.kind == WK_TRAP_MEMORY &&
                       probe->trap.access == WK_PROT_READ
                   ? WK_PROBE_WILD_READ
                   : WK_PROBE_CRASHED;
    }
    call->count = wk_machine_get(probe, probe->arch->convention->result);
    const uint64_t words = probe->memory.own[0].start + WK_PAGE;
    for (size_t i = 0; i < WK_MIN(call->count, call->max) * call->frame_words; i++)
        wk_machine_read_word(probe, words + i * sizeof(uint32_t), &call->words[i]);
    return WK_PROBE_RETURNED;
}

enum wk_probe_ending wk_firmware_probe(struct wk_machine *machine, struct wk_probe_call *call)
{
    if (!machine->probe) {
        const uint64_t scratch = wk_memory_find_gap(&machine->memory, SCRATCH_SPACE, SCRATCH_SIZE);
        if (!scratch) {
            snprintf(call->detail, sizeof call->detail, "the image leaves no room for its frames");
            return WK_PROBE_CRASHED;
        }
        machine->probe = create_probe(machine, scratch);
    }
    struct wk_machine *probe = machine->probe;
    wk_memory_mirror(&probe->memory);
    wk_memory_begin(&probe->memory);
    probe->modules = machine->modules;
    call->count = 0;
    const enum wk_probe_ending ending = run(probe, machine, call);
    memset(&probe->modules, 0, sizeof probe->modules);
    wk_memory_undo(&probe->memory);
    return ending;
}
