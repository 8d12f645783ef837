/* A runtime is a set of frame conventions: it turns a scenario into neutral operations. */
#ifndef WK_RUNTIME_RUNTIME_H
#define WK_RUNTIME_RUNTIME_H

#include "runtime/events.h"
#include "scenario/scenario.h"

struct wk_builder;

struct wk_runtime {
    const struct wk_vocabulary *vocabulary; /* holds the name */
    const char *summary;
    /* Emits the whole program, start stub included, for a valid scenario. See builder.h. */
    void (*emit)(struct wk_builder *builder);
};

/* NULL past the last, or if unknown. */
const struct wk_runtime *wk_runtime_at(size_t index);
const struct wk_runtime *wk_runtime_named(const char *name);
const struct wk_vocabulary *wk_vocabulary_at(size_t index);
const struct wk_arch_group *wk_arch_group_at(size_t index);

/* wk_language_parse, in the language of the built-in runtimes. */
struct wk_scenario *wk_scenario_parse(const char *path, const char *text, size_t size,
                                      struct wk_error *error);
/* Whether the `on` and `except` lists of a scenario or claim include an architecture. */
bool wk_arch_selected(const struct wk_arch *arch, const char *on, const char *except);

enum wk_build_status {
    WK_BUILD_DONE,
    WK_BUILD_NOT_APPLICABLE, /* the message is only the reason: "x64 has no pointer signing" */
    WK_BUILD_FAILED,
};

/* Compiles a valid scenario to an ELF file, which the caller frees. */
enum wk_build_status wk_scenario_build(const struct wk_scenario *scenario,
                                       const struct wk_arch *arch, uint8_t **elf, size_t *size,
                                       struct wk_error *error);

/* A program as the truth meets real code: with no marks on the call stack. It has no unwind tables
 * either. The caller frees the three arrays. */
struct wk_unmarked {
    uint8_t *elf[2]; /* with symbols, and stripped */
    size_t size[2];
    wk_events events; /* complete for the native runtime only */
};
enum wk_build_status wk_scenario_build_unmarked(const struct wk_scenario *scenario,
                                                const struct wk_arch *arch,
                                                struct wk_unmarked *program,
                                                struct wk_error *error);

#endif
