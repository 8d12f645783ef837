#include "port/rig.h"

/* Code space is cut into slots. The first and last of each block of them are landings. */
#define CODE_START 0x00400000U
#define CODE_SIZE 0x01000000U
#define SLOT_SIZE 0x100U
#define BLOCK_SIZE 0x7000U

struct wk_rig {
    const struct wk_arch *arch;
    uc_engine *engine;
    uint64_t origin;
    const struct wk_code *code;
    bool left;
    struct wk_trace trace;
};

static void capture(struct wk_rig *rig, uint64_t pc, struct wk_state *state)
{
    const struct wk_arch *arch = rig->arch;
    state->pc = pc;
    for (uint32_t i = 0; i < arch->register_count; i++) {
        const int32_t number = arch->registers[i].dwarf;
        state->registers[i] = number < 0 ? 0 : wk_arch_get(arch, rig->engine, number);
    }
    uc_mem_read(rig->engine, WK_RIG_DATA, state->memory, sizeof state->memory);
}

static void on_instruction(uc_engine *engine, uint64_t pc, uint32_t size, void *context)
{
    (void)size;
    struct wk_rig *rig = context;
    if (rig->left)
        return;
    if (pc < rig->code->origin || pc >= wk_code_here(rig->code)) {
        capture(rig, pc, &rig->trace.end);
        rig->left = true;
        uc_emu_stop(engine);
    } else if (rig->trace.count < WK_RIG_STEPS) {
        capture(rig, pc, &rig->trace.steps[rig->trace.count++]);
    } else {
        uc_emu_stop(engine);
    }
}

static uc_err open_engine(struct wk_rig *rig)
{
    uc_hook hook;
    uc_err status = wk_arch_open(rig->arch, &rig->engine);
    if (!status)
        status = uc_mem_map(rig->engine, CODE_START, CODE_SIZE, UC_PROT_ALL);
    if (!status)
        status =
            uc_mem_map(rig->engine, WK_RIG_DATA, WK_RIG_DATA_SIZE, UC_PROT_READ | UC_PROT_WRITE);
    if (!status)
        status = uc_hook_add(rig->engine, &hook, UC_HOOK_CODE, on_instruction, rig, 1, 0);
    return status;
}

struct wk_rig *wk_rig_create(const struct wk_arch *arch, struct wk_item *item)
{
    if (arch->register_count >= WK_RIG_REGISTERS) {
        wk_add_gap(item, "the table has more than %d registers", WK_RIG_REGISTERS - 1);
        return NULL;
    }
    struct wk_rig *rig = WK_NEW(struct wk_rig);
    rig->arch = arch;
    rig->origin = CODE_START;
    const uc_err status = open_engine(rig);
    if (!status)
        return rig;
    wk_add_gap(item, "Unicorn does not start: %s", uc_strerror(status));
    wk_rig_destroy(rig);
    return NULL;
}

void wk_rig_destroy(struct wk_rig *rig)
{
    if (rig->engine)
        uc_close(rig->engine);
    free(rig);
}

uint64_t wk_rig_next_origin(struct wk_rig *rig)
{
    rig->origin += SLOT_SIZE;
    if ((rig->origin - CODE_START) % BLOCK_SIZE == BLOCK_SIZE - SLOT_SIZE)
        rig->origin += 2 * SLOT_SIZE;
    return rig->origin;
}

/* An instruction for the hook to stop at, and one that ends Unicorn's translation. */
static void write_stop(struct wk_rig *rig, uint64_t address)
{
    struct wk_code stop = {.origin = address};
    rig->arch->emit(&stop, &(struct wk_op){.kind = WK_OP_NOP});
    rig->arch->emit(&stop, &(struct wk_op){.kind = WK_OP_TRAP});
    uc_mem_write(rig->engine, address, stop.bytes.items, stop.bytes.count);
    wk_code_clear(&stop);
}

uint64_t wk_rig_landing(struct wk_rig *rig, bool forward)
{
    const uint64_t block = rig->origin - (rig->origin - CODE_START) % BLOCK_SIZE;
    /* The odd offset exercises the low bits of a branch. */
    const uint64_t landing =
        block + (forward ? BLOCK_SIZE - SLOT_SIZE : 0) + 23 * rig->arch->instruction_alignment;
    write_stop(rig, landing);
    return landing;
}

const struct wk_trace *wk_rig_run(struct wk_rig *rig, const struct wk_code *code,
                                  const struct wk_state *start)
{
    const struct wk_arch *arch = rig->arch;
    uc_mem_write(rig->engine, code->origin, code->bytes.items, code->bytes.count);
    write_stop(rig, wk_code_here(code));
    uc_mem_write(rig->engine, WK_RIG_DATA, start->memory, sizeof start->memory);
    for (uint32_t i = 0; i < arch->register_count; i++) {
        if (arch->registers[i].dwarf >= 0)
            wk_arch_set(arch, rig->engine, arch->registers[i].dwarf, start->registers[i]);
    }
    rig->code = code;
    rig->left = false;
    rig->trace.count = 0;
    const uc_err status = uc_emu_start(rig->engine, code->origin | arch->mode_bit, 0, 0, 0);
    if (!rig->left)
        capture(rig, 0, &rig->trace.end);
    rig->trace.error = rig->left ? UC_ERR_OK : status ? status : UC_ERR_EXCEPTION;
    return &rig->trace;
}
