#include "builtin.h"

#include "beam/beam.h"
#include "dart/dart.h"
#include "ruby/ruby.h"

#include <strings.h>

extern const struct wk_walker wk_fp_walker;
extern const struct wk_walker wk_fp_prologue_walker;
extern const struct wk_walker wk_cfi_walker;
extern const struct wk_walker wk_scan_walker;
extern const struct wk_walker wk_exidx_walker;
extern const struct wk_walker wk_sframe_walker;
extern const struct wk_walker wk_pdata_walker;
extern const struct wk_walker wk_compact_unwind_walker;
extern const struct wk_walker wk_libdw_walker;
extern const struct wk_walker wk_libunwind_walker;

static const struct {
    const struct wk_walker *walker;
    bool usual;
} builtins[] = {
    {&wk_fp_walker, true},         {&wk_fp_prologue_walker, true},
    {&wk_cfi_walker, true},        {&wk_scan_walker, false},
    {&wk_exidx_walker, false},     {&wk_sframe_walker, false},
    {&wk_pdata_walker, false},     {&wk_compact_unwind_walker, false},
    {&wk_libdw_walker, false},     {&wk_libunwind_walker, false},
    {&wk_dart_walker, true},       {&wk_dart_precise_walker, true},
    {&wk_ruby_walker, true},       {&wk_ruby_profile_walker, true},
    {&wk_ruby_event_walker, true}, {&wk_beam_walker, true},
    {&wk_beam_stack_walker, true}, {&wk_beam_cp_walker, false},
};

size_t wk_builtin_count(void)
{
    return sizeof builtins / sizeof builtins[0];
}

const struct wk_walker *wk_builtin_at(size_t index)
{
    return index < wk_builtin_count() ? builtins[index].walker : NULL;
}

const struct wk_walker *wk_builtin_named(const char *name)
{
    for (size_t i = 0; i < wk_builtin_count(); i++)
        if (strcasecmp(builtins[i].walker->name, name) == 0)
            return builtins[i].walker;
    return NULL;
}

const struct wk_walker *wk_builtin_for_programs(const struct wk_target *target)
{
    return target->platform == WK_PLATFORM_WINDOWS ? &wk_pdata_walker
           : target->platform == WK_PLATFORM_APPLE ? &wk_compact_unwind_walker
                                                   : &wk_cfi_walker;
}

bool wk_builtin_is_usual(const struct wk_walker *walker)
{
    for (size_t i = 0; i < wk_builtin_count(); i++)
        if (builtins[i].walker == walker)
            return builtins[i].usual;
    return false;
}
