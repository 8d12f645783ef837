/* One finding as text: where, what, the two stacks, and the command that explains it. */
#include "base/demangle.h"
#include "base/names.h"
#include "report/page.h"

#include <inttypes.h>

#define MAX_STACK_COLUMNS 44

struct headline {
    const char *what;
    const char *function;
    const char *module;
    uint64_t first;
    uint64_t last;
    enum wk_phase phase;
    uint64_t count;
    bool expected;
    bool baselined;
};

static void print_headline(const struct wk_page *page, const struct wk_run *run,
                           const struct headline *line)
{
    char *name = wk_demangled(line->function);
    wk_say(page, WK_INK_BOLD, "%s: %s+0x%" PRIx64, run->input, name, line->first);
    free(name);
    if (line->last != line->first)
        wk_say(page, WK_INK_BOLD, "..0x%" PRIx64, line->last);
    wk_say(page, WK_INK_BOLD, ": ");
    wk_say(page, line->expected ? WK_INK_WARNING : WK_INK_BAD, "%s", line->what);
    wk_say(page, WK_INK_PLAIN, " (%s on %s", run->walker, run->arch);
    if (line->module)
        wk_say(page, WK_INK_PLAIN, ", in %s", line->module);
    if (line->phase != WK_PHASE_UNKNOWN)
        wk_say(page, WK_INK_PLAIN, ", %s", wk_phase_names[line->phase]);
    wk_say(page, WK_INK_PLAIN, ", %" PRIu64 " time%s", line->count, wk_plural(line->count));
    if (line->expected)
        wk_say(page, WK_INK_PLAIN, ", %s", line->baselined ? "in the baseline" : "expected");
    wk_line(page, WK_INK_PLAIN, ")");
}

static void print_fact(const struct wk_page *page, const char *label, const char *text)
{
    if (text)
        wk_line(page, WK_INK_PLAIN, "  %-12s %s", label, text);
}

static void print_verdicts(const struct wk_page *page, const struct wk_finding *finding)
{
    wk_say(page, WK_INK_PLAIN, "  %-12s", "verdicts");
    const char *separator = "";
    for (size_t i = 0; i < WK_VERDICT_COUNT; i++) {
        if (!finding->verdicts[i])
            continue;
        wk_say(page, WK_INK_PLAIN, "%s %" PRIu64 " %s", separator, finding->verdicts[i],
               wk_verdict_names[i]);
        separator = ",";
    }
    wk_end_line(page);
}

/* Frees the command. */
static void print_command(const struct wk_page *page, char *command)
{
    if (command)
        wk_line(page, WK_INK_FAINT, "  %s", command);
    free(command);
}

static char *frame_text(const struct wk_shown_stack *stack, uint64_t index)
{
    if (index < stack->first || index - stack->first >= stack->count)
        return wk_strdup(index == stack->depth ? "(end)" : index < stack->depth ? "..." : "");
    const struct wk_shown_frame *frame = stack->frames[index - stack->first];
    char *name = wk_demangled(frame->function);
    char *place =
        name ? wk_format("%s+0x%" PRIx64, name, frame->offset) : wk_format("0x%" PRIx64, frame->pc);
    free(name);
    if (!frame->has_value)
        return place;
    char *text = wk_format("%s [0x%" PRIx64 "]", place, frame->value);
    free(place);
    return text;
}

static void print_stack_row(const struct wk_page *page, enum wk_ink ink, const char *margin,
                            int width, const char *truth, const char *walked)
{
    const int padding = *walked ? WK_MAX(width - wk_columns(truth), 0) + 2 : 0;
    wk_line(page, ink, "  %-12s %s%*s%s", margin, truth, padding, "", walked);
}

static bool is_at_fault(const struct wk_finding *finding, const char *who)
{
    return finding->at_fault && strcmp(finding->at_fault, who) == 0;
}

static void print_stacks(const struct wk_page *page, const struct wk_finding *finding)
{
    const struct wk_shown_stack *truth = &finding->truth;
    const struct wk_shown_stack *walked = &finding->walked;
    if (!truth->count && !walked->count)
        return;
    const uint64_t first = truth->count ? truth->first : walked->first;
    const uint64_t end = first + WK_MAX(truth->count, walked->count);
    int width = wk_columns("true stack");
    for (uint64_t i = first; i < end; i++) {
        char *text = frame_text(truth, i);
        width = WK_MAX(width, WK_MIN(wk_columns(text), MAX_STACK_COLUMNS));
        free(text);
    }
    /* A register that the program hands back changed is found without any walk. */
    const bool has_walk = walked->depth || !is_at_fault(finding, "program");
    /* A walk that died has no frame that came out wrong. */
    const bool compared = has_walk && finding->verdict <= WK_WRONG_REGISTER;
    print_stack_row(page, WK_INK_FAINT, "", width, "true stack", has_walk ? "walked" : "");
    for (uint64_t i = first; i < end + (end < WK_MAX(truth->depth, walked->depth)); i++) {
        const bool differs = compared && i == finding->difference;
        char margin[32];
        snprintf(margin, sizeof margin, "%s #%" PRIu64, differs ? ">" : " ", i);
        char *left = frame_text(truth, i);
        char *right = has_walk ? frame_text(walked, i) : wk_strdup("");
        print_stack_row(page, differs ? WK_INK_BAD : WK_INK_PLAIN, margin, width, left, right);
        free(left);
        free(right);
    }
}

static const char *culprit(const struct wk_finding *finding)
{
    static const char *const wordings[][2] = {
        {"table", "the table"},
        {"exidx",
         "the .ARM.exidx entry, which cannot describe prologues or epilogues; cfi is right"},
        {"sframe", "the .sframe entry; .eh_frame is right"},
        {"compact-unwind", "the compact unwind entry; __eh_frame is right"},
        {"walker", "the walker: a strict walk of the same table is right here"},
        {"program", "the program: it lost its caller's value, which no unwind rule can bring back"},
    };
    for (size_t i = 0; i < WK_COUNT(wordings); i++)
        if (is_at_fault(finding, wordings[i][0]))
            return wordings[i][1];
    return finding->at_fault;
}

void wk_page_finding(const struct wk_page *page, const struct wk_run *run,
                     const struct wk_finding *finding)
{
    print_headline(page, run,
                   &(struct headline){wk_verdict_names[finding->verdict], finding->function,
                                      finding->module, finding->first, finding->last,
                                      finding->phase, finding->count, finding->expected,
                                      finding->baselined});
    char at[32];
    snprintf(at, sizeof at, "at +0x%" PRIx64, finding->offset);
    print_fact(page, "which one", finding->which);
    if (finding->has_verdicts)
        print_verdicts(page, finding);
    print_fact(page, at, finding->instruction);
    char thread[16];
    snprintf(thread, sizeof thread, "%" PRIu32, finding->thread);
    print_fact(page, "thread", finding->thread ? thread : NULL);
    print_fact(page, "source", finding->source);
    print_fact(page, "detail", finding->detail);
    print_fact(page, "declared", finding->declared_rule);
    print_fact(page, "should be", finding->right_rule);
    print_fact(page, "directives", finding->directives);
    print_fact(page, "at fault", culprit(finding));
    print_stacks(page, finding);
    print_command(page, wk_finding_command(run, finding, page->style));
}

void wk_page_guard_finding(const struct wk_page *page, const struct wk_run *run,
                           const struct wk_guard_finding *finding)
{
    char what[32];
    snprintf(what, sizeof what, "guard %s", wk_guard_outcome_names[finding->outcome]);
    print_headline(page, run,
                   &(struct headline){what, finding->function, NULL, finding->first, finding->last,
                                      finding->phase, finding->count, finding->expected,
                                      finding->baselined});
    if (finding->location)
        wk_line(page, WK_INK_PLAIN, "  it fired on %s = 0x%" PRIx64 ", really: %s",
                finding->location, finding->value, finding->cause ? finding->cause : "unknown");
    if (finding->outcome == WK_GUARD_MISSED)
        wk_line(page, WK_INK_PLAIN, "  it stayed silent, and the walk missed the entry frame");
    print_command(page, wk_explain_command(run, finding->step, finding->address, page->style));
}
