/* Running. Hooks only note why the engine stops, since its state is whole only between runs. */
#include "emulator/cpu.h"

/* How far below sp a function may store before it moves sp. */
#define STACK_REACH 4096
#define TAG_SHIFT 56

static uint64_t pc_register(struct wk_emulator *emulator)
{
    return wk_emulator_get(emulator, emulator->pc_number);
}

static uint64_t running_pc(struct wk_emulator *emulator)
{
    return emulator->cpu->stale_pc ? emulator->last_pc : pc_register(emulator);
}

void wk_note_memory_fault(struct wk_emulator *emulator, uint32_t access, uint64_t address)
{
    const struct wk_mapping *untagged =
        emulator->cpu->has_tags && address >> TAG_SHIFT && access != WK_PROT_EXEC
            ? wk_mapping_at(&emulator->mappings, address & ((UINT64_C(1) << TAG_SHIFT) - 1))
            : NULL;
    if (untagged && untagged->permissions & access) {
        emulator->trap = (struct wk_trap){.kind = WK_TRAP_INSTRUCTION,
                                          .pc = running_pc(emulator),
                                          .cause = " (tagged addresses are not emulated)"};
        return;
    }
    emulator->trap = (struct wk_trap){.kind = WK_TRAP_MEMORY,
                                      .pc = access == WK_PROT_EXEC ? address : running_pc(emulator),
                                      .signal = SIGSEGV,
                                      .access = access,
                                      .address = address};
    /* Unicorn lets the failed instruction go on to change registers. */
    wk_checkpoint_destroy(emulator->at_fault);
    emulator->at_fault = wk_emulator_save(emulator);
}

static bool is_executable(struct wk_emulator *emulator, uint64_t address)
{
    const struct wk_mapping *mapping = wk_mapping_at(&emulator->mappings, address);
    return mapping && mapping->permissions & WK_PROT_EXEC;
}

static void on_exception(uc_engine *engine, uint32_t number, void *context)
{
    struct wk_emulator *emulator = context;
    struct wk_trap *trap = &emulator->trap;
    uc_emu_stop(engine);
    if (trap->kind != WK_TRAP_NONE)
        return;
    *trap =
        (struct wk_trap){.kind = WK_TRAP_EXCEPTION, .pc = running_pc(emulator), .number = number};
    for (const struct wk_exception *known = emulator->cpu->exceptions; known->signal; known++) {
        if (known->number != number)
            continue;
        trap->pc -= known->overrun == WK_ONE_INSTRUCTION
                        ? wk_emulator_mode(emulator)->instruction_alignment
                        : (uint32_t)known->overrun;
        trap->cause = known->cause;
        if (known->signal != WK_EXCEPTION_SYSTEM_CALL)
            trap->signal = known->signal;
        else if (emulator->in_linux || emulator->arch->runs_firmware)
            trap->kind = WK_TRAP_SYSTEM_CALL;
    }
    /* A stale pc is that of code which ran, so any other is where a jump went. */
    if (emulator->cpu->hides_unmapped && trap->signal == SIGSEGV &&
        !is_executable(emulator, pc_register(emulator)))
        wk_note_memory_fault(emulator, WK_PROT_EXEC, pc_register(emulator));
}

static void on_call_instruction(uc_engine *engine, void *context)
{
    struct wk_emulator *emulator = context;
    emulator->trap = (struct wk_trap){.kind = WK_TRAP_SYSTEM_CALL, .pc = pc_register(emulator)};
    uc_emu_stop(engine);
}

static bool on_bad_access(uc_engine *engine, uc_mem_type type, uint64_t address, int size,
                          int64_t value, void *context)
{
    (void)engine, (void)value;
    struct wk_emulator *emulator = context;
    if (type == UC_MEM_WRITE_PROT && emulator->maps_read_only &&
        emulator->guard(emulator->guard_context, address, (uint32_t)size))
        return true;
    if (emulator->map_on_demand && emulator->map_on_demand(emulator->map_context, address))
        return true;
    if (emulator->trap.kind != WK_TRAP_NONE)
        return false;
    const bool fetching = type == UC_MEM_FETCH_UNMAPPED || type == UC_MEM_FETCH_PROT;
    const bool writing = type == UC_MEM_WRITE_UNMAPPED || type == UC_MEM_WRITE_PROT;
    const uint32_t data_access = writing ? WK_PROT_WRITE : WK_PROT_READ;
    wk_note_memory_fault(emulator, fetching ? WK_PROT_EXEC : data_access, address);
    return false;
}

/* Stands before the instruction hook where pc goes stale: a second hook would cost more. */
static void note_pc(uc_engine *engine, uint64_t pc, uint32_t size, void *context)
{
    struct wk_emulator *emulator = context;
    emulator->jumped = pc != emulator->last_pc + emulator->last_size;
    emulator->last_pc = pc;
    emulator->last_size = size;
    if (emulator->map_on_demand && emulator->cpu->hides_unmapped)
        emulator->map_on_demand(emulator->map_context,
                                wk_emulator_get(emulator, emulator->arch->target.sp) - STACK_REACH);
    if (emulator->substitutes)
        wk_screen_instruction((struct wk_engine *)engine, pc, size, emulator);
    else if (emulator->on_instruction)
        emulator->on_instruction((struct wk_engine *)engine, pc, size,
                                 emulator->instruction_context);
}

void wk_emulator_hook_traps(struct wk_emulator *emulator)
{
    uc_hook hook;
    uc_hook_add(emulator->engine, &hook, UC_HOOK_INTR, on_exception, emulator, 1, 0);
    uc_hook_add(emulator->engine, &hook, UC_HOOK_MEM_INVALID, on_bad_access, emulator, 1, 0);
    if (emulator->cpu->stale_pc)
        uc_hook_add(emulator->engine, &hook, UC_HOOK_CODE, note_pc, emulator, 1, 0);
}

void wk_emulator_enter_linux(struct wk_emulator *emulator)
{
    const struct wk_cpu *cpu = emulator->cpu;
    uc_hook hook;
    emulator->in_linux = true;
    emulator->substitutes = WK_NEW(struct wk_substitutes);
    if (emulator->on_instruction && !cpu->stale_pc)
        uc_hook_del(emulator->engine, emulator->instruction_hook);
    if (!cpu->stale_pc && emulator->hook_is_coarse)
        uc_hook_add(emulator->engine, &hook, UC_HOOK_BLOCK, wk_screen_block, emulator, 1, 0);
    else if (!cpu->stale_pc)
        uc_hook_add(emulator->engine, &hook, UC_HOOK_CODE, wk_screen_instruction, emulator, 1, 0);
    if (cpu->call_instruction)
        uc_hook_add(emulator->engine, &hook, UC_HOOK_INSN, on_call_instruction, emulator, 1, 0,
                    cpu->call_instruction);
    if (cpu->enter_linux)
        cpu->enter_linux(emulator);
}

void wk_emulator_on_instruction(struct wk_emulator *emulator, wk_instruction_hook *hook,
                                void *context)
{
    const bool is_same =
        hook == emulator->on_instruction && context == emulator->instruction_context;
    if (!is_same && !emulator->cpu->stale_pc && !emulator->substitutes) {
        if (emulator->on_instruction)
            uc_hook_del(emulator->engine, emulator->instruction_hook);
        if (hook)
            uc_hook_add(emulator->engine, &emulator->instruction_hook, UC_HOOK_CODE, hook, context,
                        1, 0);
    }
    emulator->on_instruction = hook;
    emulator->instruction_context = context;
}

void wk_emulator_on_start(struct wk_emulator *emulator, void (*hook)(void *context), void *context)
{
    emulator->on_start = hook;
    emulator->start_context = context;
}

void wk_emulator_coarsen_hook(struct wk_emulator *emulator)
{
    emulator->hook_is_coarse = true;
}

bool wk_emulator_hides_unmapped(const struct wk_emulator *emulator)
{
    return emulator->cpu->hides_unmapped;
}

void wk_emulator_map_on_demand(struct wk_emulator *emulator,
                               bool (*map)(void *context, uint64_t address), void *context)
{
    emulator->map_on_demand = map;
    emulator->map_context = context;
}

/* The instruction is shown to the hook like any other, which may stop the run itself. */
static struct wk_trap refuse(struct wk_emulator *emulator, uint64_t pc)
{
    note_pc(emulator->engine, pc, sizeof(uint32_t), emulator);
    return emulator->trap.kind != WK_TRAP_NONE ? emulator->trap
                                               : (struct wk_trap){.kind = WK_TRAP_INSTRUCTION,
                                                                  .pc = pc,
                                                                  .cause = " (it is not emulated)"};
}

/* For a run that ended with no word from any hook. */
static struct wk_trap silent_trap(struct wk_emulator *emulator, uc_err status, uint64_t until)
{
    const uint64_t pc = pc_register(emulator);
    const uint64_t running = running_pc(emulator);
    if (status == UC_ERR_INSN_INVALID)
        return (struct wk_trap){.kind = WK_TRAP_INSTRUCTION, .pc = running, .signal = SIGILL};
    if (status != UC_ERR_OK)
        return (struct wk_trap){
            .kind = WK_TRAP_FAILURE, .pc = running, .cause = uc_strerror(status)};
    if (until &&
        (pc == until || (emulator->cpu->stale_pc && running + emulator->last_size == until)))
        return (struct wk_trap){.kind = WK_TRAP_END, .pc = until};
    if (wk_is_untranslatable(emulator, pc))
        return refuse(emulator, pc);
    if (wk_is_untranslatable(emulator, running + emulator->last_size))
        return refuse(emulator, running + emulator->last_size);
    return (struct wk_trap){.kind = WK_TRAP_HALT, .pc = running};
}

struct wk_trap wk_emulator_run(struct wk_emulator *emulator, uint64_t from, uint64_t until)
{
    emulator->trap.kind = WK_TRAP_NONE;
    emulator->copy_is_of_this_run = false;
    emulator->has_run = true;
    if (emulator->on_start)
        emulator->on_start(emulator->start_context);
    emulator->until = until;
    wk_set_exits(emulator, until);
    const uc_err status = uc_emu_start(emulator->engine, from, until, 0, 0);
    if (emulator->trap.kind == WK_TRAP_NONE)
        emulator->trap = silent_trap(emulator, status, until);
    return emulator->trap;
}

void wk_emulator_stop(struct wk_emulator *emulator)
{
    if (emulator->trap.kind == WK_TRAP_NONE)
        emulator->trap = (struct wk_trap){.kind = WK_TRAP_STOPPED};
    uc_emu_stop(emulator->engine);
}

bool wk_emulator_can_pause(const struct wk_emulator *emulator)
{
    return emulator->trap.kind == WK_TRAP_NONE && (!emulator->cpu->loses_flags || emulator->jumped);
}

bool wk_emulator_can_resume_at(struct wk_emulator *emulator, const uint8_t *code, size_t before)
{
    const struct wk_cpu *cpu = emulator->cpu;
    return !cpu->cannot_resume_at || !cpu->cannot_resume_at(emulator->engine, code, before);
}

const char *wk_emulator_vet(struct wk_emulator *emulator, const uint8_t *code, uint32_t variants)
{
    return emulator->cpu->vet ? emulator->cpu->vet(emulator, code, variants) : NULL;
}
