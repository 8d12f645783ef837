/* The scenarios under corpora/, built into the library. */
#ifndef WK_SCENARIO_CORPUS_H
#define WK_SCENARIO_CORPUS_H

#include <stddef.h>

struct wk_corpus_file {
    const char *path; /* "corpora/native/leaf.wk" */
    const char *name; /* "leaf"; no two are the same */
    const char *text;
    size_t size;
};

/* Sorted by path. */
extern const struct wk_corpus_file wk_corpus[];
extern const size_t wk_corpus_count;

/* In any letter case; NULL if there is none. */
const struct wk_corpus_file *wk_corpus_named(const char *name);

#endif
