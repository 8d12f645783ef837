#include "machine/call/stubs.h"

#include "machine/synthetic.h"

#include <dwarf.h>

/* An undefined symbol may be a variable, so each stub has some writable room after it. */
#define STUB_SPACING 64

int32_t wk_stubs_register(const struct wk_arch *arch)
{
    const int32_t required = arch->linux_abi->entry_register;
    /* Temporaries may carry arguments; the last callee-saved registers never do. */
    const struct wk_target *target = &arch->target;
    const int32_t *last = &target->saved[target->saved_count - 1];
    return required != WK_REG_NONE ? required : *last == target->fp ? last[-1] : *last;
}

static struct wk_synthetic_routine stub(const struct wk_arch *arch, const char *name,
                                        struct wk_op first, enum wk_op_kind last)
{
    struct wk_synthetic_routine routine = wk_leaf_routine(arch, name);
    struct wk_code code = {0};
    arch->emit(&code, &first);
    arch->emit(&code, &(struct wk_op){.kind = last});
    wk_put_bytes(&routine.code, code.bytes.items, code.bytes.count);
    wk_code_clear(&code);
    return routine;
}

static int by_name(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* `name` is in `wanted`, and both lists are sorted. */
static bool needs_stub(const struct wk_symbol_survey *survey, char *const *name)
{
    const wk_name_list *defined = &survey->defined;
    return (name == survey->wanted.items || by_name(name - 1, name) != 0) &&
           !(defined->count &&
             bsearch(name, defined->items, defined->count, sizeof *name, by_name));
}

/* Callers of a stack probe, or of the check of a cookie, go on to use the result register. */
static bool keeps_registers(const char *name)
{
    return strstr(name, "chkstk") || strcmp(name, "__security_check_cookie") == 0;
}

struct wk_image *wk_stubs_build(struct wk_symbol_survey *survey, const char *interpreter,
                                struct wk_error *error)
{
    const struct wk_arch *arch = survey->arch;
    struct wk_synthetic plan = {.name = "[stubs]",
                                .arch = arch,
                                .elf_flags = survey->elf_flags,
                                .base = WK_STUBS_BASE,
                                .interpreter = interpreter,
                                .spacing = STUB_SPACING};
    const struct wk_op call = {.kind = WK_OP_CALL_REGISTER, .from = wk_stubs_register(arch)};
    struct wk_synthetic_routine start = stub(arch, "walkcheck_start", call, WK_OP_NOP);
    start.exception_table[0] = 0; /* neither table leads further */
    WK_APPEND(&start.rules, DW_CFA_undefined);
    wk_put_uleb(&start.rules, start.return_column);
    WK_APPEND(&plan.routines, start);
    const struct wk_op give_zero = {.kind = WK_OP_CONSTANT, .to = arch->convention->result};
    const struct wk_op nothing = {.kind = WK_OP_NOP};
    WK_SORT(&survey->defined, by_name);
    WK_SORT(&survey->wanted, by_name);
    WK_EACH (name, &survey->wanted)
        if (needs_stub(survey, name))
            WK_APPEND(
                &plan.routines,
                stub(arch, *name, keeps_registers(*name) ? nothing : give_zero, WK_OP_RETURN));
    return wk_synthetic_build(&plan, error);
}
