/* One native function's frame: laid out from its attributes and the architecture's recipe. */
#ifndef WK_RUNTIME_NATIVE_FRAME_H
#define WK_RUNTIME_NATIVE_FRAME_H

#include "runtime/builder.h"
#include "runtime/native/native.h"

struct wk_native_frame;

/* A way to build frames. Both leave the return address where the function's caller put it. */
struct wk_frame_style {
    /* Fills in `lowered` and `first_slot`, or finds the frame not applicable. */
    void (*lay_out)(struct wk_builder *b, struct wk_native_frame *frame);
    void (*build)(struct wk_builder *b, const struct wk_native_frame *frame);
    /* With `may_return` it can end in a pop into pc; true if it did. */
    bool (*release)(struct wk_builder *b, const struct wk_native_frame *frame, bool may_return);
    bool uses_fp; /* for the chain of frames */
};

/* Pushes an {fp, return address} record and points fp at it. */
extern const struct wk_frame_style wk_record_style;
/* Keeps the caller's sp at the bottom of the frame, and the return address in the caller's. */
extern const struct wk_frame_style wk_back_chain_style;

struct wk_native_recipe {
    const char *arch;
    const struct wk_frame_style *style;
    int32_t millicode_link; /* a second link register; 0 if there is none */
    /* Frame records. Places are in words above the saved fp. */
    bool pushes_pairs; /* sp moves two words at a time */
    int64_t fp_place;
    bool has_other_convention;
    int64_t other_fp_place;
    /* Back chains. */
    int64_t reserved;    /* bytes at the bottom of a frame that are its callees' */
    int64_t return_slot; /* from the caller's sp */
    bool has_save_area;  /* register n is saved n words above the caller's sp */
};

/* NULL if the architecture has no row. */
const struct wk_native_recipe *wk_native_recipe_for(const struct wk_arch *arch);

struct wk_native_frame {
    const struct wk_native_recipe *recipe;
    struct wk_value values[WK_MAX_FIELDS]; /* by enum wk_native_attribute */
    struct wk_native_needs needs;
    enum wk_native_frame_kind kind;
    int32_t saved[WK_MAX_SAVED]; /* callee-saved registers, apart from a record's fp */
    size_t saved_count;
    bool saves_link;
    bool only_saves;       /* and leaves the registers as they are */
    int32_t return_holder; /* for `return=register`; otherwise WK_REG_NONE */
    int64_t lowered;       /* bytes by which one instruction lowers sp */
    int64_t first_slot;    /* from sp in the body */
    int64_t doubles;       /* how many floating-point registers it saves */
    int64_t first_double;  /* bytes from the first slot to those, which lie above the locals */
    int64_t first_buffer;  /* likewise, to the jump buffers */
};

struct wk_native_frame wk_native_frame_of(struct wk_builder *b, const struct wk_routine *routine);
/* The frame of a helper that switches stacks. It saves every callee-saved register, leaves them as
 * they are, and has `locals` words besides. */
struct wk_native_frame wk_native_full_frame(struct wk_builder *b, int64_t locals);
/* The standard frame, for other helpers. */
struct wk_native_frame wk_native_helper_frame(struct wk_builder *b, int64_t locals);
/* The size of what a `try` or `setjmp` keeps in its function's frame. */
int64_t wk_jump_buffer_bytes(const struct wk_builder *b);
/* Whether it is the architecture's standard frame, or no frame in a leaf. */
bool wk_native_is_standard(const struct wk_native_frame *frame);
/* enum wk_code_flag */
uint32_t wk_native_code_flags(const struct wk_native_frame *frame);

void wk_native_prologue(struct wk_builder *b, const struct wk_native_frame *frame);
/* Leaves t1 alone. True if it has returned as well, which `may_return` permits. */
bool wk_native_epilogue(struct wk_builder *b, const struct wk_native_frame *frame, bool may_return);

/* For the styles. */
static inline int64_t wk_native_option(const struct wk_native_frame *frame,
                                       enum wk_native_attribute attribute)
{
    return frame->values[attribute].number;
}
/* Rounds up to the stack's alignment. */
int64_t wk_native_aligned(const struct wk_builder *b, int64_t bytes);
/* In a `mixed` prologue, an instruction of the body. */
void wk_native_mix(struct wk_builder *b, const struct wk_native_frame *frame);
/* Raises sp by `lowered`, in two steps if the function is `split`. */
void wk_native_raise(struct wk_builder *b, const struct wk_native_frame *frame);
/* Pushes copies of t0, at least `words` of them. Returns how many bytes that takes. */
int64_t wk_native_push_copies(struct wk_builder *b, const struct wk_native_recipe *recipe,
                              int64_t words);

#endif
