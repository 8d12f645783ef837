/* `sframe`, `pdata` and `compact-unwind`: the strict walker over one format each. */
#include "tables/sframe.h"
#include "tables/strict.h"

static enum wk_open_status open_unless(const char *reason, struct wk_setup *setup, void **state)
{
    setup->reason = reason;
    return reason ? WK_OPEN_NOT_APPLICABLE : wk_strict_open(setup, state);
}

static enum wk_open_status open_sframe(struct wk_setup *setup, void **state)
{
    const char *reason = NULL;
    if (!wk_sframe_abi_of(setup->target))
        reason = "SFrame is defined only for ELF files on x64, arm64 and s390x";
    else if (setup->program && !setup->program->sframe.bytes)
        reason = "the program has no .sframe section; assemble it with --gsframe";
    else if (setup->program && !wk_sframe_is_readable(setup->target, setup->program->sframe))
        reason = "the .sframe section is damaged, or of a version after 3";
    return open_unless(reason, setup, state);
}

static enum wk_open_status open_pdata(struct wk_setup *setup, void **state)
{
    const bool applies = setup->target->platform == WK_PLATFORM_WINDOWS;
    return open_unless(applies ? NULL : "only PE and COFF files have .pdata", setup, state);
}

static enum wk_open_status open_compact(struct wk_setup *setup, void **state)
{
    const bool applies = setup->target->platform == WK_PLATFORM_APPLE;
    return open_unless(applies ? NULL : "only Mach-O files have compact unwind", setup, state);
}

#define STRICT_WALKER(format_name, format, opener, more_features, text)                            \
    {                                                                                              \
        .abi = WK_WALKER_ABI, .size = sizeof(struct wk_walker), .name = (format_name),             \
        .summary = (text), .features = WK_READS_TABLES | WK_IS_STRICT | (more_features),           \
        .data = &(format), .open = (opener), .walk = wk_strict_walk, .close = wk_strict_close,     \
        .table_format = (format_name),                                                             \
    }

const struct wk_walker wk_sframe_walker = STRICT_WALKER(
    "sframe", wk_sframe_format, open_sframe, 0, "follows .sframe strictly, with no fallback");
const struct wk_walker wk_pdata_walker =
    STRICT_WALKER("pdata", wk_pdata_format, open_pdata, WK_RECOVERS_OTHERS,
                  "follows Windows' .pdata and .xdata, as the system does");
const struct wk_walker wk_compact_unwind_walker =
    STRICT_WALKER("compact-unwind", wk_compact_format, open_compact, WK_RECOVERS_OTHERS,
                  "follows Apple's __unwind_info, and __eh_frame where that refers to it");
