/* A plug-in that uses only the released interface. It walks the guest of interface_test.c from
 * `probe`, in any released form.
 *
 * Options: FORM [FLAW FRAME], as in "packed sp 3". FLAW is what it gets wrong in that frame. */
#include <elf.h>
#include <stdio.h>
#include <walkcheck/walker.h>

static struct {
    char form[16];
    char flaw[16];
    uint32_t flawed_frame;
    int32_t counter; /* the one callee-saved register, besides fp, that the guest changes */
} options;

struct caller {
    uint32_t index;
    uint64_t pc;
    uint64_t sp;
    uint64_t fp;
    uint64_t counter;
};

static bool is_form(const char *form)
{
    return strcmp(options.form, form) == 0;
}

static enum wk_open_status open_program(struct wk_setup *setup, void **state)
{
    (void)state;
    const uint32_t machine = setup->target->elf_machine;
    options.counter = machine == EM_X86_64 ? 3 : machine == EM_AARCH64 ? 19 : 4;
    options.flaw[0] = '\0';
    // NOLINTNEXTLINE(cert-err34-c): the test writes the number
    if (sscanf(setup->options, "%15s %15s %u", options.form, options.flaw, &options.flawed_frame) >
        0)
        return WK_OPEN_READY;
    setup->reason = "needs a form";
    return WK_OPEN_FAILED;
}

/* `probe` is a bare leaf. Every other function has a frame record, and the counter two words
 * below it. False past the outermost frame. */
static bool step(struct wk_snapshot *snapshot, struct caller *caller)
{
    const struct wk_target *target = snapshot->target;
    const uint64_t word = target->word_size;
    if (caller->index++ == 0) {
        const bool is_pushed = target->link == WK_REG_NONE;
        const uint64_t sp = wk_reg(snapshot, target->sp);
        caller->pc = is_pushed ? wk_load_word(snapshot, sp) : wk_reg(snapshot, target->link);
        caller->sp = is_pushed ? sp + word : sp;
        caller->fp = wk_reg(snapshot, target->fp);
        caller->counter = wk_regs(snapshot, 1ULL << options.counter)[options.counter];
        return true;
    }
    const uint64_t record = caller->fp;
    caller->sp = record + 2 * word;
    return record && wk_read_word(snapshot, record, &caller->fp) &&
           wk_read_word(snapshot, record + word, &caller->pc) &&
           wk_read_word(snapshot, record - 2 * word, &caller->counter);
}

static struct caller as_reported(struct caller caller)
{
    if (caller.index == options.flawed_frame) {
        caller.pc += strcmp(options.flaw, "pc") == 0 ? 0x100000 : 0;
        caller.sp += strcmp(options.flaw, "sp") == 0 ? 16 : 0;
        caller.counter += strcmp(options.flaw, "register") == 0 ? 1000 : 0;
    }
    return caller;
}

static enum wk_walk_status walk_frames(struct wk_snapshot *snapshot, struct wk_walk *walk)
{
    wk_add_frame(snapshot, walk, snapshot->pc);
    for (struct caller caller = {0}; step(snapshot, &caller);) {
        const struct caller reported = as_reported(caller);
        struct wk_frame *frame = wk_add_frame(snapshot, walk, reported.pc);
        wk_claim_sp(frame, reported.sp);
        wk_claim_register(frame, snapshot->target, snapshot->target->fp, reported.fp);
        wk_claim_register(frame, snapshot->target, options.counter, reported.counter);
    }
    return WK_WALK_DONE;
}

static enum wk_walk_status walk_pcs(struct wk_snapshot *snapshot, struct wk_walk *walk)
{
    wk_add_pc(snapshot, walk, snapshot->pc);
    for (struct caller caller = {0}; step(snapshot, &caller);)
        wk_add_pc(snapshot, walk, as_reported(caller).pc);
    return WK_WALK_DONE;
}

static enum wk_walk_status walk_packed(struct wk_snapshot *snapshot, struct wk_walk *walk)
{
    uint32_t counter_index = 0;
    while (snapshot->target->saved[counter_index] != options.counter)
        counter_index++;
    uint64_t *run = walk->packed;
    for (struct caller caller = {0}; step(snapshot, &caller);) {
        if (!is_form("packed") && run - walk->packed >= WK_PACKED_PART) {
            walk->packed_end = run;
            snapshot->host->hand_over(snapshot, walk);
            run = walk->packed_end;
        }
        if (run >= walk->packed_limit)
            return WK_WALK_HUNG;
        const struct caller reported = as_reported(caller);
        run[WK_PACKED_PC] = reported.pc;
        run[WK_PACKED_SP] = reported.sp;
        run[WK_PACKED_FP] = reported.fp;
        run[WK_PACKED_MASK] = 1U << counter_index;
        run[WK_PACKED_VALUES] = reported.counter;
        run += WK_PACKED_VALUES + 1;
    }
    walk->packed_end = run;
    if (is_form("taken-back"))
        snapshot->host->take_back(snapshot, walk);
    if (is_form("unpacked"))
        return wk_unpack_walk(snapshot, walk) ? WK_WALK_DONE : WK_WALK_CRASHED;
    return WK_WALK_PACKED;
}

/* Calls each service that the walks do not, so that none can move or go unnoticed. */
static bool services_work(struct wk_snapshot *snapshot)
{
    const struct wk_host *host = snapshot->host;
    const uint64_t sp = wk_reg(snapshot, snapshot->target->sp);
    const struct wk_module *module = host->module_at(snapshot, snapshot->pc);
    const struct wk_section view = wk_view_memory(snapshot, sp);
    struct wk_function here;
    struct wk_function probe;
    uint64_t low;
    uint64_t high;
    uint8_t byte;
    host->stack_bounds(snapshot, &low, &high);
    return low <= sp && sp < high && host->read(snapshot, sp, &byte, 1) &&
           (sp - view.address >= view.size || view.bytes[sp - view.address] == byte) &&
           !host->read(snapshot, 0, &byte, 1) && module && module == host->module(snapshot, 0) &&
           module->start <= snapshot->pc && snapshot->pc < module->end &&
           memcmp(module->file, ELFMAG, SELFMAG) == 0 && host->is_code(snapshot, snapshot->pc) &&
           host->function_at(snapshot, snapshot->pc, &here) &&
           host->function_named(snapshot, "probe", &probe) && here.start == probe.start;
}

static enum wk_walk_status walk_stack(void *state, struct wk_snapshot *snapshot,
                                      struct wk_walk *walk)
{
    (void)state;
    if (!services_work(snapshot))
        return wk_decline(walk, "a service gave a wrong answer");
    if (is_form("frames"))
        return walk_frames(snapshot, walk);
    return is_form("pcs") ? walk_pcs(snapshot, walk) : walk_packed(snapshot, walk);
}

const struct wk_walker *wk_plugin(void)
{
    static const struct wk_walker walker = {
        .abi = WK_WALKER_ABI,
        .size = sizeof walker,
        .name = "released",
        .open = open_program,
        .walk = walk_stack,
    };
    return &walker;
}
