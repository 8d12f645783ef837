/* Instructions that Unicorn lacks, gets wrong, or would answer from the host's clock. In a Linux
 * process each is carried out by a substitute, after the instruction hook, and then skipped. */
#ifndef WK_EMULATOR_SUBSTITUTES_H
#define WK_EMULATOR_SUBSTITUTES_H

#include "base/map.h"
#include "emulator/emulator.h"

/* A target may make this the start of a larger block. */
struct wk_substitute {
    uint32_t size;
    /* False once a trap has been noted. NULL leaves the instruction to Unicorn. */
    bool (*run)(struct wk_emulator *emulator, struct wk_substitute *substitute);
    const char *refusal; /* in place of `run`: words for the report that ends the run */

    /* Filled in for the target. */
    uint64_t pc;
    uint8_t code[WK_LONGEST_INSTRUCTION];
    uint32_t word; /* of a wk_pattern's instruction */
};

/* Four-byte instructions, as a word in which the opcode is highest. Lists end with a zero mask. */
struct wk_pattern {
    uint32_t mask;
    uint32_t match;
    bool (*run)(struct wk_emulator *emulator, struct wk_substitute *substitute);
    uint32_t mode_bit; /* 1 for Thumb, whose word is two halves */
};

/* For an instruction set that patterns cannot describe. */
struct wk_decoder {
    /* False if no instruction that starts with these four bytes has a substitute. */
    bool (*suspects)(const uint8_t *code);
    /* The caller frees the result. NULL leaves the instruction to Unicorn. */
    struct wk_substitute *(*decode)(struct wk_emulator *emulator, const uint8_t *code,
                                    size_t available);
    /* Every substitute has been freed. */
    void (*forget)(struct wk_emulator *emulator);
};

#define WK_CLEARED_BITS 12

struct wk_substitutes {
    /* The executable mapping that ran last: the longest instruction fits at `code_span` addresses.
     */
    uint64_t code_start;
    uint64_t code_span;
    const uint8_t *code;
    struct wk_map by_address;
    size_t made;
    /* First words that need no substitute, by their hash. Zero is one on every target. */
    uint32_t cleared[1 << WK_CLEARED_BITS];
    /* For a coarse hook: blocks that need no more screening, and the chunks that have a code hook.
     */
    uint64_t screened[1 << WK_CLEARED_BITS];
    struct wk_map all_screened; /* of which those are the recent ones */
    struct wk_map hooked_chunks;
    struct wk_disassembler *disassembler;
};

/* The code hook of a Linux process, whose context is the emulator. */
void wk_screen_instruction(struct wk_engine *engine, uint64_t pc, uint32_t size, void *context);
/* The block hook that stands in for it: see wk_emulator_coarsen_hook. */
void wk_screen_block(struct wk_engine *engine, uint64_t pc, uint32_t size, void *context);
void wk_substitutes_forget(struct wk_emulator *emulator);

/* For substitutes. Notes that the instruction raises a signal, and returns false. */
bool wk_substitute_raises(struct wk_emulator *emulator, const struct wk_substitute *substitute,
                          int32_t signal, const char *cause);
/* The same for an instruction that ends the run, with words for the report. */
bool wk_substitute_refuses(struct wk_emulator *emulator, const struct wk_substitute *substitute,
                           const char *words);
/* The guest's cycle counter, which runs at WK_COUNTER_HZ and rises with each reading. */
uint64_t wk_read_counter(struct wk_emulator *emulator);
/* What a hardware generator gives: the same on every run. */
uint64_t wk_read_random(struct wk_emulator *emulator);

#define WK_COUNTER_HZ 1000000000U

#endif
