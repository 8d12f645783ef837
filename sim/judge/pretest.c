#include "judge/pretest.h"

#include "judge/claims.h"

/* Equal values are right whether or not they are claimed, and comparing all is the quicker way. */
static bool agrees(const struct wk_frame *walked, const struct wk_frame *truth,
                   uint32_t saved_count)
{
    uint64_t differs = walked->sp ^ truth->sp;
    for (uint32_t i = 0; i < saved_count; i++)
        differs |= walked->saved[i] ^ truth->saved[i];
    return walked->pc == truth->pc && (!differs || !wk_wrong_values(walked, truth));
}

bool wk_pretest_frames(const struct wk_mirror *mirror, const struct wk_walk *walk)
{
    const struct wk_truth *truth = mirror->truth;
    const struct wk_frame *frames = walk->frames;
    const uint32_t judged = mirror->summary.judged;
    if (!wk_has_judged_length(walk->count, judged, mirror) || frames->pc != truth->site->address)
        return false;
    if (wk_claims(frames)) {
        struct wk_frame registers;
        wk_registers_capture(truth->registers, &registers);
        if (wk_wrong_values(frames, &registers))
            return false;
    }
    if (judged > 1 && !wk_claims(frames + 1))
        return wk_are_bare_frames_of(frames + 1, mirror->summary.pcs, judged - 1);
    for (uint32_t i = 1; i < judged; i++)
        if (!agrees(&frames[i], &truth->stack->calls.items[mirror->depth - i].frame,
                    truth->target->saved_count))
            return false;
    return true;
}

/* Nearly always only the first run is new: a prologue has saved one more register, say. */
bool wk_pretest_repacked(struct wk_mirror *mirror, const struct wk_walk *walk)
{
    if (mirror->summary.judged == 1)
        return false;
    wk_mirror_repack(mirror, 1, walk);
    if (wk_equals_packed_mirror(mirror, walk))
        return true;
    wk_mirror_repack(mirror, mirror->summary.judged - 1, walk);
    return wk_equals_packed_mirror(mirror, walk);
}

bool wk_pretest_claims(struct wk_mirror *mirror, const struct wk_walk *walk, bool recovers)
{
    const struct wk_others *others = wk_registers_others(mirror->registers);
    const size_t size = walk->claim_count * sizeof *walk->claims;
    if (walk->claim_count > walk->claim_capacity)
        return false;
    if (mirror->verified_version == mirror->registers->others_version && mirror->verified_version &&
        mirror->verified.count == walk->claim_count &&
        (!size || memcmp(mirror->verified.items, walk->claims, size) == 0))
        return true;
    struct wk_claimed claimed;
    wk_claimed_start(&claimed, mirror->registers, walk, recovers);
    for (size_t frame = 0; frame < mirror->summary.judged; frame++) {
        const struct wk_others *callees = others;
        if (frame)
            others = mirror->truth->stack->calls.items[mirror->depth - frame].others;
        wk_claimed_advance(&claimed, frame);
        if ((claimed.renewed || others != callees) && wk_claimed_wrong(&claimed, others))
            return false;
    }
    /* What is right with all else claimed to be unchanged is right without that too. */
    mirror->verified_version = recovers ? mirror->registers->others_version : 0;
    if (walk->claim_count > mirror->verified.capacity) {
        mirror->verified.capacity = 2 * (size_t)walk->claim_count;
        mirror->verified.items =
            wk_resize(mirror->verified.items, mirror->verified.capacity, sizeof *walk->claims);
    }
    mirror->verified.count = walk->claim_count;
    if (size)
        memcpy(mirror->verified.items, walk->claims, size);
    return true;
}
