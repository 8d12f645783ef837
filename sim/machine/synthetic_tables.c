/* The unwind tables of a synthetic file. Each routine has a CIE of its own. */
#include "machine/synthetic.h"

#include <dwarf.h>

#define RELATIVE_WORD (DW_EH_PE_pcrel | DW_EH_PE_sdata4)

#define EXTAB_JUST_RETURN 0x8100b0b0U

struct wk_routine wk_leaf_routine(const struct wk_arch *arch, const char *name)
{
    const struct wk_target *target = &arch->target;
    const uint8_t column = (uint8_t)arch->return_column;
    struct wk_routine routine = {
        .name = name, .return_column = column, .exception_table = {EXTAB_JUST_RETURN}};
    const bool pushed = target->link == WK_REG_NONE;
    WK_APPEND(&routine.rules, DW_CFA_def_cfa);
    wk_put_uleb(&routine.rules, (uint64_t)target->sp);
    wk_put_uleb(&routine.rules, pushed ? target->word_size : (uint32_t)target->cfa_offset);
    WK_APPEND(&routine.rules, pushed ? DW_CFA_offset | column : DW_CFA_same_value);
    WK_APPEND(&routine.rules, pushed ? 1 : column);
    return routine;
}

static void put_word(const struct wk_synthetic *plan, wk_bytes *file, uint64_t value)
{
    wk_put_integer(file, value, 4, (int)plan->arch->target.big_endian);
}

static size_t open_record(const struct wk_synthetic *plan, wk_bytes *file)
{
    put_word(plan, file, 0);
    return file->count - 4;
}

static void close_record(const struct wk_synthetic *plan, wk_bytes *file, size_t start)
{
    while ((file->count - start) % plan->arch->target.word_size)
        WK_APPEND(file, DW_CFA_nop);
    wk_store_integer(&plan->arch->target, file->items + start, 4, file->count - start - 4);
}

/* Returns the offset of the FDE. */
static size_t put_entry(const struct wk_synthetic *plan, const struct wk_routine *routine,
                        uint64_t start, wk_bytes *file)
{
    const char *augmentation = routine->is_signal_frame ? "zRS" : "zR";
    const size_t common = open_record(plan, file);
    put_word(plan, file, 0);
    WK_APPEND(file, 1);
    wk_put_bytes(file, augmentation, strlen(augmentation) + 1);
    wk_put_uleb(file, 1);
    wk_put_sleb(file, -(int64_t)plan->arch->target.word_size);
    wk_put_uleb(file, routine->return_column);
    wk_put_bytes(file, (const uint8_t[]){1, RELATIVE_WORD}, 2);
    close_record(plan, file, common);

    const size_t entry = open_record(plan, file);
    put_word(plan, file, file->count - common);
    put_word(plan, file, start - file->count);
    put_word(plan, file, routine->code.count);
    wk_put_uleb(file, 0);
    wk_put_bytes(file, routine->rules.items, routine->rules.count);
    close_record(plan, file, entry);
    return entry;
}

size_t wk_synthetic_put_tables(const struct wk_synthetic *plan, const uint64_t *starts,
                               wk_bytes *file)
{
    const size_t frames = file->count;
    size_t *entries = wk_zalloc(plan->routines.count, sizeof *entries);
    for (size_t i = 0; i < plan->routines.count; i++)
        entries[i] = put_entry(plan, &plan->routines.items[i], starts[i], file);
    put_word(plan, file, 0);

    const size_t header = file->count;
    const uint8_t forms[] = {1, RELATIVE_WORD, DW_EH_PE_udata4, DW_EH_PE_datarel | DW_EH_PE_sdata4};
    wk_put_bytes(file, forms, sizeof forms);
    put_word(plan, file, frames - file->count);
    put_word(plan, file, plan->routines.count);
    for (size_t i = 0; i < plan->routines.count; i++) {
        put_word(plan, file, starts[i] - header);
        put_word(plan, file, entries[i] - header);
    }
    free(entries);
    return header;
}
