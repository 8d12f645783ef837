/* `fp-prologue`: the frame-pointer chain, started from where the interrupted function's code shows
 * its return address and its caller's frame pointer to be. */
#include "analysis.h"

#include <elf.h>
#include <stdlib.h>

struct instruction_set {
    uint32_t elf_machine;
    wk_decoder *decode;
    /* Where one machine has two sets. Bit 0 of a return address is set for the second. */
    const char *name;
    int32_t fp;
};

static const struct instruction_set instruction_sets[] = {
    {EM_386, .decode = wk_decode_x86},       {EM_X86_64, .decode = wk_decode_x86},
    {EM_ARM, wk_decode_arm, "arm", 11},      {EM_ARM, wk_decode_thumb, "thumb", 7},
    {EM_AARCH64, .decode = wk_decode_arm64}, {EM_RISCV, .decode = wk_decode_riscv},
    {EM_PPC, .decode = wk_decode_ppc},       {EM_MIPS, .decode = wk_decode_mips},
    {EM_S390, .decode = wk_decode_s390x},
};

struct prologue_walker {
    const struct wk_chain_layout *layout;
    struct wk_analysis analyses[2];
    const char *first_set; /* its name if there are two, or NULL */
    bool started;
    uint64_t generation;
    struct wk_function entry; /* the program's; it has no caller */
};

/* One frame of the walk. */
struct cursor {
    struct wk_analysis *analysis;
    uint64_t record;
    uint64_t return_address;
};

static enum wk_open_status open_prologue(struct wk_setup *setup, void **state)
{
    struct prologue_walker walker = {.layout = wk_chain_layout_for(setup)};
    if (!walker.layout)
        return WK_OPEN_NOT_APPLICABLE;
    size_t count = 0;
    for (size_t i = 0; i < sizeof instruction_sets / sizeof instruction_sets[0]; i++) {
        const struct instruction_set *set = &instruction_sets[i];
        if (set->elf_machine != setup->target->elf_machine)
            continue;
        walker.first_set = count ? walker.first_set : set->name;
        walker.analyses[count++] = (struct wk_analysis){
            .convention = {setup->target, walker.layout, set->name ? set->fp : setup->target->fp},
            .decode = set->decode,
        };
    }
    if (count == 0) {
        setup->reason = "it cannot decode this architecture's instructions";
        return WK_OPEN_NOT_APPLICABLE;
    }
    *state = memcpy(wk_walker_alloc(1, sizeof walker), &walker, sizeof walker);
    return WK_OPEN_READY;
}

static void close_prologue(void *state)
{
    struct prologue_walker *walker = state;
    wk_analysis_clear(&walker->analyses[0]);
    wk_analysis_clear(&walker->analyses[1]);
    free(walker);
}

static struct wk_function entry_function(struct wk_snapshot *snapshot)
{
    const struct wk_target *target = snapshot->target;
    const struct wk_module *program = snapshot->host->module(snapshot, 0);
    struct wk_function found = {0};
    if (!program || program->file_size < sizeof(Elf64_Ehdr))
        return found;
    /* The field starts at the same offset in both classes. */
    const uint64_t entry =
        wk_load_integer(target, program->file + offsetof(Elf64_Ehdr, e_entry), target->word_size);
    if (!snapshot->host->function_at(snapshot, (entry + program->bias) & target->code_mask, &found))
        found = (struct wk_function){0};
    return found;
}

static void start_afresh(struct prologue_walker *walker, struct wk_snapshot *snapshot)
{
    wk_analysis_clear(&walker->analyses[0]);
    wk_analysis_clear(&walker->analyses[1]);
    walker->entry = entry_function(snapshot);
    walker->generation = snapshot->generation;
    walker->started = true;
}

static bool fetch(struct wk_snapshot *snapshot, struct wk_source source, uint64_t base,
                  uint64_t *value)
{
    *value = (base + (uint64_t)source.offset) & wk_word_mask(snapshot->target);
    return !source.in_memory || wk_read_word(snapshot, *value, value);
}

static bool follow_standard_record(const struct prologue_walker *walker,
                                   struct wk_snapshot *snapshot, struct cursor *cursor)
{
    struct wk_chain_link link;
    if (!wk_chain_read(walker->layout, snapshot, cursor->record, &link))
        return false;
    cursor->record = link.next;
    cursor->return_address = link.return_address;
    return true;
}

static int32_t chain_register(const struct wk_analysis *analysis)
{
    const struct wk_prologue_abi *convention = &analysis->convention;
    return convention->layout->back_chain ? convention->target->sp : convention->fp;
}

static bool leave_interrupted(const struct prologue_walker *walker, struct wk_snapshot *snapshot,
                              struct cursor *cursor)
{
    const struct wk_recipe *recipe = wk_recipe_at(cursor->analysis, snapshot, snapshot->pc);
    cursor->record = wk_reg(snapshot, chain_register(cursor->analysis));
    if (!recipe || recipe->return_address.reg == WK_REG_NONE || recipe->record.reg == WK_REG_NONE)
        return follow_standard_record(walker, snapshot, cursor);
    return fetch(snapshot, recipe->return_address, wk_reg(snapshot, recipe->return_address.reg),
                 &cursor->return_address) &&
           fetch(snapshot, recipe->record, wk_reg(snapshot, recipe->record.reg), &cursor->record);
}

/* The code only says where in its frame a caller keeps the record: gcc's ARM code needs that. */
static bool leave_caller(const struct prologue_walker *walker, struct wk_snapshot *snapshot,
                         struct cursor *cursor, uint64_t pc)
{
    const struct wk_recipe *recipe =
        walker->layout->back_chain ? NULL : wk_recipe_after_call(cursor->analysis, snapshot, pc);
    const int32_t fp = cursor->analysis->convention.fp;
    const uint64_t record = cursor->record;
    if (!recipe || recipe->return_address.reg != fp || recipe->record.reg != fp ||
        !recipe->return_address.in_memory || !recipe->record.in_memory)
        return follow_standard_record(walker, snapshot, cursor);
    return record != 0 &&
           fetch(snapshot, recipe->return_address, record, &cursor->return_address) &&
           fetch(snapshot, recipe->record, record, &cursor->record);
}

static bool is_in(const struct wk_function *function, uint64_t address)
{
    return address >= function->start && address < function->end;
}

static enum wk_walk_status walk_prologue(void *state, struct wk_snapshot *snapshot,
                                         struct wk_walk *walk)
{
    struct prologue_walker *walker = state;
    if (!walker->started || walker->generation != snapshot->generation)
        start_afresh(walker, snapshot);
    const bool second = walker->first_set && strcmp(snapshot->target->name, walker->first_set) != 0;
    struct cursor cursor = {.analysis = &walker->analyses[second]};
    wk_add_frame(snapshot, walk, snapshot->pc);
    if (is_in(&walker->entry, snapshot->pc) || !leave_interrupted(walker, snapshot, &cursor))
        return WK_WALK_DONE;

    for (uint64_t previous = 0; cursor.return_address != 0;) {
        const uint64_t pc = cursor.return_address & snapshot->target->code_mask;
        wk_add_frame(snapshot, walk, pc);
        /* The other set has a frame pointer of its own, which callees have probably left alone. */
        struct wk_analysis *analysis =
            &walker->analyses[walker->first_set && (cursor.return_address & 1)];
        if (analysis != cursor.analysis)
            cursor.record = wk_reg(snapshot, chain_register(analysis));
        cursor.analysis = analysis;
        if (cursor.record <= previous || is_in(&walker->entry, pc - 1))
            break;
        previous = cursor.record;
        if (!leave_caller(walker, snapshot, &cursor, pc))
            break;
    }
    return WK_WALK_DONE;
}

const struct wk_walker wk_fp_prologue_walker = {
    .abi = WK_WALKER_ABI,
    .size = sizeof(struct wk_walker),
    .name = "fp-prologue",
    .summary = "follows frame pointers, and reads the code to get out of prologues and leaves",
    .open = open_prologue,
    .walk = walk_prologue,
    .close = close_prologue,
};
