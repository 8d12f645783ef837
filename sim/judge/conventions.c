#include "judge/conventions.h"

#include "judge/search.h"
#include "result/run.h"

enum {
    /* How many true frames in a row a walk may lack, and still have its call sites recognised. */
    MAX_FRAMES_SKIPPED = 64,
    NEARLY_ALL_PERCENT = 90,
};

const char *const wk_walk_convention_names[WK_WALK_CONVENTIONS] = {
    [WK_NO_FRAME_0] = "no-frame-0",
    [WK_CALL_SITES] = "call-sites",
    [WK_NO_OUTERMOST] = "no-outermost",
};

static const char *const descriptions[WK_WALK_CONVENTIONS] = {
    [WK_NO_FRAME_0] = "leaves out frame 0",
    [WK_CALL_SITES] = "gives call sites in place of return addresses",
    [WK_NO_OUTERMOST] = "leaves out the outermost frame",
};

static void insert(struct wk_walk *walk, uint32_t index, uint64_t pc)
{
    if (walk->pc_count == walk->capacity)
        return;
    const uint32_t moved = walk->pc_count++ - index;
    memmove(walk->pcs + index + 1, walk->pcs + index, moved * sizeof *walk->pcs);
    walk->pcs[index] = pc;
    if (walk->count) {
        memmove(walk->frames + index + 1, walk->frames + index, moved * sizeof *walk->frames);
        walk->frames[index] = (struct wk_frame){.pc = pc};
        walk->count++;
    }
    for (uint32_t i = 0; i < walk->claim_count; i++)
        walk->claims[i].frame += walk->claims[i].frame >= index;
}

/* Anywhere in the call will do. Where no call came just before, as under a signal, walkers take
 * off one, or one instruction. */
static bool is_call_site(const struct wk_frames *frames, size_t index, uint64_t pc)
{
    const struct wk_call *call = wk_frame_call(frames, index);
    const uint64_t back = frames->pcs[index] - pc;
    if (!index || call->interrupted || call->site->after != frames->pcs[index] ||
        call->site->after == call->site->address)
        return back <= (index ? sizeof(uint32_t) : 1);
    return back <= call->site->after - call->site->address;
}

/* For a pc in no true frame, which may yet be excused: as on the stack that a switch is going to.
 */
static uint64_t return_address_for(const struct wk_sites *sites, uint64_t pc)
{
    for (uint64_t back = 0; sites && back < WK_LONGEST_INSTRUCTION; back++) {
        const struct wk_site *site = wk_map_get(&sites->by_address, pc - back);
        if (site && site->instruction.flow == WK_FLOW_CALL && pc <= site->after)
            return site->after;
    }
    return pc + 1;
}

static void undo_call_sites(const struct wk_sites *sites, const struct wk_frames *frames,
                            struct wk_walk *walk)
{
    size_t next = 0;
    for (uint32_t i = 0; i < walk->pc_count; i++) {
        const size_t end = WK_MIN(frames->count, next + MAX_FRAMES_SKIPPED);
        size_t index = next;
        while (index < end && !is_call_site(frames, index, walk->pcs[i]))
            index++;
        if (index < end) {
            walk->pcs[i] = frames->pcs[index];
            next = index + 1;
        } else if (i) {
            walk->pcs[i] = return_address_for(sites, walk->pcs[i]);
        }
        if (walk->count)
            walk->frames[i].pc = walk->pcs[i];
    }
}

void wk_undo_conventions(uint32_t set, const struct wk_sites *sites, const struct wk_frames *frames,
                         struct wk_walk *walk)
{
    if (!frames->count)
        return;
    if (set & 1U << WK_NO_FRAME_0)
        insert(walk, 0, frames->pcs[0]);
    if (set & 1U << WK_CALL_SITES)
        undo_call_sites(sites, frames, walk);
    const size_t last = frames->count - 1;
    if (set & 1U << WK_NO_OUTERMOST && walk->pc_count == last &&
        (!last || walk->pcs[last - 1] == frames->pcs[last - 1]))
        insert(walk, walk->pc_count, frames->pcs[last]);
}

static size_t agreement(const struct wk_frames *frames, const struct wk_walk *walk)
{
    return wk_pcs_agree((struct wk_pcs){walk->pcs, walk->pc_count},
                        (struct wk_pcs){frames->pcs, frames->judged});
}

void wk_look_for_conventions(struct wk_convention_signs *signs, struct wk_site *site,
                             const struct wk_frames *frames, const struct wk_walk *walk)
{
    if (frames->judged < 2 || !walk->pc_count || wk_map_get(&signs->sites, site->index + 1U))
        return;
    wk_map_put(&signs->sites, site->index + 1U, site);
    signs->faults++;
    struct wk_walk copy = {.capacity = walk->pc_count + 2};
    copy.pcs = wk_zalloc(copy.capacity, sizeof *copy.pcs);
    uint32_t helpful = 0;
    size_t best = agreement(frames, walk);
    for (uint32_t convention = 0; convention < WK_WALK_CONVENTIONS; convention++) {
        copy.pc_count = walk->pc_count;
        memcpy(copy.pcs, walk->pcs, walk->pc_count * sizeof *copy.pcs);
        wk_undo_conventions(helpful | 1U << convention, NULL, frames, &copy);
        /* A first frame that is only a byte short is there. */
        if (agreement(frames, &copy) <= best || (convention == WK_NO_FRAME_0 && walk->pc_count &&
                                                 is_call_site(frames, 0, walk->pcs[0])))
            continue;
        best = agreement(frames, &copy);
        helpful |= 1U << convention;
        signs->improved[convention]++;
    }
    free(copy.pcs);
    if (!helpful || best < frames->judged)
        return;
    if (!signs->most_cured_depth || best < signs->least_cured_depth)
        signs->least_cured_depth = best;
    signs->most_cured_depth = WK_MAX(signs->most_cured_depth, best);
}

void wk_note_conventions(const struct wk_convention_signs *signs, uint32_t declared,
                         struct wk_run *run)
{
    for (uint32_t convention = 0; signs->most_cured_depth && convention < WK_WALK_CONVENTIONS;
         convention++) {
        /* At one depth alone, one frame that cannot be unwound would look the same. */
        if (declared >> convention & 1 ||
            100 * signs->improved[convention] < NEARLY_ALL_PERCENT * signs->faults ||
            (convention == WK_NO_OUTERMOST && signs->least_cured_depth == signs->most_cured_depth))
            continue;
        char *text =
            wk_format("%s %s in nearly all its faults; if that is meant, add `--conventions %s`",
                      run->walker, descriptions[convention], wk_walk_convention_names[convention]);
        wk_run_add_note(
            run, &(struct wk_note){.kind = (char *)WK_NOTE_CONVENTION, .text = text, .count = 1});
        free(text);
    }
}
