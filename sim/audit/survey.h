/* The lie of a file's code, from one reading of it. This says where an audit starts and which ways
 * it doubts, and never what is true. Addresses are the guest's. */
#ifndef WK_AUDIT_SURVEY_H
#define WK_AUDIT_SURVEY_H

#include "arch/decode.h"
#include "audit/audit.h"
#include "base/map.h"

/* Of each byte of code. */
enum wk_code_mark {
    WK_AT_INSTRUCTION = 1 << 0,
    WK_AT_FILLER = 1 << 1,
    WK_AT_DATA = 1 << 2,
    WK_AT_TARGET = 1 << 3, /* of a direct jump */
    WK_AT_CASE = 1 << 4,   /* of a table among the code */
    WK_AT_PAD = 1 << 5,
    WK_AT_HEAD = 1 << 6, /* the instruction before may not lead to it */
    WK_AT_THUMB = 1 << 7,
};

enum wk_piece_kind {
    WK_PIECE_UNSURE,   /* a function that only a pointer leads to, or a fragment with no name */
    WK_PIECE_FUNCTION, /* exported, or called */
    WK_PIECE_FRAGMENT, /* by its name */
    WK_PIECE_TOOLCHAIN,
};

/* A function, or a part of one that the compiler has moved away. */
struct wk_piece {
    uint64_t start;
    uint64_t end;
    uint32_t mode_bit;
    enum wk_piece_kind kind;
    bool is_named;
    bool is_open_ended;   /* no symbol or entry gave its end */
    bool may_hold_others; /* its symbol has no size, and reaches to the next one */
    bool is_jumped_to;    /* at its start, from another piece */
    bool is_shared;       /* two other pieces jump into it */
    bool has_dispatch;    /* an indirect jump */
    bool is_veneer;       /* the linker has moved an instruction here, and jumps back */
    bool has_exit;        /* a direct jump to another piece */
    bool has_return;
    uint32_t popped; /* by that */
    uint32_t instructions;
    uint64_t entrant; /* the start of one piece that jumps into it; or 0 */
    uint32_t group;   /* while units are being formed, another piece of the same one */
};

/* Pieces that jump into each other, and so are audited together. */
struct wk_unit {
    size_t first; /* in `members` */
    size_t count;
    uint64_t instructions;
    uint64_t first_step; /* its steps lie below the next unit's, whatever else is audited */
    uint64_t most_steps;
};

struct wk_call_site {
    uint64_t start;
    uint64_t end;
    uint64_t pad;
};

struct wk_survey {
    const struct wk_image *image;
    uint64_t bias;
    const struct wk_arch *modes[2]; /* by mode bit */
    wk_decoder *decoders[2];
    struct wk_range span; /* of the code */
    uint8_t *marks;
    WK_ARRAY(struct wk_piece) pieces; /* by address; none overlap */
    WK_ARRAY(uint32_t) members;       /* pieces, by unit */
    WK_ARRAY(struct wk_unit) units;
    WK_ARRAY(struct wk_call_site) call_sites; /* by address */
    WK_ARRAY(size_t) part_ends;               /* in `units` */
    struct wk_map callees;
    uint64_t toolchain_bytes;
    uint64_t unclaimed; /* bytes of code sections, other than padding, that are in no piece */
};

static inline bool wk_is_surveyed(const struct wk_survey *survey, uint64_t address)
{
    return address - survey->span.start < survey->span.end - survey->span.start;
}

static inline uint8_t wk_marks_of(const struct wk_survey *survey, uint64_t address)
{
    return wk_is_surveyed(survey, address) ? survey->marks[address - survey->span.start] : 0;
}

/* Whether bytes that no symbol, entry or call accounts for are tried as code. On x86 too many
 * constants would pass for functions. */
static inline bool wk_gaps_are_code(const struct wk_survey *survey)
{
    return survey->modes[0]->instruction_alignment > 1;
}

/* An address without its mode bit, and that bit. */
static inline uint64_t wk_code_address(const struct wk_survey *survey, uint64_t pc)
{
    return pc & ~(uint64_t)survey->modes[1]->mode_bit;
}

static inline uint32_t wk_mode_of(const struct wk_survey *survey, uint64_t pc)
{
    return (uint32_t)pc & survey->modes[1]->mode_bit;
}

/* Copies WK_DECODED_BYTES to `code`, and decodes them. `pc` has its mode bit. */
struct wk_course wk_decode_at(const struct wk_survey *survey, uint64_t pc, uint8_t *code,
                              struct wk_stand_in *stand_in);

/* NULL if no piece covers the address. */
const struct wk_piece *wk_piece_at(const struct wk_survey *survey, uint64_t address);
/* The first address from this one on that is not padding, up to the piece's end. */
uint64_t wk_past_filler(const struct wk_survey *survey, const struct wk_piece *piece,
                        uint64_t address);
/* NULL if an exception from the call at this address goes past the function. */
const struct wk_call_site *wk_call_site_at(const struct wk_survey *survey, uint64_t address);

/* What the code after its calls, all over the file, says of a callee. From likeliest to return. */
enum wk_repute {
    WK_COMES_BACK,
    WK_MAY_COME_BACK,
    WK_NEVER_COMES_BACK,
};
enum wk_repute wk_repute_of(const struct wk_survey *survey, uint64_t callee);

#endif
