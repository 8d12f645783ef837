#include "judge/evidence.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    SHOWN_FRAMES = 16,
    SHOWN_BEFORE = 8,
};

struct kept_frame {
    uint64_t pc;
    uint64_t value;
    bool has_value;
    bool is_return_address;
    const struct wk_place *place; /* as it was named then; NULL to look it up */
};

struct kept_stack {
    uint32_t depth;
    uint32_t count;
    struct kept_frame frames[SHOWN_FRAMES];
};

struct kept_pair {
    uint32_t index;
    struct wk_frame walked;
    struct wk_frame truth;
    uint64_t others[WK_MAX_OTHERS][2]; /* walked and true, of the wrong ones */
};

struct wk_evidence {
    uint32_t first;
    struct kept_stack truth;
    struct kept_stack walked;
    uint32_t pair_count;
    struct kept_pair pairs[WK_MAX_BLAMES];
    char crash[96];
};

/* `call` is the true frame with the same pc, or NULL. */
static void keep(struct kept_stack *stack, const struct wk_frame *frame, size_t index,
                 const struct wk_call *call)
{
    const bool has_value = frame->flags & WK_FRAME_VALUE;
    const struct wk_place *place = call ? &call->site->place : NULL;
    stack->frames[stack->count++] = (struct kept_frame){
        .pc = frame->pc,
        .value = has_value ? frame->value : 0,
        .has_value = has_value,
        .is_return_address = index && !has_value,
        .place = place && frame->pc >= place->start && frame->pc <= place->end && !has_value ? place
                                                                                             : NULL,
    };
}

/* A walk that has lost or gained a frame has the true pcs in other places. Their code may be gone
 * by the time of the report, and its names with it. */
static const struct wk_call *true_frame_near(const struct wk_frames *frames, size_t index,
                                             uint64_t pc)
{
    if (index < frames->judged && frames->pcs[index] == pc)
        return wk_frame_call(frames, index);
    for (size_t i = index - WK_MIN(index, (size_t)SHOWN_BEFORE);
         i < WK_MIN(frames->judged, index + SHOWN_BEFORE); i++)
        if (frames->pcs[i] == pc)
            return wk_frame_call(frames, i);
    return NULL;
}

static void keep_stacks(struct wk_evidence *evidence, const struct wk_frames *frames,
                        const struct wk_walk *walk)
{
    const size_t end = evidence->first + SHOWN_FRAMES;
    /* Past an open end nothing is judged, so there a walk is shown only if it may be why. */
    const size_t walked = frames->open ? WK_MIN(walk->count, frames->judged + 1) : walk->count;
    evidence->truth.depth = (uint32_t)frames->judged;
    evidence->walked.depth = (uint32_t)walked;
    evidence->truth.count = evidence->walked.count = 0;
    for (size_t i = evidence->first; i < WK_MIN(end, frames->judged); i++)
        keep(&evidence->truth, &wk_frame_call(frames, i)->frame, i, wk_frame_call(frames, i));
    for (size_t i = evidence->first; i < WK_MIN(end, walked); i++)
        keep(&evidence->walked, &walk->frames[i], i,
             true_frame_near(frames, i, walk->frames[i].pc));
}

/* Of a vector register, the half that is wrong. */
static void keep_pair(struct kept_pair *pair, const struct wk_call *call, struct wk_claimed claimed)
{
    pair->truth = call->frame;
    wk_claimed_advance(&claimed, pair->index);
    for (uint64_t left = wk_claimed_wrong(&claimed, call->others); left; left &= left - 1) {
        const int i = __builtin_ctzll(left);
        const uint64_t *walked = claimed.values[i];
        const uint64_t low =
            walked[0] == WK_BAD_RULE ? walked[0] : walked[0] & claimed.registers->promised_bits[i];
        const bool is_high = low == call->others->values[i][0];
        pair->others[i][0] = is_high ? walked[1] : low;
        pair->others[i][1] = call->others->values[i][is_high];
    }
}

struct wk_evidence *wk_evidence_collect(const struct wk_frames *frames, const struct wk_walk *walk,
                                        const struct wk_claimed *claimed,
                                        const struct wk_diagnosis *diagnosis, const char *crash)
{
    struct wk_evidence *evidence = wk_resize(NULL, 1, sizeof *evidence);
    const uint32_t difference = diagnosis->blames[0].frame;
    evidence->first = difference + 4 > SHOWN_FRAMES ? difference - SHOWN_BEFORE : 0;
    keep_stacks(evidence, frames, walk);
    evidence->pair_count = 0;
    for (uint32_t i = 0; i < diagnosis->blame_count; i++) {
        const uint32_t index = diagnosis->blames[i].frame;
        if (index >= walk->count || index >= frames->judged)
            continue;
        struct kept_pair *pair = &evidence->pairs[evidence->pair_count++];
        pair->index = index;
        pair->walked = walk->frames[index];
        keep_pair(pair, wk_frame_call(frames, index), *claimed);
    }
    evidence->crash[0] = '\0';
    if (crash)
        snprintf(evidence->crash, sizeof evidence->crash, "%s", crash);
    return evidence;
}

static char *describe(const char *what, uint32_t frame, uint64_t walked, uint64_t truth)
{
    if (walked == WK_BAD_RULE)
        return wk_format("the rule for %s in frame %" PRIu32 " cannot be evaluated", what, frame);
    return wk_format("%s in frame %" PRIu32 " is 0x%" PRIx64 ", should be 0x%" PRIx64, what, frame,
                     walked, truth);
}

char *wk_evidence_detail(const struct wk_evidence *evidence, const struct wk_blame *blame)
{
    if (evidence->crash[0])
        return wk_strdup(evidence->crash);
    for (uint32_t i = 0; i < evidence->pair_count; i++) {
        const struct wk_frame *walked = &evidence->pairs[i].walked;
        const struct wk_frame *truth = &evidence->pairs[i].truth;
        const struct wk_arch *arch = blame->site->arch;
        if (evidence->pairs[i].index != blame->frame)
            continue;
        const uint64_t claimed = walked->known | (walked->flags & WK_FRAME_SP ? WK_BIT_SP : 0);
        const uint64_t unclaimed = blame->wrong & (WK_SAVED_BITS | WK_BIT_SP) & ~claimed;
        if (unclaimed)
            return wk_format("the table gives a wrong %s in frame %" PRIu32
                             ", and the frames past it are found from that",
                             wk_name_of_bit(arch, __builtin_ctzll(unclaimed)), blame->frame);
        if (blame->wrong & WK_BIT_SP)
            return describe("sp", blame->frame, walked->sp, truth->sp);
        if (blame->wrong != WK_BIT_PC) {
            const int bit = __builtin_ctzll(blame->wrong);
            const uint64_t *other =
                bit < WK_MAX_SAVED ? NULL : evidence->pairs[i].others[bit - WK_MAX_SAVED];
            return describe(wk_name_of_bit(arch, bit), blame->frame,
                            other ? other[0] : walked->saved[bit],
                            other ? other[1] : truth->saved[bit]);
        }
        if ((walked->flags & truth->flags & WK_FRAME_VALUE) && walked->value != truth->value)
            return describe("the value", blame->frame, walked->value, truth->value);
        if (walked->pc != truth->pc && (walked->pc & arch->target.code_mask) == truth->pc)
            return wk_format("pc in frame %" PRIu32 " still has mode or signature bits",
                             blame->frame);
    }
    return NULL;
}

static struct wk_shown_stack show(const struct kept_stack *stack, uint32_t first,
                                  struct wk_machine *machine)
{
    struct wk_shown_frame **frames = wk_zalloc(stack->count, sizeof *frames);
    for (uint32_t i = 0; i < stack->count; i++) {
        const struct kept_frame *kept = &stack->frames[i];
        /* A call that ends its function returns to the start of the next. */
        const struct wk_place place =
            kept->place ? *kept->place
                        : wk_machine_place(machine, kept->pc - kept->is_return_address);
        frames[i] = WK_NEW(struct wk_shown_frame);
        *frames[i] = (struct wk_shown_frame){
            .pc = kept->pc, .has_value = kept->has_value, .value = kept->value};
        if (place.is_function || wk_machine_module_at(machine, kept->pc)) {
            frames[i]->function = wk_strdup(place.function);
            frames[i]->offset = kept->pc - place.start;
        }
    }
    return (struct wk_shown_stack){stack->depth, first, stack->count, frames};
}

void wk_evidence_show(const struct wk_evidence *evidence, struct wk_machine *machine,
                      struct wk_shown_stack *truth, struct wk_shown_stack *walked)
{
    *truth = show(&evidence->truth, evidence->first, machine);
    *walked = show(&evidence->walked, evidence->first, machine);
}
