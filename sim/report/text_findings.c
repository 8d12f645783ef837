/* Which findings the text report shows. Where there are too many it shows different ones, not one
 * fault on ten architectures. */
#include "arch/arch.h"
#include "base/map.h"
#include "report/page.h"

enum priority {
    NEW_KIND, /* no such verdict yet, from this walker in this phase */
    NEW_PLACE,
    REPEATED,
    NOT_OWN,
    EXPECTED,
    PRIORITY_COUNT,
};

struct listed_finding {
    const struct wk_run *run;
    const struct wk_finding *finding; /* or else `guard` */
    const struct wk_guard_finding *guard;
    enum priority priority;
    bool shown;
};

struct finding_list {
    WK_ARRAY(struct listed_finding) candidates;
    struct wk_map seen;
};

static enum priority rank(struct finding_list *choice, const struct wk_run *run, uint64_t what,
                          enum wk_phase phase, const char *function)
{
    const uint64_t kind = wk_hash(wk_hash_text(wk_hash(0, what), run->walker), phase);
    const uint64_t place = wk_hash_text(wk_hash_text(kind, run->input), function);
    const bool old_kind = wk_map_put(&choice->seen, kind, choice);
    const bool old_place = wk_map_put(&choice->seen, place, choice);
    return old_place ? REPEATED : old_kind ? NEW_PLACE : NEW_KIND;
}

static void collect(struct finding_list *choice, const struct wk_page *page,
                    const struct wk_run *run, bool guard)
{
    const bool expected = page->style->show_expected;
    for (size_t i = 0; i < run->finding_count; i++) {
        const struct wk_finding *found = run->findings[i];
        if ((found->expected && !expected) || wk_page_folds(page, found))
            continue;
        const enum priority priority =
            found->expected ? EXPECTED
            : found->origin != WK_OWN_CODE
                ? NOT_OWN
                : rank(choice, run, found->verdict, found->phase, found->function);
        WK_APPEND(&choice->candidates, (struct listed_finding){run, found, NULL, priority, false});
    }
    for (size_t i = 0; i < run->guard_finding_count; i++) {
        const struct wk_guard_finding *found = run->guard_findings[i];
        const bool fails = guard && !found->expected;
        if (!fails && !expected)
            continue;
        const enum priority priority = fails ? rank(choice, run, WK_VERDICT_COUNT + found->outcome,
                                                    found->phase, found->function)
                                             : EXPECTED;
        WK_APPEND(&choice->candidates, (struct listed_finding){run, NULL, found, priority, false});
    }
}

static void print_disassembler_note(const struct wk_page *page, const struct finding_list *choice)
{
    WK_EACH (candidate, &choice->candidates) {
        if (!candidate->shown || !candidate->finding || !candidate->finding->instruction)
            continue;
        const struct wk_arch *arch = wk_arch_named(candidate->run->arch);
        if (arch && wk_disassembler_note(arch)) {
            wk_line(page, WK_INK_FAINT, "note: %s", wk_disassembler_note(arch));
            return;
        }
    }
}

static void print_shown(const struct wk_page *page, const struct finding_list *choice, bool own)
{
    WK_EACH (candidate, &choice->candidates) {
        const struct wk_finding *finding = candidate->finding;
        if (!candidate->shown || own != (!finding || finding->origin == WK_OWN_CODE))
            continue;
        wk_end_line(page);
        if (finding)
            wk_page_finding(page, candidate->run, finding);
        else if (candidate->guard)
            wk_page_guard_finding(page, candidate->run, candidate->guard);
    }
}

void wk_page_findings(const struct wk_page *page, const struct wk_report *report)
{
    struct finding_list choice = {0};
    WK_EACH (run, &report->runs)
        collect(&choice, page, *run, report->limits.fail_on_guard);
    uint64_t seen = 0;
    for (enum priority priority = 0; priority < PRIORITY_COUNT; priority++)
        WK_EACH (candidate, &choice.candidates)
            if (candidate->priority == priority)
                candidate->shown = wk_page_has_room(page, &seen);

    print_shown(page, &choice, true);
    print_shown(page, &choice, false);
    wk_page_mention_rest(page, seen, "findings");
    print_disassembler_note(page, &choice);
    free(choice.candidates.items);
    wk_map_clear(&choice.seen, NULL);
}
