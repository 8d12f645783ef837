/* Stacks in the image's data: how large they must be, and copying one while it is in use. */
#include "arch/linux_abi.h"
#include "base/exception_frame.h"
#include "runtime/native/program.h"

#define HEADROOM 256        /* above a new stack's sp, unless it is tiny */
#define SPARE_BYTES 4096    /* likewise below its frames, for what an interrupt overwrites */
#define MOST_COPIED_BITS 12 /* a stack with more than 4 KiB in use stays where it is */
#define RECORD_WORDS 6      /* of a frame: return address and its copy, fp, the CFA, padding */

/* A movable stack's pair of areas, in words: where each ends. */
enum {
    AREA_IN_USE,
    AREA_FREE,
    AREA_WORDS,
};

/* Callees may write this much above the sp that they are called with. */
static int64_t callees_area(const struct wk_builder *b)
{
    return wk_native_aligned(b, wk_native_recipe_for(b->arch)->reserved + b->word);
}

static uint64_t frame_bytes(const struct wk_builder *b, const struct wk_native_frame *frame)
{
    const int64_t realign = wk_native_option(frame, WK_NATIVE_REALIGN);
    const int64_t words = (int64_t)frame->saved_count + RECORD_WORDS +
                          wk_native_option(frame, WK_NATIVE_AHEAD) +
                          wk_native_option(frame, WK_NATIVE_POPS);
    return (uint64_t)(wk_native_aligned(b, words * b->word) + frame->lowered +
                      (realign ? 16 << realign : 0));
}

/* A function's depth is the most stack that it and its callees use, leaving out statements with
 * `times`. Only those can recurse, and each is on a stack at most that many times. */
struct sizing {
    struct wk_builder *b;
    uint64_t *depths;
    bool *counted; /* of each function: its statements with `times` are in `repeated` */
    uint64_t repeated;
};

static uint64_t function_depth(struct sizing *sizing, int32_t function);
static uint64_t block_depth(struct sizing *sizing, const struct wk_block *block);

static uint64_t statement_depth(struct sizing *sizing, const struct wk_statement *statement)
{
    struct wk_builder *b = sizing->b;
    const int32_t callee = statement->values[WK_NATIVE_TARGET].function;
    if (wk_native_is(statement, WK_NATIVE_CALL) || wk_native_is(statement, WK_NATIVE_TAIL))
        return function_depth(sizing, callee);
    if (wk_native_is(statement, WK_NATIVE_SIGNAL) && b->arch->linux_abi) {
        const struct wk_native_frame handler = wk_native_helper_frame(b, WK_STACK_WORDS);
        return b->arch->target.red_zone + b->arch->linux_abi->info_frame.size +
               frame_bytes(b, &handler) + function_depth(sizing, callee);
    }
    /* A task's context fits in the room that is kept for a helper. */
    if (wk_native_is(statement, WK_NATIVE_INTERRUPT) ||
        wk_native_is(statement, WK_NATIVE_SWITCH_TASK))
        return WK_EXTENDED_FRAME + b->arch->stack_alignment;
    return block_depth(sizing, &statement->block) +
           (wk_native_is(statement, WK_NATIVE_DEOPT) ? WK_DEOPT_GROWTH : 0);
}

static uint64_t block_depth(struct sizing *sizing, const struct wk_block *block)
{
    uint64_t most = 0;
    WK_EACH (statement, block) {
        const uint64_t depth = statement->times ? 0 : statement_depth(sizing, statement);
        most = WK_MAX(most, depth);
    }
    return most;
}

static uint64_t function_depth(struct sizing *sizing, int32_t function)
{
    if (!sizing->depths[function]) {
        const struct wk_routine *routine = &sizing->b->scenario->functions.items[function];
        const struct wk_native_frame frame = wk_native_frame_of(sizing->b, routine);
        sizing->depths[function] =
            frame_bytes(sizing->b, &frame) + block_depth(sizing, &routine->body);
    }
    return sizing->depths[function];
}

static void count_repeats_from(struct sizing *sizing, int32_t function);

static bool count_repeats(void *context, const struct wk_statement *statement)
{
    struct sizing *sizing = context;
    if (statement->times) {
        const uint64_t more = statement->times * statement_depth(sizing, statement);
        sizing->repeated = WK_MIN(sizing->repeated + more, UINT32_MAX);
    }
    if (wk_native_is(statement, WK_NATIVE_CALL) || wk_native_is(statement, WK_NATIVE_TAIL) ||
        wk_native_is(statement, WK_NATIVE_SIGNAL))
        count_repeats_from(sizing, statement->values[WK_NATIVE_TARGET].function);
    return true;
}

static void count_repeats_from(struct sizing *sizing, int32_t function)
{
    if (sizing->counted[function])
        return;
    sizing->counted[function] = true;
    wk_block_visit(&sizing->b->scenario->functions.items[function].body, count_repeats, sizing);
}

/* The most that a helper or a `spill` takes below the newest function's frame. */
static uint64_t helper_bytes(struct wk_builder *b)
{
    const struct wk_native_frame frame = wk_native_full_frame(b, WK_STACK_WORDS);
    return frame_bytes(b, &frame);
}

/* Returns its first sp. */
static uint64_t add_area(struct wk_builder *b, uint64_t bytes)
{
    const bool is_tiny = b->scenario->settings[WK_NATIVE_TINY_STACKS].number;
    const uint64_t headroom = is_tiny ? ((uint64_t)callees_area(b) + 15) / 16 * 16 : HEADROOM;
    return wk_add_stack(b, NULL, bytes + headroom + (is_tiny ? 0 : SPARE_BYTES)).end - headroom;
}

struct wk_native_stack wk_add_stack_for(struct wk_builder *b, struct wk_native_program *program,
                                        int32_t function)
{
    struct sizing sizing = {b, program->depths,
                            wk_zalloc(b->scenario->functions.count, sizeof(bool)), 0};
    count_repeats_from(&sizing, function);
    free(sizing.counted);
    /* A task that has finished takes one more exception, to leave. */
    const uint64_t last_frame = b->arch->runs_firmware ? WK_EXTENDED_FRAME : 0;
    const uint64_t bytes =
        function_depth(&sizing, function) + sizing.repeated + helper_bytes(b) + last_frame;
    struct wk_native_stack stack = {.sp = add_area(b, bytes)};
    if (program->moves_stacks) {
        const uint64_t above = (uint64_t)callees_area(b);
        const uint64_t ends[AREA_WORDS] = {stack.sp + above, add_area(b, bytes) + above};
        stack.areas = wk_add_data(b, NULL, ends, AREA_WORDS);
    }
    return stack;
}

uint64_t wk_add_scheduler_stack(struct wk_builder *b)
{
    return add_area(b, 2 * helper_bytes(b));
}

void wk_save_stack_words(struct wk_builder *b, const struct wk_native_program *program,
                         int32_t base, int64_t offset)
{
    if (!program->stack_words)
        return;
    wk_emit_address(b, b->t1, program->stack_words);
    for (int64_t i = 0; i < WK_STACK_WORDS; i++) {
        wk_emit_load(b, b->t0, b->t1, i * b->word);
        wk_emit_store(b, b->t0, base, offset + i * b->word);
    }
}

void wk_load_stack_words(struct wk_builder *b, const struct wk_native_program *program,
                         int32_t base, int64_t offset)
{
    if (!program->stack_words)
        return;
    wk_emit_address(b, b->t1, program->stack_words);
    for (int64_t i = 0; i < WK_STACK_WORDS; i++) {
        wk_emit_load(b, b->t0, base, offset + i * b->word);
        wk_emit_store(b, b->t0, b->t1, i * b->word);
    }
}

/* The mover's callee-saved registers. */
struct copying {
    int32_t start; /* of what is in use */
    int32_t end;
    int32_t fall; /* an old address less the new one */
};

/* Goes to `target` unless (a - z) >> bits is 0. */
static void jump_if_apart(struct wk_builder *b, int32_t a, int32_t z, int64_t bits, wk_label target)
{
    wk_emit_move(b, b->t1, a);
    wk_emit_subtract(b, b->t1, z);
    wk_emit_shift_right(b, b->t1, bits);
    wk_emit_jump_if_not_zero(b, b->t1, target);
}

/* Any word that points into the old area is taken for a pointer, and adjusted. */
static void copy_words(struct wk_builder *b, struct copying copying)
{
    const int64_t sign_bit = 8 * b->word - 1;
    const wk_label next = wk_new_label(b);
    const wk_label store = wk_new_label(b);
    wk_emit_move(b, b->t2, copying.start);
    wk_place(b, next);
    wk_emit_load(b, b->t0, b->t2, 0);
    jump_if_apart(b, b->t0, copying.start, sign_bit, store);
    jump_if_apart(b, copying.end, b->t0, sign_bit, store);
    wk_emit_subtract(b, b->t0, copying.fall);
    wk_place(b, store);
    wk_emit_move(b, b->t1, b->t2);
    wk_emit_subtract(b, b->t1, copying.fall);
    wk_emit_store(b, b->t0, b->t1, 0);
    wk_emit_add(b, b->t2, b->t2, b->word);
    wk_emit_move(b, b->t1, b->t2);
    wk_emit_subtract(b, b->t1, copying.end);
    wk_emit_jump_if_not_zero(b, b->t1, next);
}

/* The registers and the stack's words are in the mover's frame, so they are adjusted with the rest.
 * Its table describes the old copy to the end, through t2. */
void wk_emit_stack_mover(struct wk_builder *b, const struct wk_native_program *program)
{
    if (!program->uses[WK_HELPER_MOVE_STACK])
        return;
    const struct wk_native_frame frame = wk_native_full_frame(b, WK_STACK_WORDS);
    const struct copying copying = {frame.saved[0], frame.saved[1], frame.saved[2]};
    const wk_label too_large = wk_new_label(b);
    const wk_label leave = wk_new_label(b);
    wk_begin_helper(b, program, WK_HELPER_MOVE_STACK, 0);
    wk_emit_address(b, b->t1, program->stack_words);
    wk_emit_load(b, b->t2, b->t1, WK_STACK_AREAS * b->word);
    wk_emit_jump_if_zero(b, b->t2, leave);
    wk_native_prologue(b, &frame);
    wk_save_stack_words(b, program, b->sp, frame.first_slot);
    wk_emit_move(b, copying.start, b->sp);
    wk_emit_load(b, copying.end, b->t2, AREA_IN_USE * b->word);
    jump_if_apart(b, copying.end, copying.start, MOST_COPIED_BITS, too_large);
    wk_emit_load(b, b->t0, b->t2, AREA_FREE * b->word);
    wk_emit_store(b, b->t0, b->t2, AREA_IN_USE * b->word);
    wk_emit_store(b, copying.end, b->t2, AREA_FREE * b->word);
    wk_emit_move(b, copying.fall, copying.end);
    wk_emit_subtract(b, copying.fall, b->t0);
    copy_words(b, copying);
    wk_emit_move(b, b->t2, b->sp);
    wk_emit_subtract(b, copying.start, copying.fall);
    wk_emit_move(b, b->sp, copying.start);
    wk_set_event(b, WK_EVENT_MOVE, 0);
    wk_load_stack_words(b, program, b->sp, frame.first_slot);
    wk_native_epilogue(b, &frame, false);
    wk_emit_plain(b, WK_OP_RETURN);
    wk_place(b, too_large);
    wk_native_epilogue(b, &frame, false);
    wk_place(b, leave);
    wk_emit_plain(b, WK_OP_RETURN);
    wk_end_function(b);
}
