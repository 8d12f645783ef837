/* Each operation is emitted, decoded, run, and held against its meaning and its stated effects.
 * The checks return a problem for the caller to free, or NULL. */
#include "port/op_case.h"
#include "port/soundness.h"

#include <inttypes.h>

struct attempt {
    struct wk_op_case trial;
    struct wk_code code;
    const struct wk_trace *trace;
    struct wk_disassembler *disassembler;
    uint32_t signatures; /* how many times signing has changed the link register */
};

static uint32_t size_of(const struct wk_code *code, size_t index)
{
    const uint64_t end = index + 1 < code->instructions.count ? code->instructions.items[index + 1]
                                                              : wk_code_here(code);
    return (uint32_t)(end - code->instructions.items[index]);
}

static struct wk_instruction classify(const struct attempt *attempt, size_t index)
{
    const struct wk_code *code = &attempt->code;
    const uint64_t offset = code->instructions.items[index] - code->origin;
    return attempt->trial.arch->classify(code->bytes.items + offset, code->bytes.count - offset,
                                         size_of(code, index));
}

/* Where the simulator will expect a call at this instruction to return. */
static uint64_t return_address_of(const struct attempt *attempt, size_t index)
{
    const struct wk_instruction found = classify(attempt, index);
    const uint32_t slots = found.flags & WK_INSN_DELAY_SLOT ? 2 : 1;
    return attempt->code.instructions.items[index] + slots * found.size;
}

static bool emit(const struct wk_op_case *trial, const struct wk_op *op, struct wk_code *code)
{
    if (op->kind == WK_OP_AUTHENTICATE)
        trial->arch->emit(code, &(struct wk_op){.kind = WK_OP_SIGN});
    return trial->arch->emit(code, op);
}

static char *check_size(struct attempt *attempt)
{
    struct wk_op unplaced = attempt->trial.op;
    unplaced.address = 0;
    struct wk_code code = {.origin = attempt->code.origin};
    emit(&attempt->trial, &unplaced, &code);
    const bool same = code.bytes.count == attempt->code.bytes.count;
    wk_code_clear(&code);
    if (attempt->code.out_of_reach)
        return wk_strdup("it cannot reach an address within 32 KB");
    return same ? NULL : wk_strdup("its size depends on the address");
}

static char *check_decoding(struct attempt *attempt)
{
    const struct wk_arch *arch = attempt->trial.arch;
    const struct wk_code *code = &attempt->code;
    for (size_t i = 0; i < code->instructions.count; i++) {
        const uint64_t offset = code->instructions.items[i] - code->origin;
        char text[128];
        const uint32_t size =
            wk_disassemble(attempt->disassembler, arch, code->bytes.items + offset,
                           code->bytes.count - offset, code->origin + offset, text, sizeof text);
        /* A trap may be an instruction that is undefined on purpose. */
        if (text[0] == '.' && !wk_disassembler_note(arch) && attempt->trial.op.kind != WK_OP_TRAP)
            return wk_format("capstone cannot decode `%s`", text);
        if (size != size_of(code, i))
            return wk_format("`%s` is %u bytes long, but is emitted as %u", text, size,
                             size_of(code, i));
    }
    return NULL;
}

static char *check_flow(struct attempt *attempt)
{
    const enum wk_flow expected = wk_op_case_flow(&attempt->trial);
    enum wk_flow found = WK_FLOW_PLAIN;
    for (size_t i = 0; i < attempt->code.instructions.count && found == WK_FLOW_PLAIN; i++) {
        found = classify(attempt, i).flow;
        const int64_t error =
            (int64_t)(return_address_of(attempt, i) - wk_code_here(&attempt->code));
        if (found == WK_FLOW_CALL && expected == WK_FLOW_CALL && error)
            return wk_format("its return address is taken to be %+" PRId64
                             " bytes from where the code goes on",
                             error);
    }
    /* The truth sees through a call that lands on its own return address. */
    if (found == expected || (attempt->trial.op.kind == WK_OP_READ_PC && found == WK_FLOW_CALL))
        return NULL;
    return wk_format("it is %s, but is taken for %s", wk_flow_name(expected), wk_flow_name(found));
}

static char *check_jump(struct attempt *attempt)
{
    uint32_t flags = 0;
    for (size_t i = 0; i < attempt->code.instructions.count; i++)
        flags |= classify(attempt, i).flags;
    const bool is_missed = attempt->trial.op.kind == WK_OP_JUMP && !(flags & WK_INSN_JUMPS);
    return is_missed ? wk_strdup("it is not taken for an unconditional jump") : NULL;
}

static char *check_running(struct attempt *attempt)
{
    const char *error = attempt->trace->error;
    if (attempt->trial.op.kind == WK_OP_TRAP)
        return error ? NULL : wk_strdup("execution goes on past it");
    return error ? wk_format("it does not run: %s", error) : NULL;
}

static char *check_result(struct attempt *attempt)
{
    const struct wk_op_case *trial = &attempt->trial;
    const struct wk_arch *arch = trial->arch;
    const struct wk_target *target = &arch->target;
    const struct wk_state *end = &attempt->trace->end;
    if (trial->op.kind == WK_OP_TRAP)
        return NULL;
    struct wk_state predicted;
    wk_op_case_predict(trial, wk_code_here(&attempt->code), &predicted);
    if (trial->op.kind == WK_OP_READ_PC) {
        const uint64_t value = return_address_of(attempt, 0) | arch->mode_bit;
        wk_state_set(arch, &predicted, trial->op.to, value);
        if (target->link == WK_REG_NONE)
            wk_state_store(arch, &predicted,
                           wk_state_get(arch, &predicted, target->sp) - target->word_size, value);
    }
    if (trial->op.kind == WK_OP_SIGN) {
        const uint64_t link = wk_state_get(arch, end, target->link);
        attempt->signatures += link != trial->landing;
        if ((link & target->code_mask) != trial->landing)
            return wk_format("code_mask does not remove the signature from 0x%" PRIx64, link);
    }
    if (end->pc != predicted.pc)
        return wk_format("it goes on at 0x%" PRIx64 ", not 0x%" PRIx64, end->pc, predicted.pc);
    return wk_state_difference(arch, &predicted, end);
}

static void apply_effect(const struct wk_arch *arch, const struct wk_effect *effect,
                         const struct wk_state *after, struct wk_state *state)
{
    const uint64_t sum = wk_state_get(arch, state, effect->base) + (uint64_t)effect->offset;
    /* An effect is about one column of a table, so each half of a pair has its own. */
    if (wk_state_access_other(arch, state, effect->kind == WK_EFFECT_LOAD, effect->reg, sum))
        return;
    switch (effect->kind) {
    case WK_EFFECT_SET:
        wk_state_set(arch, state, effect->reg, sum);
        break;
    case WK_EFFECT_LOAD:
        wk_state_set(arch, state, effect->reg, wk_state_load(arch, state, sum));
        break;
    case WK_EFFECT_STORE:
        wk_state_store(arch, state, sum,
                       effect->reg == WK_REG_NONE ? wk_state_load(arch, after, sum)
                                                  : wk_state_get(arch, state, effect->reg));
        break;
    default:
        wk_state_forget(arch, state, effect->reg);
    }
}

static char *check_step(const struct attempt *attempt, const struct wk_state *before,
                        const struct wk_state *after)
{
    const struct wk_arch *arch = attempt->trial.arch;
    struct wk_state predicted = *before;
    WK_EACH (effect, &attempt->code.effects) {
        if (effect->address == before->pc)
            apply_effect(arch, effect, after, &predicted);
    }
    char *difference = wk_state_difference(arch, &predicted, after);
    if (!difference)
        return NULL;
    char *problem = wk_format("the stated effects of its instruction at +%" PRIu64 " are wrong: %s",
                              before->pc - attempt->code.origin, difference);
    free(difference);
    return problem;
}

static char *check_effects(struct attempt *attempt)
{
    const struct wk_trace *trace = attempt->trace;
    const enum wk_flow flow = wk_op_case_flow(&attempt->trial);
    char *problem = NULL;
    for (uint32_t i = 0; i < trace->count && !trace->error && !problem; i++) {
        /* Calls and returns state nothing. Code before them runs straight, so i is its index. */
        if (flow != WK_FLOW_PLAIN && flow != WK_FLOW_INDIRECT_JUMP &&
            classify(attempt, i).flow == flow)
            break;
        problem = check_step(attempt, &trace->steps[i],
                             i + 1 < trace->count ? &trace->steps[i + 1] : &trace->end);
    }
    return problem;
}

/* An interrupt may come between any two instructions, and writes below sp. */
static char *check_stack_pointer(struct attempt *attempt)
{
    const struct wk_arch *arch = attempt->trial.arch;
    const struct wk_trace *trace = attempt->trace;
    const int32_t sp = arch->target.sp;
    if (attempt->trial.op.kind != WK_OP_ADD)
        return NULL;
    for (uint32_t i = 0; i < trace->count; i++) {
        if (wk_state_get(arch, &trace->steps[i], sp) != wk_state_get(arch, &trace->steps[0], sp))
            return wk_strdup("sp takes another value on the way");
    }
    return NULL;
}

static char *try_once(struct attempt *attempt, struct wk_rig *rig, struct wk_item *item)
{
    static char *(*const checks[])(struct attempt *) = {
        check_size,    check_decoding, check_flow,    check_jump,
        check_running, check_result,   check_effects, check_stack_pointer,
    };
    if (!emit(&attempt->trial, &attempt->trial.op, &attempt->code)) {
        if (attempt->code.bytes.count)
            return wk_strdup("it is refused, but leaves code behind");
        return attempt->trial.optional ? NULL : wk_strdup("every port needs it, but it is refused");
    }
    item->checked++;
    attempt->trace = wk_rig_run(rig, &attempt->code, &attempt->trial.start);
    memcpy(attempt->trial.start.others, attempt->trace->steps[0].others,
           sizeof attempt->trial.start.others);
    char *problem = NULL;
    for (size_t i = 0; i < WK_COUNT(checks) && !problem; i++)
        problem = checks[i](attempt);
    return problem;
}

/* Reports at most one gap: further operands would mostly repeat it. */
static void try_kind(const struct wk_arch *arch, enum wk_op_kind kind, struct wk_random *random,
                     uint32_t rounds, struct wk_item *item)
{
    struct wk_rig *rig = wk_rig_create(arch, item);
    if (!rig)
        return;
    struct attempt attempt = {.disassembler = wk_disassembler_create()};
    const uint64_t checked_before = item->checked;
    char *problem = NULL;
    for (uint32_t round = 0; round < rounds && !problem; round++) {
        attempt.code.origin = wk_rig_next_origin(rig);
        attempt.trial = (struct wk_op_case){
            .arch = arch, .op.kind = kind, .landing = wk_rig_landing(rig, round % 2)};
        wk_op_case_choose(&attempt.trial, random);
        problem = try_once(&attempt, rig, item);
        wk_code_clear(&attempt.code);
    }
    if (!problem && kind == WK_OP_SIGN && item->checked > checked_before && !attempt.signatures)
        problem = wk_strdup("it never changes the link register: signing is off");
    if (problem) {
        char *operation = wk_op_case_describe(&attempt.trial);
        wk_add_gap(item, "%s: %s", operation, problem);
        free(operation);
        free(problem);
    }
    wk_disassembler_destroy(attempt.disassembler);
    wk_rig_destroy(rig);
}

void wk_check_operations(const struct wk_arch *arch, uint64_t seed, uint32_t rounds,
                         struct wk_item *item)
{
    item->title = wk_strdup("Each emit operation decodes and executes as specified");
    item->unit = "operations";
    if (wk_disassembler_note(arch))
        WK_APPEND(&item->notes, wk_strdup("this capstone lacks the architecture, so the code was "
                                          "executed but not decoded"));
    struct wk_random random = {seed};
    for (uint32_t kind = 0; kind < WK_OP_KIND_COUNT; kind++) {
        const bool has_operands = kind != WK_OP_NOP && kind != WK_OP_TRAP;
        try_kind(arch, (enum wk_op_kind)kind, &random, has_operands ? rounds : 1, item);
    }
}
