/* `scan`: what a crash reporter falls back on. Any stack word that points into code is a frame. */
#include <walkcheck/walker.h>

/* Crash reporters give up after a stretch with no hit, which also bounds the work. */
enum {
    MAX_GAP_WORDS = 1024,
    MAX_SCANNED_WORDS = 65536,
};

static enum wk_walk_status walk_scan(void *state, struct wk_snapshot *snapshot,
                                     struct wk_walk *walk)
{
    (void)state;
    const struct wk_target *target = snapshot->target;
    wk_add_frame(snapshot, walk, snapshot->pc);

    uint64_t low;
    uint64_t high;
    snapshot->host->stack_bounds(snapshot, &low, &high);
    uint64_t slot = wk_reg(snapshot, target->sp);
    uint32_t gap = 0;
    for (uint32_t scanned = 0; scanned < MAX_SCANNED_WORDS && gap < MAX_GAP_WORDS; scanned++) {
        uint64_t word;
        if (slot >= high || wk_walk_is_full(walk) || !wk_read_word(snapshot, slot, &word))
            break;
        word &= target->code_mask;
        if (word != 0 && snapshot->host->is_code(snapshot, word)) {
            wk_add_frame(snapshot, walk, word);
            gap = 0;
        } else {
            gap++;
        }
        slot += target->word_size;
    }
    return WK_WALK_DONE;
}

const struct wk_walker wk_scan_walker = {
    .abi = WK_WALKER_ABI,
    .size = sizeof(struct wk_walker),
    .name = "scan",
    .summary = "takes every stack word that points into code for a return address",
    .walk = walk_scan,
};
