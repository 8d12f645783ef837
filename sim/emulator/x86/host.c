/* Runs one instruction on the host: from the guest into a frame, through the stub, and back. The
 * stub cannot fault, since its one address is the frame's and its floating-point exceptions are
 * masked. The guest's faults are worked out here, before anything of the guest's has changed. */
#include "emulator/x86/access.h"

enum {
    MXCSR_RAISED = 0x3f,
    MXCSR_MASKS_SHIFT = 7,
    MXCSR_DEFINED = 0xffff,
};

struct on_host {
    struct wk_substitute substitute;
    struct wk_x86_stub stub;
    struct wk_x86_access access;
    uint32_t defined_flags; /* the others that it writes are cleared, on any make of processor */
};

static void fill_slots(struct wk_emulator *emulator, const struct wk_x86_stub *stub,
                       struct wk_x86_frame *frame)
{
    const struct wk_x86_vectors *all = wk_x86_vectors(emulator);
    int ids[WK_X86_SLOTS];
    void *places[WK_X86_SLOTS];
    int count = 0;
    for (uint32_t i = 0; i < stub->slot_count; i++) {
        const struct wk_x86_slot *slot = &stub->slots[i];
        if (slot->kind == WK_X86_VECTOR)
            memcpy(frame->slots[i], all->vectors[slot->number], WK_ZMM_SIZE);
        else if (slot->kind == WK_X86_MASK)
            memcpy(frame->slots[i], &all->masks[slot->number], sizeof(uint64_t));
        else
            memset(frame->slots[i], 0, sizeof(uint64_t));
        ids[count] = slot->id;
        places[count] = frame->slots[i];
        count += slot->id != 0;
    }
    uc_reg_read_batch(emulator->engine, ids, places, count);
}

static void empty_slots(struct wk_emulator *emulator, const struct wk_x86_stub *stub,
                        struct wk_x86_frame *frame)
{
    struct wk_x86_vectors *all = wk_x86_vectors(emulator);
    for (uint32_t i = 0; i < stub->slot_count; i++) {
        const struct wk_x86_slot *slot = &stub->slots[i];
        if (!slot->is_written)
            continue;
        if (slot->kind == WK_X86_MASK)
            memcpy(&all->masks[slot->number], frame->slots[i], sizeof(uint64_t));
        if (slot->kind == WK_X86_VECTOR) {
            memcpy(all->vectors[slot->number], frame->slots[i], WK_ZMM_SIZE);
            /* VEX clears what lies beyond a ymm register; SSE keeps it. */
            if (stub->vector_size == WK_ZMM_SIZE / 2)
                memset(all->vectors[slot->number] + WK_ZMM_SIZE / 2, 0, WK_ZMM_SIZE / 2);
        }
        if (slot->id)
            uc_reg_write(emulator->engine, slot->id, frame->slots[i]);
    }
}

/* False if the guest has unmasked an exception that was raised. */
static bool call_with_mxcsr(struct wk_emulator *emulator, const struct wk_x86_stub *stub,
                            struct wk_x86_frame *frame)
{
    uint64_t mxcsr = 0;
    uc_reg_read(emulator->engine, UC_X86_REG_MXCSR, &mxcsr);
    const uint32_t unmasked = ~(uint32_t)mxcsr >> MXCSR_MASKS_SHIFT & MXCSR_RAISED;
    frame->mxcsr = ((uint32_t)mxcsr & MXCSR_DEFINED & ~unmasked) | unmasked << MXCSR_MASKS_SHIFT;
    stub->call(frame);
    const uint64_t after = mxcsr | (frame->mxcsr & MXCSR_RAISED);
    if (after != mxcsr)
        uc_reg_write(emulator->engine, UC_X86_REG_MXCSR, &after);
    return !(frame->mxcsr & unmasked);
}

static bool run(struct wk_emulator *emulator, struct wk_substitute *substitute)
{
    const struct on_host *on_host = (const struct on_host *)substitute;
    const struct wk_x86_stub *stub = &on_host->stub;
    const struct wk_x86_access *access = &on_host->access;
    struct wk_x86_frame frame;
    /* So that nothing of the host's stack can reach the guest. */
    memset(frame.memory, 0, sizeof frame.memory);
    frame.flags = 0;
    fill_slots(emulator, stub, &frame);
    const uint64_t address =
        access->size ? wk_x86_resolve(emulator, substitute, &access->address, 0) : 0;
    if (access->size && !wk_x86_begin_access(emulator, substitute, access, address, &frame))
        return false;
    if (stub->tested_flags) {
        uc_reg_read(emulator->engine, UC_X86_REG_EFLAGS, &frame.flags);
        frame.flags &= WK_X86_ARITHMETIC_FLAGS;
    }

    if (!stub->uses_mxcsr)
        stub->call(&frame);
    else if (!call_with_mxcsr(emulator, stub, &frame))
        return wk_substitute_raises(emulator, substitute, SIGFPE, NULL);

    if (access->is_store)
        wk_x86_finish_store(emulator, access, address, &frame);
    empty_slots(emulator, stub, &frame);
    if (stub->written_flags)
        wk_x86_set_flags(emulator, stub->written_flags,
                         (uint32_t)frame.flags & on_host->defined_flags);
    return true;
}

struct wk_substitute *wk_x86_on_host(struct wk_emulator *emulator,
                                     const struct wk_x86_instruction *instruction)
{
    struct on_host on_host = {.substitute.run = run};
    if (!wk_x86_make_stub(emulator, instruction, &on_host.stub))
        return NULL;
    on_host.access = wk_x86_access_of(emulator, instruction, &on_host.stub);
    if (instruction->info.cpu_flags)
        on_host.defined_flags = ~instruction->info.cpu_flags->undefined;
    return wk_copy(&on_host, sizeof on_host);
}
