/* The runs' notes as text. They fail nothing, so each kind gets less room than other lists. */
#include "base/map.h"
#include "report/page.h"
#include "result/run.h"

#include <inttypes.h>

#define SHARE_OF_MAX_SHOWN 4

static bool is_about_any_program(const struct wk_note *note)
{
    return strcmp(note->kind, WK_NOTE_CONVENTION) == 0 || strcmp(note->kind, WK_NOTE_SURVIVAL) == 0;
}

static void print_note(const struct wk_page *page, const struct wk_run *run,
                       const struct wk_note *note)
{
    wk_say(page, WK_INK_WARNING, "note: %s: ", note->kind);
    if (is_about_any_program(note)) {
        wk_line(page, WK_INK_PLAIN, "%s", note->text);
        return;
    }
    wk_say(page, WK_INK_PLAIN, "%s: ", run->input);
    if (note->function) {
        wk_say_symbol(page, WK_INK_PLAIN, note->function);
        wk_say(page, WK_INK_PLAIN, ": ");
    }
    wk_say(page, WK_INK_PLAIN, "%s (%s", note->text, run->arch);
    if (note->module)
        wk_say(page, WK_INK_PLAIN, ", in %s", note->module);
    if (note->count > 1)
        wk_say(page, WK_INK_PLAIN, ", %" PRIu64 " times", note->count);
    if (note->step)
        wk_say(page, WK_INK_PLAIN, ", %sat step %" PRIu64, note->count > 1 ? "first " : "",
               note->step);
    wk_line(page, WK_INK_PLAIN, ")");
}

/* Without the walker: the runs of one program repeat what is said of the program. */
static uint64_t hash_note(const struct wk_run *run, const struct wk_note *note)
{
    if (is_about_any_program(note))
        return wk_hash_text(0, note->text);
    if (strcmp(note->kind, WK_NOTE_UNUSABLE) == 0)
        return wk_hash_text(wk_hash_text(0, run->walker), run->arch);
    const char *const parts[] = {run->input, run->arch, note->function, note->module, note->text};
    uint64_t hash = 0;
    for (size_t i = 0; i < WK_COUNT(parts); i++)
        hash = wk_hash_text(hash, parts[i]);
    return hash;
}

static void print_kind(const struct wk_page *page, const struct wk_report *report, const char *kind)
{
    struct wk_map printed = {0};
    uint64_t seen = 0;
    WK_EACH (run, &report->runs) {
        for (size_t i = 0; i < (*run)->note_count; i++) {
            struct wk_note *note = (*run)->notes[i];
            if (strcmp(note->kind, kind) == 0 &&
                !wk_map_put(&printed, hash_note(*run, note), note) && wk_page_has_room(page, &seen))
                print_note(page, *run, note);
        }
    }
    char *what = wk_format("%s note%s", kind, wk_plural(seen - page->style->max_shown));
    wk_page_mention_rest(page, seen, what);
    free(what);
    wk_map_clear(&printed, NULL);
}

void wk_page_notes(const struct wk_page *page, const struct wk_report *report)
{
    struct wk_style brief = *page->style;
    if (brief.max_shown)
        brief.max_shown = WK_MAX(brief.max_shown / SHARE_OF_MAX_SHOWN, 1);
    wk_strings kinds = {0};
    WK_EACH (run, &report->runs)
        for (size_t i = 0; i < (*run)->note_count; i++)
            wk_strings_add_new(&kinds, wk_strdup((*run)->notes[i]->kind));
    WK_EACH (kind, &kinds)
        print_kind(&(struct wk_page){page->out, &brief}, report, *kind);
    wk_strings_clear(&kinds);
}
