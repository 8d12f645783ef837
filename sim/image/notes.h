/* A built scenario's ELF note: its annotations, how it runs, and what it expects. */
#ifndef WK_IMAGE_NOTES_H
#define WK_IMAGE_NOTES_H

#include "base/error.h"
#include "image/annotations.h"

#define WK_NOTES_SECTION ".note.walkcheck"

enum wk_expected {
    WK_EXPECT_VERDICT,   /* WK_EXACT: every verdict there is exact. Others: it occurs there. */
    WK_EXPECT_GUARD,     /* the outcome occurs there */
    WK_EXPECT_ANY_FAULT, /* some fault occurs there */
    WK_EXPECT_NO_FAULT,  /* none does, though the walker may decline */
};

/* One `expect` or `allow` line that applies to this architecture. */
struct wk_expectation {
    bool required;
    char *walker;
    enum wk_expected kind;
    enum wk_verdict verdict;
    enum wk_guard_outcome outcome;
    char *cause;         /* of a false positive; NULL for any */
    char *function;      /* NULL for any */
    enum wk_phase phase; /* WK_PHASE_UNKNOWN for any */
    char *origin;        /* "file:line: text" */
};

struct wk_notes {
    struct wk_annotations annotations;
    char *name;
    char *arch;
    uint32_t provides; /* enum wk_need */
    uint64_t stop;     /* the run is over when pc gets here */
    char *stack_fill;  /* the scenario's own choice, or NULL */
    bool clobber_below_sp;
    WK_ARRAY(struct wk_expectation) expectations;
};

/* The note's contents, which carry a version. The caller frees the result. */
uint8_t *wk_notes_encode(const struct wk_notes *notes, size_t *size);
struct wk_notes *wk_notes_decode(const uint8_t *bytes, size_t size, struct wk_error *error);
void wk_notes_destroy(struct wk_notes *notes);

#endif
