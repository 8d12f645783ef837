#include "check/limits.h"

#include "check/cause.h"
#include "check/verdict.h"
#include "result/run.h"
#include "tables/sframe.h"

struct wk_limited {
    const struct wk_site *site; /* any instruction of the function */
    const char *reason;
    uint64_t count;
    uint64_t step;
    uint64_t depth; /* the most stack that the function was seen to take */
    struct wk_fault deepest;
    bool has_body;
};

static struct wk_tables *tables_of(struct wk_session *session, const struct wk_table_format *format)
{
    struct wk_formats *formats = &session->scratch.formats;
    if (!formats->tables[WK_DWARF_FORMAT])
        *formats = wk_formats_open();
    return formats->tables[wk_table_format_index(format->name)];
}

/* The interrupted function, as execution shows it. */
struct frame_progress {
    uint64_t size;    /* from sp to the CFA */
    uint64_t depth;   /* the same, without a pushed return address */
    uint64_t changed; /* the registers that no longer have the caller's values */
};

static struct frame_progress progress_of(struct wk_session *session)
{
    struct wk_registers *registers = &session->thread->registers;
    const struct wk_target *target = &registers->arch->target;
    const struct wk_call *caller = wk_frame_call(&session->scratch.frames, 1);
    struct wk_frame now;
    wk_registers_capture(registers, &now);
    struct frame_progress progress = {.size = caller->frame.sp - now.sp,
                                      .changed =
                                          wk_wrong_values(&now, &caller->frame) & ~WK_BIT_SP};
    progress.depth = progress.size - (target->link == WK_REG_NONE ? target->word_size : 0);
    if (caller->others)
        progress.changed |=
            wk_others_differing(registers, wk_registers_others(registers), caller->others)
            << WK_MAX_SAVED;
    return progress;
}

/* An exception or a callee's walk comes this way, so here an entry has to be right. That leaves
 * out a prologue's stack probe, which x64 follows with `sub rsp, rax`. */
static bool is_at_call(struct wk_session *session)
{
    static const uint8_t after_probe[] = {0x48, 0x29, 0xc4};
    const struct wk_site *site = session->thread->truth.site;
    uint8_t next[sizeof after_probe] = {0};
    wk_machine_read(session->machine, site->address + site->instruction.size, next, sizeof next);
    return site->instruction.flow == WK_FLOW_CALL && memcmp(next, after_probe, sizeof next) != 0;
}

/* The frame is not whole while fp is still the caller's, or sp has not come down as far as the
 * entry says. Nor is it while a register that has a slot is still the caller's. */
static const char *compact_limit(struct wk_session *session, const struct wk_blame *blame,
                                 uint64_t *depth)
{
    if (blame->frame != 1 || session->scratch.frames.judged < 2 || is_at_call(session))
        return NULL;
    struct wk_snapshot *snapshot = &session->thread->snapshot;
    const struct wk_target *target = snapshot->target;
    const struct wk_rule *rule =
        wk_rule_at(tables_of(session, &wk_compact_format), snapshot, snapshot->pc);
    const struct frame_progress progress = progress_of(session);
    if (!rule)
        return progress.depth || progress.changed
                   ? NULL
                   : "compact unwind needs no entry for code that has no frame";
    if (!rule->is_for_body)
        return NULL;
    /* LLVM shares these among functions whose frames differ. */
    if (strncmp(blame->site->place.function, "OUTLINED_FUNCTION_", strlen("OUTLINED_FUNCTION_")) ==
            0 &&
        progress.depth)
        return "compact unwind cannot describe an outlined epilogue";
    *depth = progress.depth;
    const bool lacks_base = rule->cfa.reg == target->fp
                                ? !(progress.changed >> wk_saved_index(target, target->fp) & 1)
                                : progress.size < (uint64_t)rule->cfa.offset;
    return lacks_base || !(blame->wrong & (progress.changed | WK_BIT_SP | WK_BIT_PC))
               ? "compact unwind cannot describe a prologue, an epilogue or a path that skips them"
               : NULL;
}

static bool sframe_can_say_entry(struct wk_session *session, struct wk_format_limits *limits,
                                 const struct wk_rule *rule)
{
    static bool answers[] = {false, true};
    struct wk_snapshot *snapshot = &session->thread->snapshot;
    const bool *known = wk_map_get(&limits->by_dwarf_entry, rule->start);
    if (known)
        return *known;
    bool can = true;
    for (uint64_t address = rule->start; can && address < rule->end; address++) {
        const struct wk_rule *row =
            wk_rule_at(tables_of(session, &wk_dwarf_format), snapshot, address);
        if (!row)
            break;
        can = wk_sframe_can_say(snapshot->target, row);
    }
    wk_map_put(&limits->by_dwarf_entry, rule->start, &answers[can]);
    return can;
}

static bool needs_lost_register(const struct wk_target *target, struct wk_location place)
{
    return (place.kind == WK_LOCATION_REGISTER || place.kind == WK_LOCATION_AT_REGISTER) &&
           place.reg != target->sp && place.reg != wk_sframe_abi_of(target)->fp;
}

/* Only a whole walk can be excused for foreseeing a non-local jump. So one that strays and is then
 * cut short gets the benefit of the doubt, if .eh_frame leads the same way and further. */
static bool dwarf_goes_further(struct wk_session *session, const struct wk_walk *walk)
{
    const struct wk_walk *whole = wk_walk_by_tables(session, tables_of(session, &wk_dwarf_format));
    return whole->pc_count > walk->pc_count && wk_same_pcs(whole->pcs, walk->pcs, walk->pc_count);
}

/* An assembler leaves out a function if any of its DWARF rules is beyond the format. An entry may
 * name any register, but in a caller only sp and fp are known. */
static const char *sframe_limit(struct wk_session *session, struct wk_format_limits *limits,
                                const struct wk_fault *fault)
{
    struct wk_snapshot *snapshot = &session->thread->snapshot;
    const struct wk_walk *walk = &session->scratch.walk;
    if (!(fault->diagnosis.blames[0].wrong & WK_BIT_PC) || !walk->pc_count ||
        !wk_sframe_abi_of(snapshot->target))
        return NULL;
    if (fault->diagnosis.verdict != WK_TRUNCATED && !dwarf_goes_further(session, walk))
        return NULL;
    const bool is_first = walk->pc_count == 1;
    const uint64_t address = walk->pcs[walk->pc_count - 1] - !is_first;
    const struct wk_rule *rule =
        wk_rule_at(tables_of(session, &wk_sframe_format), snapshot, address);
    if (rule)
        return !is_first && (needs_lost_register(snapshot->target, rule->cfa) ||
                             needs_lost_register(snapshot->target, rule->return_address))
                   ? "SFrame does not recover the register that this entry needs"
                   : NULL;
    rule = wk_rule_at(tables_of(session, &wk_dwarf_format), snapshot, address);
    return rule && !sframe_can_say_entry(session, limits, rule)
               ? "SFrame has no entry, and cannot say all that .eh_frame does"
               : NULL;
}

const char *wk_format_limit(struct wk_session *session, struct wk_instance *instance,
                            const struct wk_fault *fault)
{
    const struct wk_walker *walker = instance->walker;
    struct wk_format_limits *limits = &instance->limits;
    const char *format = wk_walker_table_format(walker);
    if (!format || fault->diagnosis.verdict > WK_WRONG_REGISTER || !session->view_is_plain)
        return NULL;
    uint64_t depth = 0;
    const char *reason = NULL;
    /* A walker that is not strict may read a prologue's instructions, and so is held to them. */
    if (walker->data == &wk_compact_format)
        reason = compact_limit(session, fault->diagnosis.blames, &depth);
    else if (strcmp(format, wk_sframe_format.name) == 0)
        reason = sframe_limit(session, limits, fault);
    if (!reason)
        return NULL;
    const struct wk_site *site = fault->diagnosis.blames[0].site;
    struct wk_limited *function = wk_map_get(&limits->by_function, site->place.start);
    if (!function) {
        function =
            wk_copy(&(struct wk_limited){site, reason, .step = fault->step}, sizeof *function);
        wk_map_put(&limits->by_function, site->place.start, function);
        WK_APPEND(&limits->functions, function);
    }
    function->count++;
    if (depth > function->depth) {
        free(function->deepest.evidence);
        function->depth = depth;
        function->deepest = *fault;
        function->deepest.evidence =
            wk_collect_evidence(session, instance, WK_EXACT, &fault->diagnosis);
    }
    return reason;
}

void wk_settle_limits(struct wk_instance *instance, const struct wk_sorted_sites *sorted,
                      bool saw_every_step)
{
    struct wk_format_limits *limits = &instance->limits;
    for (size_t i = 0; limits->functions.count && i < sorted->site_count; i++) {
        const struct wk_site *site = sorted->sites[i];
        struct wk_limited *function = wk_map_get(&limits->by_function, site->place.start);
        const struct wk_tally *tally = wk_ledger_tally(&instance->ledger, site);
        if (function && site->usage.checks > (tally ? tally->here[WK_DECLINED] : 0))
            function->has_body = true;
    }
    WK_EACH (item, &limits->functions) {
        struct wk_limited *function = *item;
        if (!saw_every_step || function->has_body || !function->depth)
            continue;
        wk_ledger_withdraw_decline(&instance->ledger, function->deepest.at, function->reason);
        wk_ledger_add_fault(&instance->ledger, &function->deepest);
        function->deepest.evidence = NULL;
        function->count--;
    }
}

void wk_note_limits(const struct wk_format_limits *limits, struct wk_run *run)
{
    WK_EACH (item, &limits->functions) {
        const struct wk_limited *function = *item;
        if (function->count)
            wk_run_add_note(run,
                            &(struct wk_note){.kind = (char *)"format-limit",
                                              .function = (char *)function->site->place.function,
                                              .module = (char *)function->site->place.module,
                                              .text = (char *)function->reason,
                                              .count = function->count,
                                              .step = function->step});
    }
}

void wk_format_limits_clear(struct wk_format_limits *limits)
{
    WK_EACH (function, &limits->functions) {
        free((*function)->deepest.evidence);
        free(*function);
    }
    free(limits->functions.items);
    wk_map_clear(&limits->by_function, NULL);
    wk_map_clear(&limits->by_dwarf_entry, NULL);
}
