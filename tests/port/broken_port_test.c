/* Ports broken on purpose: the checks must name each fault. */
#include "support/linux.h"

#include "arch/encode.h"
#include "arch/linux_abi.h"
#include "arch/ports.h"
#include "emulator/cpu.h"
#include "port/rig.h"
#include "port/soundness.h"

#include <sys/mman.h>
#include <unistd.h>

static const char *gaps_of(struct wk_item *item)
{
    const char *text = "";
    WK_EACH (gap, &item->gaps)
        text = text_of("%s%s\n", text, gap->text);
    wk_item_clear(item);
    return text;
}

static const char *register_gaps(const struct wk_arch *arch)
{
    struct wk_item item = {0};
    wk_check_registers(arch, &item);
    return gaps_of(&item);
}

static const char *operation_gaps(const struct wk_arch *arch)
{
    struct wk_item item = {0};
    wk_check_operations(arch, 1, 40, &item);
    return gaps_of(&item);
}

static const char *sample_gaps(const struct wk_arch *arch)
{
    struct wk_item item = {0};
    wk_check_samples(arch, &item);
    return gaps_of(&item);
}

static struct wk_arch with_table(const struct wk_arch *arch, struct wk_register *table)
{
    struct wk_arch copy = *arch;
    copy.registers = memcpy(table, arch->registers, arch->register_total * sizeof *table);
    return copy;
}

/* x64 encodes rcx before rdx, and DWARF numbers them the other way round. */
static void a_swapped_dwarf_number(void **state)
{
    struct wk_register table[WK_MAX_REGISTERS];
    const struct wk_arch arch = with_table(&wk_x64_arch, table);
    table[1].dwarf = 2;
    table[2].dwarf = 1;
    assert_contains(register_gaps(&arch),
                    "DWARF register 1 is rdx, but the table gives that number to rcx");
}

static const char *gaps_with_cpu(const char *(*gaps)(const struct wk_arch *), size_t index,
                                 const struct wk_cpu *broken)
{
    const struct wk_cpu *own = wk_cpus[index];
    wk_cpus[index] = broken;
    const char *found = gaps(wk_arch_at(index));
    wk_cpus[index] = own;
    return found;
}

static void a_swapped_unicorn_id_on_any_port(void **state)
{
    for (size_t i = 0; i < wk_arch_count(); i++) {
        struct wk_id_run ids[WK_MAX_REGISTERS + 1] = {0};
        size_t count = 0;
        for (const struct wk_id_run *run = wk_cpus[i]->ids; run->count; run++) {
            for (int j = 0; j < run->count; j++)
                ids[count++] = (struct wk_id_run){run->first ? run->first + j : 0, 1};
        }
        const int32_t *saved = wk_arch_at(i)->target.saved;
        const struct wk_id_run first = ids[saved[0]];
        ids[saved[0]] = ids[saved[1]];
        ids[saved[1]] = first;
        struct wk_cpu cpu = *wk_cpus[i];
        cpu.ids = ids;
        assert_contains(
            gaps_with_cpu(register_gaps, i, &cpu),
            text_of("Unicorn shows no change in %s", wk_arch_at(i)->registers[saved[0]].name));
    }
}

static void a_temporary_that_is_callee_saved(void **state)
{
    struct wk_arch arch = wk_arm64_arch;
    arch.temporaries[1] = 19;
    assert_contains(register_gaps(&arch), "x19 is a temporary, and cannot be callee-saved too");
}

static void a_frame_pointer_that_is_not_saved(void **state)
{
    struct wk_arch arch = wk_arm64_arch;
    arch.target.saved_count--;
    assert_contains(register_gaps(&arch), "fp is not among the callee-saved registers");
}

static struct wk_instruction forget_delay_slots(const uint8_t *code, size_t available,
                                                uint32_t size)
{
    struct wk_instruction found = wk_mips32_classify(code, available, size);
    found.flags = 0;
    return found;
}

static void a_wrong_return_address_offset(void **state)
{
    struct wk_arch arch = wk_mips32_arch;
    arch.classify = forget_delay_slots;
    assert_contains(operation_gaps(&arch), "CALL: its return address is taken to be -4 bytes from");
}

static bool misplace_return_address(struct wk_code *code, const struct wk_op *op)
{
    const bool emitted = wk_riscv64_emit(code, op);
    WK_EACH (effect, &code->effects) {
        if (effect->kind == WK_EFFECT_STORE && effect->reg == wk_riscv64_arch.target.link)
            effect->offset += 8;
    }
    return emitted;
}

static void a_wrong_slot_for_the_return_address(void **state)
{
    struct wk_arch arch = wk_riscv64_arch;
    arch.emit = misplace_return_address;
    const char *gaps = operation_gaps(&arch);
    assert_contains(gaps, "] = ra: the stated effects of its instruction");
    assert_contains(gaps, "PUSH on ");
}

static struct wk_instruction miss_millicode_calls(const uint8_t *code, size_t available,
                                                  uint32_t size)
{
    struct wk_instruction found = wk_riscv64_classify(code, available, size);
    if (found.size == 4 && (wk_little32(code) & 0xfff) == 0x2ef)
        found.flow = WK_FLOW_PLAIN;
    return found;
}

static void a_missed_call_form(void **state)
{
    struct wk_arch arch = wk_riscv64_arch;
    arch.classify = miss_millicode_calls;
    assert_string_equal(sample_gaps(&arch),
                        "`jal t0, 0x1000` is a call, but is taken for no call or return\n");
}

static struct wk_instruction trust_every_link(const uint8_t *code, size_t available, uint32_t size)
{
    struct wk_instruction found = wk_ppc32_classify(code, available, size);
    if (code[0] >> 2 == 16 && code[3] & 1)
        found.flow = WK_FLOW_CALL;
    return found;
}

static void a_look_alike_taken_for_a_call(void **state)
{
    struct wk_arch arch = wk_ppc32_arch;
    arch.classify = trust_every_link;
    assert_contains(sample_gaps(&arch),
                    "`bcl 20, 31, .+4` is no call or return, but is taken for a call");
}

static bool add_in_two_steps(struct wk_code *code, const struct wk_op *op)
{
    if (op->kind != WK_OP_ADD)
        return wk_arm_emit(code, op);
    struct wk_op add = *op;
    add.from = op->to;
    wk_arm_emit(code, &(struct wk_op){.kind = WK_OP_MOVE, .to = op->to, .from = op->from});
    return wk_arm_emit(code, &add);
}

static void a_stack_pointer_that_wanders(void **state)
{
    struct wk_arch arch = wk_arm_arch;
    arch.emit = add_in_two_steps;
    assert_contains(operation_gaps(&arch), "sp takes another value on the way");
}

static bool invert_and_refuse(struct wk_code *code, const struct wk_op *op)
{
    struct wk_op changed = *op;
    if (op->kind == WK_OP_JUMP_IF_ZERO)
        changed.kind = WK_OP_JUMP_IF_NOT_ZERO;
    if (op->kind == WK_OP_ADDRESS) {
        changed.kind = WK_OP_CONSTANT;
        changed.amount = (int64_t)op->address;
    }
    if (op->kind == WK_OP_CONSTANT)
        changed.amount = (int32_t)op->amount;
    return op->kind != WK_OP_ALIGN_DOWN && wk_arm64_emit(code, &changed);
}

static void operations_that_break_their_specification(void **state)
{
    struct wk_arch arch = wk_arm64_arch;
    arch.emit = invert_and_refuse;
    const char *gaps = operation_gaps(&arch);
    assert_contains(gaps, ": it goes on at 0x");
    assert_contains(gaps, ": its size depends on the address");
    assert_contains(gaps, ": every port needs it, but it is refused");
    assert_contains(gaps, "CONSTANT ");
}

/* Byte registers 4 to 7 are ah to bh, and no part of esp to edi. */
static struct wk_instruction forget_high_bytes(const uint8_t *code, size_t available, uint32_t size)
{
    struct wk_instruction found = wk_ia32_classify(code, available, size);
    if (code[0] >= 0xb4 && code[0] <= 0xb7)
        found.preserved = ~(UINT64_C(1) << (code[0] & 7));
    return found;
}

typedef struct wk_instruction classifier(const uint8_t *code, size_t available, uint32_t size);

static const char *encoding_gaps(struct wk_arch arch, classifier *classify)
{
    arch.classify = classify;
    struct wk_item item = {0};
    wk_check_encodings(&arch, 1, 10000, &item);
    return gaps_of(&item);
}

static void a_register_wrongly_said_to_be_kept(void **state)
{
    assert_contains(encoding_gaps(wk_ia32_arch, forget_high_bytes), "x, which it is said to keep");
}

static const struct wk_arch *altered;
static void (*alter)(struct wk_instruction *found);

static struct wk_instruction classify_altered(const uint8_t *code, size_t available, uint32_t size)
{
    struct wk_instruction found = altered->classify(code, available, size);
    alter(&found);
    return found;
}

static void assert_caught(void (*how)(struct wk_instruction *), const char *gap)
{
    alter = how;
    for (size_t i = 0; i < wk_arch_count(); i++) {
        altered = wk_arch_at(i);
        if (!strstr(encoding_gaps(*altered, classify_altered), gap))
            fail_msg("%s has no gap \"%s\"", altered->target.name, gap);
    }
}

static void never_load_sp(struct wk_instruction *found)
{
    found->flags &= ~WK_INSN_LOADS_SP;
}

static void always_load_sp(struct wk_instruction *found)
{
    found->flags |= WK_INSN_LOADS_SP;
}

static void always_jump(struct wk_instruction *found)
{
    found->flags |= found->flow == WK_FLOW_PLAIN ? WK_INSN_JUMPS : 0;
}

static void miss_indirect_jumps(struct wk_instruction *found)
{
    if (found->flow == WK_FLOW_INDIRECT_JUMP)
        found->flow = WK_FLOW_PLAIN;
}

static void flags_and_flows_that_execution_refutes_on_any_port(void **state)
{
    assert_caught(never_load_sp, "loads sp, but is not said to");
    assert_caught(always_load_sp, "takes sp from the frame, but is said to load it");
    assert_caught(always_jump, "has a condition, but is said to jump always");
    assert_caught(miss_indirect_jumps, "jumps through a pointer, but is taken for no call");
}

/* As if d8 to d15 were d0 to d7, in floating-point arithmetic and in loads of one register. */
static struct wk_instruction forget_saved_doubles(const uint8_t *code, size_t available,
                                                  uint32_t size)
{
    const uint8_t changed[] = {code[0] & 0xf7, code[1], code[2], code[3]};
    struct wk_instruction found = wk_arm64_classify(code, available, size);
    found.preserves_others = wk_arm64_classify(changed, sizeof changed, size).preserves_others;
    return found;
}

static struct wk_instruction forget_condition_fields(const uint8_t *code, size_t available,
                                                     uint32_t size)
{
    struct wk_instruction found = wk_ppc32_classify(code, available, size);
    found.preserves_others |= code[0] >> 2 == 11; /* cmpwi */
    return found;
}

static void other_registers_wrongly_said_to_be_kept(void **state)
{
    assert_contains(encoding_gaps(wk_arm64_arch, forget_saved_doubles), "` changes d");
    assert_contains(encoding_gaps(wk_ppc32_arch, forget_condition_fields), "` changes cr2, ");
}

static bool store_the_next_double(struct wk_code *code, const struct wk_op *op)
{
    struct wk_op changed = *op;
    changed.from ^= op->kind == WK_OP_STORE_FLOAT ? 2 : 0;
    return wk_mips32_emit(code, &changed);
}

static void a_wrong_floating_point_operand(void **state)
{
    struct wk_arch arch = wk_mips32_arch;
    arch.emit = store_the_next_double;
    const char *gaps = operation_gaps(&arch);
    assert_contains(gaps, "] = f");
    assert_contains(gaps, ": the word at 0x");
}

static uc_err prepare_nothing(uc_engine *engine)
{
    return UC_ERR_OK;
}

static void signing_that_is_silently_off(void **state)
{
    size_t index = 0;
    while (wk_arch_at(index) != &wk_arm64_arch)
        index++;
    struct wk_cpu cpu = wk_arm64_cpu;
    cpu.prepare = prepare_nothing;
    assert_contains(gaps_with_cpu(operation_gaps, index, &cpu), "signing is off");
}

static void a_mask_that_leaves_signature_bits(void **state)
{
    struct wk_arch arch = wk_arm64_arch;
    arch.target.code_mask = (UINT64_C(1) << 52) - 1;
    assert_contains(operation_gaps(&arch), "code_mask does not remove the signature");
}

static const char *toolchain_gaps(void (*check)(const struct wk_arch *, struct wk_item *),
                                  const struct wk_arch *arch)
{
    struct wk_item item = {0};
    check(arch, &item);
    assert_true(item.checked > 0);
    return gaps_of(&item);
}

static void assert_is_missed(const struct wk_arch *arch, int32_t number)
{
    cross_tool(arch->target.name, "gcc");
    assert_string_equal(
        toolchain_gaps(wk_check_callee_saved, arch),
        text_of("the compiler saves %s (DWARF %d), but it is not listed as callee-saved\n",
                wk_register_name(arch, number), number));
}

static void a_callee_saved_register_left_out_on_any_port(void **state)
{
    for (size_t i = 0; i < wk_arch_count(); i++) {
        struct wk_arch arch = *wk_arch_at(i);
        arch.target.saved[2] = arch.target.saved[--arch.target.saved_count];
        assert_is_missed(&arch, wk_arch_at(i)->target.saved[2]);
    }
}

static struct wk_arch without_other(struct wk_arch arch, int32_t number)
{
    static struct wk_other_register others[WK_MAX_OTHERS];
    uint32_t count = 0;
    for (uint32_t i = 0; i < arch.target.other_count; i++) {
        if (arch.target.others[i].number != number)
            others[count++] = arch.target.others[i];
    }
    arch.target.others = others;
    arch.target.other_count = count;
    return arch;
}

static void a_floating_point_vector_or_condition_register_left_out(void **state)
{
    /* d15, fs11, fs0, f31, cr2, v31, f21 and f15. */
    static const struct {
        const struct wk_arch *arch;
        int32_t number;
    } cases[] = {{&wk_arm64_arch, 79},  {&wk_riscv64_arch, 59}, {&wk_riscv32_arch, 40},
                 {&wk_ppc32_arch, 63},  {&wk_ppc32_arch, 70},   {&wk_ppc32_arch, 108},
                 {&wk_mips32_arch, 53}, {&wk_s390x_arch, 31}};
    for (size_t i = 0; i < WK_COUNT(cases); i++) {
        const struct wk_arch arch = without_other(*cases[i].arch, cases[i].number);
        assert_is_missed(&arch, cases[i].number);
    }
    /* d9 is s18 and s19. */
    cross_tool("arm", "gcc");
    const struct wk_arch arm = without_other(wk_arm_arch, 265);
    assert_string_equal(
        toolchain_gaps(wk_check_callee_saved, &arm),
        "the compiler saves s18 (DWARF 82), but it is not listed as callee-saved\n"
        "the compiler saves s19 (DWARF 83), but it is not listed as callee-saved\n");
}

static void a_caller_saved_register_listed(void **state)
{
    cross_tool("arm64", "gcc");
    struct wk_arch arch = wk_arm64_arch;
    arch.target.saved[arch.target.saved_count++] = 18;
    assert_string_equal(toolchain_gaps(wk_check_callee_saved, &arch),
                        "x18 is listed as callee-saved, but the compiler does not save it\n");
}

/* A program finds its descriptor in the registry, so a copy would not do. */
static const char *linux_gaps(const struct wk_arch *registered, const struct wk_linux_abi *abi)
{
    const struct wk_linux_abi *volatile *slot = (void *)&registered->linux_abi;
    const uintptr_t page = (uintptr_t)getpagesize();
    assert_int_equal(mprotect((void *)((uintptr_t)slot & -page), page, PROT_READ | PROT_WRITE), 0);
    const struct wk_linux_abi *own = *slot;
    *slot = abi;
    const char *gaps = toolchain_gaps(wk_check_linux, registered);
    *slot = own;
    return gaps;
}

static void the_linux_abi_of_another_target(void **state)
{
    cross_tool("arm64", "gcc");
    cross_tool("riscv64", "gcc");
    assert_string_equal(
        linux_gaps(&wk_arm64_arch, &wk_riscv64_linux),
        "its Linux ABI names the toolchain riscv64-linux-gnu, which builds for riscv64\n");
    struct wk_linux_abi disguised = wk_riscv64_linux;
    disguised.triple = wk_arm64_linux.triple;
    assert_contains(linux_gaps(&wk_arm64_arch, &disguised), "it does not run to its end: ");
}

/* MAP_ANONYMOUS is 0x800 on MIPS, and 0x20 nearly everywhere else. */
static void the_constants_of_another_target(void **state)
{
    cross_tool("mips32", "gcc");
    struct wk_linux_numbers numbers = *wk_mips32_linux.numbers;
    numbers.map_anonymous = 0x20;
    struct wk_linux_abi abi = wk_mips32_linux;
    abi.numbers = &numbers;
    assert_string_equal(linux_gaps(&wk_mips32_arch, &abi), "it fails where it maps memory\n");
}

static void a_missing_compiler_is_no_clean_result(void **state)
{
    const char *out =
        must_run("PATH=/nonexistent " WALKCHECK " port --arch arm64 --walker cfi --programs 1");
    assert_contains(out, "aarch64-linux-gnu-gcc is not installed");
    assert_contains(out, "Not checked, for want of a toolchain: The callee-saved registers");
    assert_contains(out, "Not checked, for want of a toolchain: A compiled Linux program");
    assert_contains(out, "ok   `cfi` has no unexpected finding");
    assert_null(strstr(out, "No gaps"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_swapped_dwarf_number),
        cmocka_unit_test(a_swapped_unicorn_id_on_any_port),
        cmocka_unit_test(a_temporary_that_is_callee_saved),
        cmocka_unit_test(a_frame_pointer_that_is_not_saved),
        cmocka_unit_test(a_wrong_return_address_offset),
        cmocka_unit_test(a_wrong_slot_for_the_return_address),
        cmocka_unit_test(a_missed_call_form),
        cmocka_unit_test(a_look_alike_taken_for_a_call),
        cmocka_unit_test(a_stack_pointer_that_wanders),
        cmocka_unit_test(operations_that_break_their_specification),
        cmocka_unit_test(signing_that_is_silently_off),
        cmocka_unit_test(a_mask_that_leaves_signature_bits),
        cmocka_unit_test(a_register_wrongly_said_to_be_kept),
        cmocka_unit_test(flags_and_flows_that_execution_refutes_on_any_port),
        cmocka_unit_test(a_callee_saved_register_left_out_on_any_port),
        cmocka_unit_test(a_caller_saved_register_listed),
        cmocka_unit_test(the_linux_abi_of_another_target),
        cmocka_unit_test(the_constants_of_another_target),
        cmocka_unit_test(a_missing_compiler_is_no_clean_result),
        cmocka_unit_test(a_floating_point_vector_or_condition_register_left_out),
        cmocka_unit_test(other_registers_wrongly_said_to_be_kept),
        cmocka_unit_test(a_wrong_floating_point_operand),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
