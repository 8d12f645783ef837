/* The reading of instructions that fills in a survey. */
#ifndef WK_AUDIT_SWEEP_H
#define WK_AUDIT_SWEEP_H

#include "audit/survey.h"

struct wk_transfer {
    uint64_t from; /* a jump; or for a call, what follows it */
    uint64_t to;   /* with its mode bit */
};

struct wk_code_sweep {
    struct wk_survey *survey;
    bool has_toolchain; /* its code is audited like any other */
    WK_ARRAY(struct wk_transfer) calls;
    WK_ARRAY(struct wk_transfer) jumps; /* that leave their piece */
};

/* Marks the piece's bytes. On x86 an open end moves down to where its flow ends. */
void wk_sweep_piece(struct wk_code_sweep *sweep, struct wk_piece *piece);

/* Once every piece has been swept, fills in `callees`, the pieces' kinds, and the units. */
void wk_sweep_conclude(struct wk_code_sweep *sweep);

static inline void wk_mark(struct wk_survey *survey, uint64_t address, uint32_t marks)
{
    if (wk_is_surveyed(survey, address))
        survey->marks[address - survey->span.start] |= (uint8_t)marks;
}

#endif
