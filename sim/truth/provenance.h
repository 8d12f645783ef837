/* Where the value in each register and stack slot came from. Nested calls from one place share a
 * return address, so only its history says whether a value is a live one. */
#ifndef WK_TRUTH_PROVENANCE_H
#define WK_TRUTH_PROVENANCE_H

#include "truth/truth.h"

enum wk_origin_kind {
    WK_ORIGIN_UNWRITTEN,
    WK_ORIGIN_DATA,
    WK_ORIGIN_RETURN_ADDRESS,
    WK_ORIGIN_SAVED_REGISTER,
    WK_ORIGIN_PLANTED,
    WK_ORIGIN_INTERRUPT,
};

struct wk_origin {
    enum wk_origin_kind kind;
    bool live;         /* the call that made it, or the activation that stored it, is still there */
    const char *label; /* the function returned to, the register saved, or what was planted */
};

struct wk_provenance;

/* Adds memory hooks to the machine, which must not run after wk_provenance_destroy. */
struct wk_provenance *wk_provenance_create(struct wk_truth *truth,
                                           const struct wk_annotations *annotations);
void wk_provenance_destroy(struct wk_provenance *provenance);

/* `from` has run, and the truth has followed it. NULL if nothing ran. */
void wk_provenance_follow(struct wk_provenance *provenance, const struct wk_site *from);
void wk_provenance_switch_thread(struct wk_provenance *provenance,
                                 const struct wk_thread_switch *change);
void wk_provenance_overwritten(struct wk_provenance *provenance, struct wk_range range);

struct wk_origin wk_origin_of_slot(const struct wk_provenance *provenance, uint64_t address);
struct wk_origin wk_origin_of_register(const struct wk_provenance *provenance, int32_t number);

#endif
