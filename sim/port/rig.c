#include "port/rig.h"

#include "base/random.h"

#include <string.h>
#include <sys/mman.h>

/* Code space is cut into slots. The first and last of each block of them are landings. */
#define CODE_START 0x00400000U
#define CODE_SIZE 0x01000000U
#define SLOT_SIZE 0x100U
#define BLOCK_SIZE 0x7000U

struct wk_rig {
    const struct wk_arch *arch;
    struct wk_emulator *emulator;
    struct wk_checkpoint *clean;
    uint8_t *code_space; /* which the code itself cannot write */
    uint64_t origin;
    const struct wk_code *code;
    bool left;
    struct wk_trace trace;
};

static void capture(struct wk_rig *rig, uint64_t pc, struct wk_state *state)
{
    const struct wk_arch *arch = rig->arch;
    state->pc = pc;
    for (int32_t i = 0; i < (int32_t)arch->register_count; i++)
        state->registers[i] = arch->registers[i].dwarf < 0 ? 0 : wk_emulator_get(rig->emulator, i);
    wk_emulator_get_others(rig->emulator, arch->convention, state->others);
    wk_emulator_read(rig->emulator, WK_RIG_DATA, state->memory, sizeof state->memory);
}

static void on_instruction(struct wk_engine *unused, uint64_t pc, uint32_t size, void *context)
{
    (void)unused, (void)size;
    struct wk_rig *rig = context;
    if (rig->left)
        return;
    rig->left = pc < rig->code->origin || pc >= wk_code_here(rig->code);
    if (rig->left)
        capture(rig, pc, &rig->trace.end);
    if (rig->left || rig->trace.count == WK_RIG_STEPS)
        wk_emulator_stop(rig->emulator);
    else
        capture(rig, pc, &rig->trace.steps[rig->trace.count++]);
}

struct wk_rig *wk_rig_create(const struct wk_arch *arch, struct wk_item *item)
{
    struct wk_error error = {"the table has too many registers"};
    struct wk_emulator *emulator =
        arch->register_count < WK_RIG_REGISTERS ? wk_emulator_open(arch, &error) : NULL;
    if (!emulator) {
        wk_add_gap(item, "%s", error.message);
        return NULL;
    }
    struct wk_rig *rig = WK_NEW(struct wk_rig);
    *rig = (struct wk_rig){.arch = arch, .emulator = emulator, .origin = CODE_START};
    rig->code_space =
        mmap(NULL, CODE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (rig->code_space == MAP_FAILED)
        abort();
    wk_emulator_map(emulator, CODE_START, CODE_SIZE, WK_PROT_READ | WK_PROT_EXEC, rig->code_space);
    wk_emulator_map(emulator, WK_RIG_DATA, WK_RIG_DATA_SIZE, WK_PROT_READ | WK_PROT_WRITE, NULL);
    wk_emulator_on_instruction(emulator, on_instruction, rig);
    struct wk_random random = {1};
    for (uint32_t i = 0; i < arch->convention->other_count; i++)
        wk_emulator_set_wide(emulator, wk_dense_number(arch, arch->convention->others[i].number),
                             (uint64_t[]){wk_random_next(&random), wk_random_next(&random)});
    rig->clean = wk_emulator_save(emulator);
    return rig;
}

void wk_rig_destroy(struct wk_rig *rig)
{
    wk_checkpoint_destroy(rig->clean);
    wk_emulator_close(rig->emulator);
    munmap(rig->code_space, CODE_SIZE);
    free(rig);
}

void wk_rig_reset(struct wk_rig *rig)
{
    wk_emulator_restore(rig->emulator, rig->clean);
}

uint64_t wk_rig_next_origin(struct wk_rig *rig)
{
    rig->origin += SLOT_SIZE;
    if ((rig->origin - CODE_START) % BLOCK_SIZE == BLOCK_SIZE - SLOT_SIZE)
        rig->origin += 2 * SLOT_SIZE;
    return rig->origin;
}

static void write_code(struct wk_rig *rig, const struct wk_code *code)
{
    const uint64_t offset = code->origin - CODE_START;
    if (code->bytes.count && offset + code->bytes.count <= CODE_SIZE)
        memcpy(rig->code_space + offset, code->bytes.items, code->bytes.count);
}

/* An instruction for the hook to stop at, and one that ends the emulator's translation. */
static void write_stop(struct wk_rig *rig, uint64_t address)
{
    struct wk_code stop = {.origin = address};
    rig->arch->emit(&stop, &(struct wk_op){.kind = WK_OP_NOP});
    rig->arch->emit(&stop, &(struct wk_op){.kind = WK_OP_TRAP});
    write_code(rig, &stop);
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
    write_code(rig, code);
    WK_EACH (address, &code->instructions) /* so that it knows which registers may change */
        wk_emulator_vet(rig->emulator, rig->code_space + (*address - CODE_START), 0);
    write_stop(rig, wk_code_here(code));
    wk_emulator_write(rig->emulator, WK_RIG_DATA, start->memory, sizeof start->memory);
    for (uint32_t i = 0; i < arch->register_count; i++) {
        if (arch->registers[i].dwarf >= 0)
            wk_emulator_set(rig->emulator, (int32_t)i, start->registers[i]);
    }
    rig->code = code;
    rig->left = false;
    rig->trace.count = 0;
    const struct wk_trap trap = wk_emulator_run(rig->emulator, code->origin | arch->mode_bit, 0);
    rig->trace.trap = trap;
    rig->trace.error = rig->left ? NULL : trap.signal ? strsignal(trap.signal) : "it stops early";
    if (!rig->left)
        capture(rig, 0, &rig->trace.end);
    return &rig->trace;
}
