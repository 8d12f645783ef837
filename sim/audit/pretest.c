#include "audit/pretest.h"

#include "check/scope.h"
#include "tables/strict.h"

bool wk_may_pretest(const struct wk_session *session)
{
    const struct wk_settings *settings = &session->job->settings;
    return !session->is_replay && !session->hooks.count && session->instance_count == 1 &&
           session->instances->is_asked &&
           wk_is_strict_walker_of(session->instances->walker, &wk_dwarf_format) &&
           !(settings->only && *settings->only) && !wk_excludes_code(settings);
}

static uint64_t wanted_in(const struct wk_sandbox *sandbox, struct wk_row_slot slot)
{
    return slot.value == WK_ROW_SP
               ? sandbox->entrance.caller_sp
               : sandbox
                     ->heirlooms[slot.value == WK_ROW_PC ? WK_RETURN_ADDRESS_BIT : slot.value][0];
}

bool wk_row_holds(const struct wk_sandbox *sandbox, const struct wk_row *row)
{
    if (!row->is_flat || !wk_is_general(sandbox, row->base) ||
        (sandbox->all_heirlooms & ~WK_BIT_PC & ~sandbox->in_place & ~(uint64_t)row->restored))
        return false;
    const uint64_t base = sandbox->values[row->base][0];
    if (!row->restores_sp && base + (uint64_t)row->sp_offset != sandbox->entrance.caller_sp)
        return false;
    for (uint32_t i = 0; i < row->slot_count; i++)
        if (wk_sandbox_load(sandbox, base + (uint64_t)(row->low + row->slots[i].offset)) !=
            wanted_in(sandbox, row->slots[i]))
            return false;
    return row->return_register == WK_REG_NONE ||
           (row->return_register == sandbox->target->link &&
            sandbox->values[sandbox->link][0] == sandbox->entrance.return_address);
}

bool wk_is_plainly_right(struct wk_workbench *bench, const struct wk_survey *survey,
                         struct wk_snapshot *snapshot, const struct wk_exploration *trace)
{
    struct wk_row row = {0};
    WK_EACH (node, &trace->nodes) {
        if (!node->is_trusted)
            continue;
        const struct wk_rule *rule =
            wk_rule_at(bench->rules, snapshot, wk_code_address(survey, node->pc));
        if (rule != row.rule)
            wk_row_init(&row, bench->sandbox->arch, rule);
        wk_sandbox_go_to(bench->sandbox, node->state);
        if (!wk_row_holds(bench->sandbox, &row))
            return false;
    }
    return !trace->changing_return;
}
