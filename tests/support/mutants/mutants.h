/* Walkers that are one slip away from a built-in one, to measure what the corpus and the fuzzer
 * catch. Each family is a plain copy of its parent that takes its slip from wk_walker.data. */
#ifndef WK_TESTS_MUTANTS_H
#define WK_TESTS_MUTANTS_H

#include <walkcheck/walker.h>

enum slip {
    NO_SLIP,

    CFI_NO_PC_MINUS_ONE,
    CFI_ALWAYS_PC_MINUS_ONE,
    CFI_KEEPS_SIGNATURE,
    CFI_KEEPS_THUMB_BIT,
    CFI_RESTORES_ONLY_FP,
    CFI_CFA_IS_SP,
    CFI_NO_EXPRESSIONS,
    CFI_RETURN_REGISTER_IS_LINK,
    CFI_COARSE_KEY,
    CFI_SHORT_OFFSET,
    CFI_SP_MUST_RISE,
    CFI_PC_MUST_CHANGE,
    CFI_BASE_IS_SP_OR_FP,
    CFI_ONE_STACK,
    CFI_SMALL_BUFFER,
    CFI_CHAIN_AFTER_THE_END,
    CFI_IGNORES_PADDING,
    CFI_ONLY_MAIN_STACK,
    CFI_ONLY_BASIC_FRAMES,
    CFI_KEEPS_PSP,

    FP_ONE_LAYOUT,
    FP_STARTS_AT_SP,
    FP_DEMANDS_ALIGNMENT,
    FP_UNCHECKED_READS,
    FP_NEED_NOT_RISE,
    FP_TRUSTS_LINK,

    DART_EXIT_LINK_OFF,
    DART_GUARDS_ONE_WORD,
    DART_GUARDS_THREE_WORDS,
    DART_NO_LINK_GUARD,
    DART_IGNORES_TAG,
    DART_SAMPLES_JUMP_STUB,
    DART_NO_REPAIR_AT_RETURN,
    DART_ONE_ENTRY_FRAME,
    DART_FP_FOR_SP,
    DART_CAP_OFF_BY_ONE,
    DART_IGNORES_SKIP,

    RUBY_SHOWS_DUMMY,
    RUBY_STALE_EVENT,
    RUBY_CALLERS_RECEIVER,

    BEAM_CATCH_IS_FRAME,
    BEAM_ALWAYS_CP,
    BEAM_SCANS_UNFINISHED_FRAME,
};

static inline enum slip slip_of(const struct wk_setup *setup)
{
    return (enum slip)(uintptr_t)setup->data;
}

/* Each has no slip, and its parent's name. */
extern const struct wk_walker cfi_family;
extern const struct wk_walker fp_family;
extern const struct wk_walker dart_family;
extern const struct wk_walker ruby_family;
extern const struct wk_walker beam_family;

struct mutant {
    const struct wk_walker *family;
    enum slip slip;
    const char *arch; /* one on which the slip can matter */
    const char *description;
};

extern const struct mutant mutants[];
extern const size_t mutant_count;

/* Named "mutant". */
struct wk_walker mutant_walker(const struct mutant *mutant);

/* A mutant is caught where its verdict or guard outcome is worse than its parent's on the same
 * snapshot. Both of these abort if they cannot run. */

/* How many scenarios catch it, up to `enough`. `first` gets the name of one, or NULL. */
size_t corpus_catches(const struct mutant *mutant, size_t enough, const char **first);
/* The number of the first program that catches it; 0 if none does. With `out`, the campaign runs
 * to its end and leaves reproducers there. */
uint64_t fuzzer_catches(const struct mutant *mutant, uint64_t seed, uint64_t programs,
                        const char *out);

#endif
