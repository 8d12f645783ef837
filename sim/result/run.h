/* A run's memory, and its one JSON form: in worker messages and reports alike. */
#ifndef WK_RESULT_RUN_H
#define WK_RESULT_RUN_H

#include "base/alloc.h"
#include "result/schema.h"

#include <string.h>
#include <walkcheck/result.h>

extern const struct wk_record wk_run_record;
extern const struct wk_record wk_finding_record;
extern const struct wk_record wk_listing_record;
extern const struct wk_record wk_coverage_record;
extern const struct wk_record wk_unreached_record;
extern const struct wk_record wk_note_record;

/* Appends a copy, even if an equal note is there. */
static inline void wk_run_add_note(struct wk_run *run, const struct wk_note *note)
{
    run->notes = wk_resize(run->notes, run->note_count + 1, sizeof(struct wk_note *));
    run->notes[run->note_count++] = wk_record_copy(&wk_note_record, note);
}

static inline bool wk_run_has_note(const struct wk_run *run, const char *kind)
{
    for (size_t i = 0; i < run->note_count; i++)
        if (strcmp(run->notes[i]->kind, kind) == 0)
            return true;
    return false;
}

static inline void wk_run_destroy(struct wk_run *run)
{
    wk_record_destroy(&wk_run_record, run);
}

static inline json_t *wk_run_to_json(const struct wk_run *run)
{
    return wk_record_to_json(&wk_run_record, run);
}

static inline uint64_t wk_run_faults(const struct wk_run *run)
{
    uint64_t faults = 0;
    for (enum wk_verdict verdict = WK_MISSING_FRAME; verdict < WK_VERDICT_COUNT; verdict++)
        faults += run->verdicts[verdict];
    return faults;
}

/* Kinds of note that are about the walker or the check, and not about one program. */
#define WK_NOTE_CONVENTION "convention"
#define WK_NOTE_UNUSABLE "no-usable-walk"
#define WK_NOTE_SURVIVAL "survival-only"

/* What the run's count of WK_EXACT stands for: "exact", or "survived". */
static inline const char *wk_word_for_exact(const struct wk_run *run)
{
    return wk_run_has_note(run, WK_NOTE_SURVIVAL) ? "survived" : "exact";
}

#endif
