/* The kernel's signal trampolines, and the rules that lead from them to the interrupted frame. On
 * x64 and ARM programs return through the C library's instead, so these serve only scenarios. */
#include "machine/linux/process.h"
#include "machine/synthetic.h"

#include <dwarf.h>

#define ROUTINE_SPACING 16

/* Appends a DWARF block for the address sp + offset, or for the CFA that is saved there. */
static void put_slot(wk_bytes *rules, const struct wk_target *target, int64_t offset, bool load)
{
    wk_bytes block = {0};
    WK_APPEND(&block, (uint8_t)(DW_OP_breg0 + target->sp));
    wk_put_sleb(&block, offset);
    if (load)
        WK_APPEND(&block, DW_OP_deref);
    if (load && target->cfa_offset) {
        WK_APPEND(&block, DW_OP_plus_uconst);
        wk_put_uleb(&block, (uint64_t)target->cfa_offset);
    }
    wk_put_uleb(rules, block.count);
    wk_put_bytes(rules, block.items, block.count);
    free(block.items);
}

/* `offset` leads from sp to the saved registers. */
static void put_rules(wk_bytes *rules, const struct wk_arch *arch, int64_t offset)
{
    const struct wk_linux_abi *abi = arch->linux_abi;
    if (arch->target.big_endian)
        offset += abi->frame_slot_size - arch->target.word_size;
    for (uint32_t i = 0; i < abi->frame_register_count; i++, offset += abi->frame_slot_size) {
        const int32_t number = abi->frame_registers[i];
        if (number == arch->target.sp) {
            WK_APPEND(rules, DW_CFA_def_cfa_expression);
            put_slot(rules, &arch->target, offset, true);
        } else if (number >= 0 || number == WK_REG_PC) {
            WK_APPEND(rules, DW_CFA_expression);
            wk_put_uleb(rules, number == WK_REG_PC ? abi->frame_pc_column : (uint32_t)number);
            put_slot(rules, &arch->target, offset, false);
        }
    }
}

static void add_trampoline(struct wk_synthetic *plan, const struct wk_signal_layout *layout)
{
    const struct wk_arch *arch = plan->arch;
    const uint32_t word = arch->target.word_size;
    struct wk_synthetic_routine routine = {
        .name = layout->trampoline_name,
        .return_column = arch->linux_abi->frame_pc_column,
        .is_signal_frame = true,
        .table = arch->linux_abi->trampoline_table,
        .exception_table = {layout->exception_table[0], layout->exception_table[1]},
    };
    /* Walkers look up the byte before a return address, so the entry starts a little early. */
    struct wk_code nop = {0};
    arch->emit(&nop, &(struct wk_op){.kind = WK_OP_NOP});
    routine.lead = (uint32_t)nop.bytes.count;
    wk_put_bytes(&routine.code, nop.bytes.items, nop.bytes.count);
    wk_code_clear(&nop);
    wk_put_bytes(&routine.code, layout->trampoline, layout->trampoline_size);

    const uint32_t offset = layout->registers - (arch->target.link == WK_REG_NONE ? word : 0);
    put_rules(&routine.rules, arch, offset);
    if (layout->trampoline_pops) {
        WK_APPEND(&routine.rules, (uint8_t)(DW_CFA_advance_loc | (routine.lead + 1)));
        put_rules(&routine.rules, arch, offset - word);
    }
    WK_APPEND(&plan->routines, routine);
}

uint64_t wk_process_map_vdso(struct wk_machine *machine, struct wk_error *error)
{
    struct wk_process *process = machine->process;
    const struct wk_linux_abi *abi = process->abi;
    struct wk_synthetic plan = {
        .name = "[vdso]",
        .soname = "linux-vdso.so.1",
        .has_version = true,
        .arch = wk_arch_in_mode(machine->arch, 0),
        .elf_flags = machine->arch->elf_flags,
        .spacing = ROUTINE_SPACING,
    };
    if (abi->call_routine_size) {
        struct wk_synthetic_routine routine = wk_leaf_routine(plan.arch, "__kernel_vsyscall");
        wk_put_bytes(&routine.code, abi->call_routine, abi->call_routine_size);
        WK_APPEND(&plan.routines, routine);
    }
    add_trampoline(&plan, &abi->info_frame);
    if (abi->plain_frame.size)
        add_trampoline(&plan, &abi->plain_frame);
    struct wk_image *image = wk_synthetic_build(&plan, error);
    if (!image)
        return 0;
    const uint64_t base = wk_memory_find_gap(&machine->memory, process->mappings,
                                             wk_page_up(wk_image_layout(image)->end));
    if (!base) {
        wk_image_destroy(image);
        return wk_fail(error, "%s: leaves no room for other mappings",
                       wk_machine_module(machine, 0)->module.name);
    }
    const bool loaded = wk_machine_load(machine, image, base, error);
    machine->modules.items[machine->modules.count - 1]->owned = image;
    process->info_trampoline =
        base + wk_image_function_named(image, abi->info_frame.trampoline_name)->start;
    if (abi->plain_frame.size)
        process->plain_trampoline =
            base + wk_image_function_named(image, abi->plain_frame.trampoline_name)->start;
    return loaded ? base : 0;
}
