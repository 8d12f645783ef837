/* Something to run: a scenario or an ELF image. Files are told apart by their contents. */
#ifndef WK_LIBRARY_INPUT_H
#define WK_LIBRARY_INPUT_H

#include "audit/audit.h"
#include "library/options.h"
#include "scenario/scenario.h"

/* Names the built-in corpus even where a file has the same name. */
#define WK_CORPUS_PREFIX "corpus:"

struct wk_input {
    char *name;                   /* in reports */
    char *source;                 /* finds it again; NULL if it came from memory */
    uint64_t hash;                /* of its contents */
    struct wk_scenario *scenario; /* or else `image` */
    struct wk_image *image;       /* after wk_input_open */
    uint8_t *unread;              /* until then, the file's bytes */
    size_t unread_size;
    char *call;                 /* for raw code, what to call unless an option says otherwise */
    struct wk_survey *survey;   /* for an audit; or else... */
    char *refusal;              /* ...why the file cannot be audited */
    struct wk_console *console; /* for an image that is not a built scenario */
    int descriptor;             /* behind the console, if it was opened for it; otherwise -1 */
};

typedef WK_ARRAY(struct wk_input *) wk_inputs;

/* A file, the scenarios under a folder, or a scenario or theme of the built-in corpus. */
bool wk_inputs_add_path(wk_inputs *inputs, const char *path, struct wk_error *error);
bool wk_inputs_add_corpus(wk_inputs *inputs, struct wk_error *error);
/* `source` may be NULL. */
bool wk_inputs_add_bytes(wk_inputs *inputs, const char *name, const char *source, const void *bytes,
                         size_t size, struct wk_error *error);
bool wk_inputs_add_code(wk_inputs *inputs, const struct wk_raw_code *code, struct wk_error *error);
void wk_inputs_clear(wk_inputs *inputs);

/* Readies an image for one run under these options, linking it if --call needs that. */
bool wk_input_open(struct wk_input *input, const struct wk_options *options,
                   struct wk_error *error);

/* A file to audit is read only when it is opened, and one that is refused fails nothing else. */
void wk_inputs_add_audited(wk_inputs *inputs, const char *path);
void wk_input_open_for_audit(struct wk_input *input, const struct wk_options *options);

/* NULL for a real program. */
const char *wk_input_scenario_name(const struct wk_input *input);
const char *wk_input_runtime(const struct wk_input *input);

#endif
