#include "advice/directives.h"

#include "advice/notation.h"
#include "truth/truth.h"

#include <elf.h>
#include <inttypes.h>

static bool is_x64(const struct wk_repair *repair)
{
    return repair->arch->target.elf_machine == EM_X86_64;
}

/* As the assembler spells it. The caller frees it. */
static char *operand(const struct wk_repair *repair, int32_t column)
{
    char *text = wk_strdup(repair->arch->target.elf_machine == EM_AARCH64 ? "" : "%");
    wk_join(&text, "", wk_register_text(repair->arch, column));
    return text;
}

static char *cfi_directive(const struct wk_clause *clause, const char *name)
{
    const struct wk_location *place = clause->right.items;
    if (clause->value == WK_VALUE_CFA)
        return place->kind == WK_LOCATION_REGISTER
                   ? wk_format("`.cfi_def_cfa %s, %" PRId64 "`", name, place->offset)
                   : NULL;
    if (place->kind == WK_LOCATION_AT_CFA)
        return wk_format("`.cfi_offset %s, %" PRId64 "`", name, place->offset);
    return place->kind == WK_LOCATION_UNCHANGED ? wk_format("`.cfi_restore %s`", name) : NULL;
}

static char *seh_for_cfa(const struct wk_repair *repair, const struct wk_clause *clause,
                         const char *name)
{
    const struct wk_location *place = clause->right.items;
    if (place->kind != WK_LOCATION_REGISTER)
        return NULL;
    const int64_t above_sp = repair->frame_size - place->offset;
    if (place->reg != repair->arch->target.sp)
        return is_x64(repair) ? wk_format("`.seh_setframe %s, %" PRId64 "`", name, above_sp)
               : above_sp     ? wk_format("`.seh_add_fp %" PRId64 "`", above_sp)
                              : wk_strdup("`.seh_set_fp`");
    if (!is_x64(repair))
        return wk_format("`.seh_stackalloc` and `.seh_save_*_x` must add up to %" PRId64 " here",
                         place->offset);
    const bool may_be_leaving =
        clause->declared.reg != place->reg || clause->declared.offset > place->offset;
    return wk_format(
        "`.seh_pushreg` and `.seh_stackalloc` must add up to %" PRId64 " here%s", place->offset - 8,
        repair->has_rule && may_be_leaving ? " (an epilogue may hold only one `add` or `lea` of "
                                             "rsp, pops, and `ret` or a tail call)"
                                           : "");
}

static char *seh_directive(const struct wk_repair *repair, const struct wk_clause *clause,
                           const char *name)
{
    const struct wk_location *place = clause->right.items;
    if (clause->value == WK_VALUE_CFA)
        return seh_for_cfa(repair, clause, name);
    if (is_x64(repair) && clause->value == WK_VALUE_RA)
        return NULL;
    if (place->kind != WK_LOCATION_AT_CFA)
        return place->kind == WK_LOCATION_UNCHANGED
                   ? wk_format("no `.seh_*` for %s in force here", name)
                   : NULL;
    const int64_t slot = repair->frame_size + place->offset;
    const bool is_other = clause->value >= WK_MAX_SAVED && clause->value != WK_VALUE_RA;
    if (slot < 0)
        return NULL;
    if (!is_x64(repair) || is_other)
        return wk_format("`.seh_%s %s, %" PRId64 "`",
                         is_x64(repair) ? "savexmm"
                         : is_other     ? "save_freg"
                                        : "save_reg",
                         name, slot);
    return wk_format("`.seh_pushreg %s` if it is pushed, or else `.seh_savereg %s, %" PRId64 "`",
                     name, name, slot);
}

char *wk_repair_directives(const struct wk_repair *repair, const struct wk_table_format *format)
{
    if (format == &wk_dwarf_format || format == &wk_exidx_format)
        return NULL;
    const struct wk_target *target = &repair->arch->target;
    const bool is_seh = format == &wk_pdata_format;
    char *text = repair->has_rule ? NULL : wk_strdup(is_seh ? "`.seh_proc`" : "`.cfi_startproc`");
    WK_EACH (clause, &repair->clauses) {
        if (!clause->right.count || (clause->value == WK_VALUE_RA && target->link == WK_REG_NONE))
            continue;
        char *name = operand(repair, clause->value == WK_VALUE_CFA
                                         ? clause->right.items[0].reg
                                         : wk_column_of_value(target, clause->value));
        char *directive =
            is_seh ? seh_directive(repair, clause, name) : cfi_directive(clause, name);
        if (directive)
            wk_join(&text, ", ", directive);
        free(name);
    }
    if (repair->mistakes_signing)
        wk_join(&text, ", ", wk_strdup(is_seh ? "`.seh_pac_sign_lr`" : "`.cfi_negate_ra_state`"));
    return text;
}
