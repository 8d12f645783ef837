#include "judge/pretest.h"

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
