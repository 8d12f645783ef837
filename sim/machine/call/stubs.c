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

static struct wk_routine routine_of(const struct wk_arch *arch, const char *name,
                                    const struct wk_op *ops, size_t count)
{
    struct wk_routine routine = wk_leaf_routine(arch, name);
    struct wk_code code = {0};
    for (size_t i = 0; i < count; i++)
        arch->emit(&code, &ops[i]);
    wk_put_bytes(&routine.code, code.bytes.items, code.bytes.count);
    wk_code_clear(&code);
    return routine;
}

static struct wk_routine start_stub(const struct wk_arch *arch)
{
    const struct wk_op ops[] = {
        {.kind = WK_OP_CALL_REGISTER, .from = wk_stubs_register(arch)},
        {.kind = WK_OP_NOP},
    };
    struct wk_routine routine = routine_of(arch, "walkcheck_start", ops, WK_COUNT(ops));
    routine.exception_table[0] = 0;
    WK_APPEND(&routine.rules, DW_CFA_undefined);
    wk_put_uleb(&routine.rules, routine.return_column);
    return routine;
}

static struct wk_routine returning_stub(const struct wk_arch *arch, const char *name)
{
    const struct wk_op ops[] = {
        {.kind = WK_OP_CONSTANT, .to = arch->result},
        {.kind = WK_OP_RETURN},
    };
    return routine_of(arch, name, ops, WK_COUNT(ops));
}

struct wk_image *wk_stubs_build(const struct wk_arch *arch, uint32_t elf_flags,
                                const wk_name_list *names, const char *interpreter,
                                struct wk_error *error)
{
    struct wk_synthetic plan = {.name = "[stubs]",
                                .arch = arch,
                                .elf_flags = elf_flags,
                                .base = WK_STUBS_BASE,
                                .interpreter = interpreter,
                                .spacing = STUB_SPACING};
    WK_APPEND(&plan.routines, start_stub(arch));
    WK_EACH (name, names)
        WK_APPEND(&plan.routines, returning_stub(arch, *name));
    return wk_synthetic_build(&plan, error);
}
