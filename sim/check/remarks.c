#include "check/remarks.h"

#include "base/demangle.h"
#include "check/scope.h"
#include "result/run.h"

#include <elf.h>
#include <inttypes.h>

struct wk_remark {
    const struct wk_site *function; /* any instruction of it */
    uint64_t changed;               /* 0 for a doubt */
    bool is_exported;
    uint64_t count;
    uint64_t step;

    /* The returns that broke a promise, and the first of them. */
    uint64_t broken;
    uint64_t broken_count;
    uint64_t broken_step;
    uint32_t broken_thread;
    const struct wk_site *broken_at;
};

static struct wk_remark *remark_on(struct wk_session *session, struct wk_map *index,
                                   const struct wk_site *site)
{
    struct wk_remark *remark = wk_map_get(index, site->place.start);
    if (remark && remark->function->place.function == site->place.function)
        return remark;
    remark = WK_NEW(struct wk_remark);
    remark->function = site;
    const struct wk_loaded *loaded = wk_machine_module_at(session->machine, site->address);
    const struct wk_symbol *symbol =
        loaded ? wk_image_function_at(loaded->image, site->address - loaded->module.bias) : NULL;
    remark->is_exported = symbol && symbol->is_exported;
    wk_map_put(index, site->place.start, remark);
    WK_APPEND(&session->remarks.all, remark);
    return remark;
}

static void count(struct wk_remark *remark, uint64_t step)
{
    if (!remark->count++)
        remark->step = step;
}

uint64_t wk_remark_changed_registers(void *context, const struct wk_call *call, uint64_t changed)
{
    struct wk_session *session = context;
    const struct wk_site *returning = session->thread->truth.site;
    if (!returning)
        return 0;
    /* A call through a PLT enters no function. */
    const struct wk_site *function = call->entry->place.is_function ? call->entry : returning;
    struct wk_remark *remark = remark_on(session, &session->remarks.changers, function);
    /* Nobody can be expected to make up for an exported callee, or one in another module. */
    const uint64_t own = changed & ~call->reported;
    const bool is_promised =
        remark->is_exported || function->place.module != call->site->place.module;
    if (wk_is_in_scope(session)) {
        count(remark, session->step);
        remark->changed |= changed;
    }
    if (wk_is_in_scope(session) && remark->is_exported && own) {
        if (!remark->broken_count++) {
            remark->broken_step = session->step;
            remark->broken_thread = session->thread->snapshot.thread_id;
            remark->broken_at = returning;
        }
        remark->broken |= own;
    }
    return is_promised ? changed : changed & call->reported;
}

void wk_remark_doubt(struct wk_session *session)
{
    const struct wk_truth *truth = &session->thread->truth;
    const size_t depth = wk_running(truth)->unsure_depth;
    const struct wk_site *last_known =
        depth < truth->stack->calls.count ? truth->stack->calls.items[depth].site : truth->site;
    count(remark_on(session, &session->remarks.doubts, last_known), session->step);
}

/* "rbx, r12 and sp". The caller frees it. */
static char *list_registers(const struct wk_arch *arch, uint64_t mask)
{
    char *list = wk_strdup("");
    for (uint64_t left = mask; left; left &= left - 1) {
        const char *separator = left == mask ? "" : left & (left - 1) ? ", " : " and ";
        char *longer =
            wk_format("%s%s%s", list, separator, wk_name_of_bit(arch, __builtin_ctzll(left)));
        free(list);
        list = longer;
    }
    return list;
}

static void add_note(const struct wk_remark *remark, struct wk_run *run)
{
    char *registers = list_registers(remark->function->arch, remark->changed);
    char *text =
        remark->changed
            ? wk_format("hands %s back changed, so no rule is required to recover the old value",
                        registers)
            : wk_strdup(
                  "execution never showed what called this, so frames beyond it were not judged");
    const struct wk_place *place = &remark->function->place;
    wk_run_add_note(
        run, &(struct wk_note){(char *)(remark->changed ? "changed-register" : "partly-judged"),
                               (char *)place->function, (char *)place->module, text, remark->count,
                               remark->step});
    free(registers);
    free(text);
}

static void add_finding(const struct wk_remark *remark, struct wk_sorted_sites *sorted,
                        struct wk_run *run)
{
    const struct wk_site *site = remark->broken_at;
    const uint64_t offset = site->address - site->place.start;
    char *registers = list_registers(site->arch, remark->broken);
    char *name = wk_demangled(remark->function->place.function);
    const struct wk_finding finding = {
        .verdict = WK_WRONG_REGISTER,
        .function = wk_strdup(site->place.function),
        .module = wk_strdup(site->place.module),
        .first = offset,
        .last = offset,
        .phase = site->phase,
        .count = remark->broken_count,
        .step = remark->broken_step,
        .thread = remark->broken_thread,
        .offset = offset,
        .address = site->address,
        .instruction = wk_instruction_text(sorted, site),
        .detail = wk_format("%s is exported, and hands %s back changed", name, registers),
        .difference = 1,
        .wrong_registers = remark->broken & ~WK_BIT_SP,
        .at_fault = wk_strdup("program"),
    };
    free(name);
    free(registers);
    WK_APPEND(&sorted->blamed, site);
    run->findings = wk_resize(run->findings, run->finding_count + 1, sizeof *run->findings);
    run->findings[run->finding_count++] = wk_copy(&finding, sizeof finding);
}

void wk_remarks_report(const struct wk_remarks *remarks, struct wk_sorted_sites *sorted,
                       struct wk_run *run)
{
    WK_EACH (remark, &remarks->all) {
        if ((*remark)->count)
            add_note(*remark, run);
        if ((*remark)->broken)
            add_finding(*remark, sorted, run);
    }
}

/* A static program registers its table as it starts, an object file is not linked yet, and ARM's
 * unwinder reads .ARM.exidx. */
static bool needs_header(const struct wk_loaded *loaded)
{
    const struct wk_image_layout *layout = wk_image_layout(loaded->image);
    return loaded->module.eh_frame.size > sizeof(uint32_t) && layout->header_count &&
           (layout->interpreter || layout->movable) &&
           wk_image_arch(loaded->image)->target.elf_machine != EM_ARM;
}

void wk_remark_missing_headers(struct wk_machine *machine, struct wk_run *run)
{
    const struct wk_loaded *loaded;
    for (size_t i = 0; (loaded = wk_machine_module(machine, i)); i++) {
        if (loaded->module.eh_frame_hdr.size || !needs_header(loaded))
            continue;
        char *text = wk_format("%s has no .eh_frame_hdr, so exceptions and backtrace() cannot find "
                               "the table that was checked here; link it with --eh-frame-hdr",
                               loaded->module.name);
        wk_run_add_note(
            run, &(struct wk_note){.kind = (char *)"no-eh-frame-hdr", .text = text, .count = 1});
        free(text);
    }
}

void wk_remark_machine_notes(struct wk_machine *machine, struct wk_run *run)
{
    const struct wk_machine_note *note;
    for (size_t i = 0; (note = wk_machine_note(machine, i)); i++) {
        const struct wk_place place = wk_machine_place(machine, note->pc);
        wk_run_add_note(run, &(struct wk_note){(char *)note->kind, (char *)place.function,
                                               (char *)place.module, (char *)note->text,
                                               note->count, note->step});
    }
}

void wk_remarks_clear(struct wk_remarks *remarks)
{
    WK_EACH (remark, &remarks->all)
        free(*remark);
    free(remarks->all.items);
    wk_map_clear(&remarks->changers, NULL);
    wk_map_clear(&remarks->doubts, NULL);
}
