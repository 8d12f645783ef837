#include "tables/pdata.h"

#include <elf.h>

struct wk_section wk_pdata_row(const struct wk_module *module, uint32_t row_size, uint64_t offset)
{
    const uint64_t count = wk_rows_up_to(module->pdata, row_size, UINT32_MAX, offset);
    return count ? wk_slice(module->pdata, (count - 1) * row_size, row_size)
                 : (struct wk_section){0};
}

/* Code with no entry is taken for a leaf that leaves sp and every callee-saved register alone. */
static const struct wk_rule *rule_at(struct wk_table *table, struct wk_snapshot *snapshot,
                                     uint64_t address)
{
    const struct wk_target *target = snapshot->target;
    if (target->platform != WK_PLATFORM_WINDOWS)
        return NULL;
    const bool is_x64 = target->elf_machine == EM_X86_64;
    const uint64_t offset = address - table->module->base;
    struct wk_draft draft;
    wk_draft_start(&draft, target);
    const enum wk_pdata_result result =
        is_x64 ? wk_pdata_draft_x64(snapshot, table->module, offset, &draft)
               : wk_pdata_draft_arm64(snapshot, table->module, offset, &draft);
    if (result == WK_PDATA_MALFORMED)
        return NULL;
    if (is_x64 && !draft.rule.signal_frame)
        wk_draft_pop(&draft, draft.rule.return_address.column);
    draft.rule.is_default = result == WK_PDATA_NO_ENTRY;
    return wk_draft_keep(&draft, table);
}

const struct wk_table_format wk_pdata_format = {.name = "pdata", .rule_at = rule_at};
