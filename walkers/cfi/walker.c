/* `cfi` and `exidx`: the strict walker over one format each, with the compact loop before it. */
#include "walk.h"

#include <elf.h>
#include <stdlib.h>

static enum wk_open_status open_format(const struct wk_table_format *format, struct wk_setup *setup,
                                       void **state)
{
    struct wk_cfi_unwinder *walker = wk_walker_alloc(1, sizeof *walker);
    walker->loop = wk_cfi_loop_for(setup->target);
    wk_cfi_sites_prepare(&walker->sites, setup->target, format);
    *state = walker;
    return WK_OPEN_READY;
}

static enum wk_open_status open_cfi(struct wk_setup *setup, void **state)
{
    return open_format(&wk_dwarf_format, setup, state);
}

static enum wk_open_status open_exidx(struct wk_setup *setup, void **state)
{
    if (setup->target->elf_machine != EM_ARM)
        setup->reason = "only 32-bit ARM has .ARM.exidx tables";
    else if (setup->program && !setup->program->exidx.bytes)
        setup->reason = "the program has no .ARM.exidx section";
    return setup->reason ? WK_OPEN_NOT_APPLICABLE : open_format(&wk_exidx_format, setup, state);
}

static void close_cfi(void *state)
{
    struct wk_cfi_unwinder *walker = state;
    wk_cfi_sites_release(&walker->sites);
    free(walker);
}

static __attribute__((noinline)) enum wk_walk_status
walk_afresh(struct wk_cfi_unwinder *walker, struct wk_snapshot *snapshot, struct wk_walk *walk)
{
    wk_cfi_sites_forget(&walker->sites);
    walker->generation = snapshot->generation;
    return walker->loop.start(walker, snapshot, walk);
}

static enum wk_walk_status walk_cfi(void *state, struct wk_snapshot *snapshot, struct wk_walk *walk)
{
    struct wk_cfi_unwinder *walker = state;
    if (walker->generation != snapshot->generation)
        return walk_afresh(walker, snapshot, walk);
    return walker->loop.start(walker, snapshot, walk);
}

const struct wk_walker wk_cfi_walker = {
    .abi = WK_WALKER_ABI,
    .size = sizeof(struct wk_walker),
    .name = "cfi",
    .summary = "follows .eh_frame and .debug_frame strictly, with no fallback",
    .features = WK_READS_TABLES | WK_IS_STRICT | WK_RECOVERS_OTHERS,
    .data = &wk_cfi_walker,
    .open = open_cfi,
    .walk = walk_cfi,
    .close = close_cfi,
    .table_format = wk_dwarf_name,
};

const struct wk_walker wk_exidx_walker = {
    .abi = WK_WALKER_ABI,
    .size = sizeof(struct wk_walker),
    .name = "exidx",
    .summary = "follows ARM's .ARM.exidx exception tables, with no fallback",
    .features = WK_READS_TABLES | WK_IS_STRICT | WK_RECOVERS_OTHERS,
    .data = &wk_exidx_walker,
    .open = open_exidx,
    .walk = walk_cfi,
    .close = close_cfi,
    .table_format = wk_exidx_name,
};
