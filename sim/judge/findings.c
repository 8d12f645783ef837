#include "judge/findings.h"

#include "base/demangle.h"
#include "image/origin.h"

#include <string.h>

/* Generated code, or a library that is loaded later, may put one function where another was. Each
 * keeps its own sites together. */
static int by_place(const void *left, const void *right)
{
    const struct wk_site *a = *(struct wk_site *const *)left;
    const struct wk_site *b = *(struct wk_site *const *)right;
    if (a->place.start != b->place.start)
        return WK_ORDER(a->place.start, b->place.start);
    const int names = wk_compare_names(&a->place, &b->place);
    if (names)
        return names;
    return a->address != b->address ? WK_ORDER(a->address, b->address)
                                    : WK_ORDER(a->index, b->index);
}

void wk_sorted_sites_init(struct wk_sorted_sites *sorted, const struct wk_sites *sites)
{
    *sorted = (struct wk_sorted_sites){
        .machine = sites->machine,
        .sites = wk_copy(sites->all.items, sites->all.count * sizeof *sites->all.items),
        .site_count = sites->all.count,
    };
    qsort(sorted->sites, sorted->site_count, sizeof *sorted->sites, by_place);
}

void wk_sorted_sites_clear(struct wk_sorted_sites *sorted)
{
    free(sorted->sites);
    free(sorted->examples.items);
    free(sorted->blamed.items);
    if (sorted->disassembler)
        wk_disassembler_destroy(sorted->disassembler);
}

void wk_fill_counts(const struct wk_ledger *ledger, struct wk_run *run)
{
    run->checked = run->verdicts[WK_EXACT] = ledger->checked;
    for (size_t verdict = WK_DECLINED; verdict < WK_VERDICT_COUNT; verdict++) {
        run->verdicts[verdict] = ledger->verdicts[verdict];
        run->verdicts[WK_EXACT] -= ledger->verdicts[verdict];
    }
    run->partly_judged = ledger->partly_judged;
    run->excused = ledger->excused;
    memcpy(run->guard, ledger->guard, sizeof run->guard);
    run->declines = wk_zalloc(ledger->declines.count, sizeof *run->declines);
    WK_EACH (decline, &ledger->declines) {
        const struct wk_decline copy = {wk_strdup(decline->reason), decline->count};
        run->declines[run->decline_count++] = wk_copy(&copy, sizeof copy);
    }
}

static uint64_t offset_of(const struct wk_site *site)
{
    return site->address - site->place.start;
}

static bool are_neighbours(const struct wk_site *before, const struct wk_site *site)
{
    return before && before->place.start == site->place.start && before->phase == site->phase &&
           wk_compare_names(&before->place, &site->place) == 0;
}

struct merger {
    struct wk_sorted_sites *sorted;
    struct wk_run *run;
    size_t finding_room;
    size_t guard_finding_room;
    /* The findings that reach the previous instruction, and so may grow. */
    struct wk_finding *growing[WK_VERDICT_COUNT];
    size_t growing_index[WK_VERDICT_COUNT];
    size_t first_growing_guard;
    uint64_t previous_offset;
};

static struct wk_finding *start_finding(struct merger *merger, const struct wk_site *site,
                                        enum wk_verdict verdict)
{
    struct wk_run *run = merger->run;
    struct wk_finding *finding = WK_NEW(struct wk_finding);
    finding->verdict = verdict;
    finding->function = wk_strdup(site->place.function);
    finding->module = wk_strdup(site->place.module);
    finding->first = offset_of(site);
    finding->phase = site->phase;
    finding->step = UINT64_MAX;
    merger->growing_index[verdict] = run->finding_count;
    WK_APPEND(&merger->sorted->examples, NULL);
    WK_APPEND(&merger->sorted->blamed, site);
    run->findings =
        wk_make_room(run->findings, run->finding_count, &merger->finding_room, sizeof finding);
    return run->findings[run->finding_count++] = finding;
}

static void merge_faults(struct merger *merger, const struct wk_site *site,
                         const struct wk_tally *tally)
{
    for (enum wk_verdict verdict = WK_MISSING_FRAME; verdict < WK_VERDICT_COUNT; verdict++) {
        const struct wk_fault *fault = tally ? tally->blamed[verdict] : NULL;
        if (merger->growing[verdict])
            merger->growing[verdict]->next = offset_of(site);
        struct wk_finding *finding = fault ? merger->growing[verdict] : NULL;
        if (fault && !finding)
            finding = start_finding(merger, site, verdict);
        merger->growing[verdict] = finding;
        if (!fault)
            continue;
        finding->last = offset_of(site);
        finding->count += fault->count;
        /* Behind a wrong pc or sp, which registers are wrong is chance. */
        if (!(fault->diagnosis.blames[0].wrong & (WK_BIT_PC | WK_BIT_SP)))
            finding->wrong_registers |= fault->diagnosis.blames[0].wrong;
        if (fault->step < finding->step) {
            merger->sorted->examples.items[merger->growing_index[verdict]] = fault;
            finding->step = fault->step;
            finding->thread = fault->thread;
            finding->offset = offset_of(site);
            finding->address = site->address;
            finding->failed = fault->diagnosis.blames[0].wrong;
            finding->difference = fault->diagnosis.blames[0].frame;
            finding->blamed_frame = finding->difference ? finding->difference - 1 : 0;
        }
    }
}

static struct wk_guard_finding *guard_finding_for(struct merger *merger, const struct wk_site *site,
                                                  const struct wk_guard_event *event)
{
    struct wk_run *run = merger->run;
    for (size_t i = merger->first_growing_guard; i < run->guard_finding_count; i++) {
        struct wk_guard_finding *known = run->guard_findings[i];
        if (known->last == merger->previous_offset && known->outcome == event->outcome &&
            (!event->cause || strcmp(known->cause, event->cause) == 0))
            return known;
    }
    struct wk_guard_finding *finding = WK_NEW(struct wk_guard_finding);
    finding->outcome = event->outcome;
    finding->function = wk_strdup(site->place.function);
    finding->first = offset_of(site);
    finding->phase = site->phase;
    finding->step = UINT64_MAX;
    finding->cause = wk_strdup(event->cause);
    run->guard_findings = wk_make_room(run->guard_findings, run->guard_finding_count,
                                       &merger->guard_finding_room, sizeof finding);
    return run->guard_findings[run->guard_finding_count++] = finding;
}

static void merge_guard_events(struct merger *merger, const struct wk_site *site,
                               const struct wk_tally *tally)
{
    WK_EACH (event, &tally->guard) {
        if (event->outcome != WK_GUARD_FALSE_POSITIVE && event->outcome != WK_GUARD_MISSED)
            continue;
        struct wk_guard_finding *finding = guard_finding_for(merger, site, event);
        finding->last = offset_of(site);
        finding->count += event->count;
        if (event->step < finding->step) {
            free(finding->location);
            finding->location = event->cause ? wk_strdup(event->location) : NULL;
            finding->step = event->step;
            finding->address = site->address;
            finding->value = event->value;
        }
    }
}

void wk_fill_findings(struct wk_sorted_sites *sorted, const struct wk_ledger *ledger,
                      struct wk_run *run)
{
    struct merger merger = {.sorted = sorted, .run = run};
    sorted->examples.count = sorted->blamed.count = 0;
    const struct wk_site *previous = NULL;
    for (size_t i = 0; i < sorted->site_count && ledger->tallies.count; i++) {
        const struct wk_site *site = sorted->sites[i];
        const struct wk_tally *tally = wk_ledger_tally(ledger, site);
        if (!are_neighbours(previous, site)) {
            memset(merger.growing, 0, sizeof merger.growing);
            merger.first_growing_guard = run->guard_finding_count;
        }
        merge_faults(&merger, site, tally);
        if (tally)
            merge_guard_events(&merger, site, tally);
        previous = site;
        merger.previous_offset = offset_of(site);
    }
}

/* A successor that has not been seen yet is the site itself. */
static const struct wk_site *only_successor(const struct wk_site *site)
{
    const struct wk_site *next = site->successors[0];
    return next != site && (site->successors[1] == site || site->successors[1] == next) ? next
                                                                                        : NULL;
}

/* The function that a call or tail call has always led to, if that is known. It is taken from
 * execution, so it needs no disassembler, and holds for indirect calls. */
static const char *target_of(const struct wk_site *site)
{
    if (site->instruction.flow != WK_FLOW_CALL && !(site->instruction.flags & WK_INSN_JUMPS))
        return NULL;
    const struct wk_site *target = only_successor(site);
    if (target && (site->instruction.flags & WK_INSN_DELAY_SLOT))
        target = only_successor(target);
    if (!target || target->address == site->after)
        return NULL;
    if (wk_site_starts_function(target))
        return target->place.function;
    if (target->place.is_function || target->place.start == site->place.start)
        return NULL;
    const struct wk_loaded *loaded = target->place.loaded;
    const char *import =
        loaded ? wk_image_plt_import(loaded->image, target->address - loaded->module.bias) : NULL;
    return import ? import : target->place.function;
}

char *wk_instruction_text(struct wk_sorted_sites *sorted, const struct wk_site *site)
{
    char text[160] = "";
    if (!sorted->disassembler)
        sorted->disassembler = wk_disassembler_create();
    if (site->has_run)
        wk_disassemble(sorted->disassembler, site->arch, site->code, sizeof site->code,
                       site->address, text, sizeof text);
    char *target = wk_demangled(target_of(site));
    char *whole = target ? wk_format("%s <%s>", text, target) : wk_strdup(text);
    free(target);
    return whole;
}

void wk_fill_details(struct wk_sorted_sites *sorted, bool all, struct wk_run *run)
{
    for (size_t i = 0; i < run->finding_count; i++) {
        struct wk_finding *finding = run->findings[i];
        if (finding->expected && !all)
            continue;
        const struct wk_fault *fault = sorted->examples.items[i];
        finding->instruction = wk_instruction_text(sorted, fault->diagnosis.blames[0].site);
        if (fault->evidence) {
            finding->detail = wk_evidence_detail(fault->evidence, &fault->diagnosis.blames[0]);
            wk_evidence_show(fault->evidence, sorted->machine, &finding->truth, &finding->walked);
        }
    }
}

static uint64_t first_blame(const struct wk_tally *tally)
{
    uint64_t step = 0;
    for (enum wk_verdict verdict = WK_MISSING_FRAME; tally && verdict < WK_VERDICT_COUNT; verdict++)
        if (tally->blamed[verdict] && (!step || tally->blamed[verdict]->step < step))
            step = tally->blamed[verdict]->step;
    return step;
}

void wk_fill_listing(struct wk_sorted_sites *sorted, const struct wk_ledger *ledger,
                     struct wk_run *run)
{
    run->listing = wk_zalloc(sorted->site_count, sizeof *run->listing);
    for (size_t i = 0; i < sorted->site_count; i++) {
        const struct wk_site *site = sorted->sites[i];
        if (!site->usage.checks)
            continue;
        struct wk_listed_instruction *line = WK_NEW(struct wk_listed_instruction);
        line->function = wk_strdup(site->place.function);
        line->module = wk_strdup(site->place.module);
        line->which = wk_which_function(&site->place);
        line->offset = offset_of(site);
        line->address = site->address;
        line->text = wk_instruction_text(sorted, site);
        line->phase = site->phase;
        wk_ledger_verdicts_at(ledger, site, line->verdicts);
        line->step = first_blame(wk_ledger_tally(ledger, site));
        run->listing[run->listing_count++] = line;
    }
}
