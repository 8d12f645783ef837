/* Where the CFA and each heirloom can be found, every time that one instruction is about to run. */
#ifndef WK_AUDIT_PLACES_H
#define WK_AUDIT_PLACES_H

#include "audit/explore.h"

#define WK_CFA_BIT 62

struct wk_whereabouts {
    int bit;
    enum wk_location_kind kind; /* UNCHANGED, UNDEFINED, REGISTER, AT_CFA or AT_REGISTER */
    int32_t reg;
    int64_t offset;
    int64_t addend; /* to a CFA that is loaded */
};

struct wk_sighting {
    WK_ARRAY(struct wk_whereabouts) places; /* for each value, the best first */
    bool is_signed;                         /* the return address */
};

/* Adds a trace to the sightings within a piece, which go by address. */
void wk_sight(struct wk_map *sightings, const struct wk_survey *survey, struct wk_sandbox *sandbox,
              const struct wk_exploration *trace, const struct wk_piece *piece);
void wk_sighting_destroy(void *sighting);

#endif
