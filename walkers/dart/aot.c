#include "dart/aot.h"

#include <capstone/capstone.h>
#include <elf.h>
#include <stdlib.h>

enum {
    MAX_ENTRY_STUB = 1024,
    MAX_PROLOGUE_SEARCH = 256,
    OTHER_TAG = 3,
};

static bool is_thread_field(const cs_x86_op *operand)
{
    return operand->type == X86_OP_MEM && operand->mem.base == X86_REG_R14 &&
           operand->mem.index == X86_REG_INVALID;
}

/* Before its call, the entry stub pushes the thread's exit info as the exit link, stores 0 in its
 * place, and stores Dart's tag. No other store of a constant to the thread follows. */
static bool read_stores(struct wk_dart_aot *aot, const cs_insn *instructions, size_t count)
{
    int32_t pushed = -1; /* words below the saved FP */
    int64_t loaded = -1; /* the field that was read last */
    int64_t kept = -1;   /* the field that was pushed last */
    bool has_cleared = false;
    for (const cs_insn *at = instructions; at < instructions + count && at->id != X86_INS_CALL;
         at++) {
        const cs_x86_op *operands = at->detail->x86.operands;
        if (at->id == X86_INS_PUSH) {
            pushed++;
            kept = is_thread_field(operands) ? operands[0].mem.disp : loaded;
            loaded = -1;
        } else if (at->id == X86_INS_MOV && is_thread_field(&operands[1])) {
            loaded = operands[1].mem.disp;
        } else if (at->id == X86_INS_MOV && is_thread_field(operands) &&
                   operands[1].type == X86_OP_IMM) {
            if (operands[1].imm) {
                aot->tag_offset = (int32_t)operands[0].mem.disp;
                aot->dart_tag = (uint64_t)operands[1].imm;
                aot->tag_store = at->address;
                return has_cleared;
            }
            has_cleared = operands[0].mem.disp == kept;
            aot->exit_offset = (int32_t)kept;
            aot->frames.exit_link = -pushed;
        } else if (at->detail->x86.op_count && operands[0].type == X86_OP_REG &&
                   operands[0].reg == X86_REG_RSP) {
            return false;
        }
    }
    return false;
}

static bool read_layout(struct wk_dart_aot *aot, struct wk_snapshot *snapshot)
{
    uint8_t bytes[MAX_ENTRY_STUB];
    const uint64_t size = aot->entry_stub.end - aot->entry_stub.start;
    csh capstone = 0;
    if (size > sizeof bytes ||
        !snapshot->host->read(snapshot, aot->entry_stub.start, bytes, size) ||
        cs_open(CS_ARCH_X86, CS_MODE_64, &capstone) != CS_ERR_OK)
        return false;
    cs_option(capstone, CS_OPT_DETAIL, CS_OPT_ON);
    cs_insn *instructions = NULL;
    const size_t count = cs_disasm(capstone, bytes, size, aot->entry_stub.start, 0, &instructions);
    const bool is_known = count && read_stores(aot, instructions, count);
    cs_free(instructions, count);
    cs_close(&capstone);
    return is_known;
}

void wk_dart_aot_find(struct wk_dart_aot *aot, const struct wk_dart_frames *frames,
                      struct wk_snapshot *snapshot)
{
    wk_dart_aot_clear(aot);
    *aot = (struct wk_dart_aot){.frames = *frames};
    if (!snapshot->host->function_named(snapshot, "stub InvokeDartCode", &aot->entry_stub))
        return;
    const struct wk_target *target = snapshot->target;
    aot->module = snapshot->host->module_at(snapshot, aot->entry_stub.start);
    if (target->elf_machine != EM_X86_64)
        aot->refusal = "only an x64 snapshot's layout can be read";
    else if (!read_layout(aot, snapshot))
        aot->refusal = "the thread's layout cannot be read: the entry stub does not push and clear "
                       "the exit info, and then set the tag, through r14";
    aot->analysis = (struct wk_analysis){
        .convention = {target, wk_chain_layout_for(&(struct wk_setup){.target = target}),
                       target->fp},
        .decode = wk_decode_x86};
}

void wk_dart_aot_clear(struct wk_dart_aot *aot)
{
    wk_cache_clear(&aot->code);
    wk_analysis_clear(&aot->analysis);
}

static enum wk_dart_code_kind kind_of(const char *name)
{
    static const char handler_stubs[] = "stub RunExceptionHandler";
    if (strncmp(name, "stub ", strlen("stub ")) != 0)
        return WK_DART_CODE_FUNCTION;
    if (strncmp(name, handler_stubs, strlen(handler_stubs)) == 0)
        return WK_DART_CODE_HANDLER_STUB;
    return strcmp(name, "stub InvokeDartCode") == 0 ? WK_DART_CODE_ENTRY_STUB
           : strcmp(name, "stub JumpToFrame") == 0  ? WK_DART_CODE_JUMP_STUB
                                                    : WK_DART_CODE_STUB;
}

static uint64_t find_prologue(struct wk_snapshot *snapshot, const struct wk_function *function)
{
    static const uint8_t enter_frame[] = {0x55, 0x48, 0x89, 0xe5};
    uint8_t bytes[MAX_PROLOGUE_SEARCH];
    const uint64_t whole = function->end - function->start;
    const size_t size = whole < sizeof bytes ? whole : sizeof bytes;
    const uint8_t *found = snapshot->host->read(snapshot, function->start, bytes, size)
                               ? memmem(bytes, size, enter_frame, sizeof enter_frame)
                               : NULL;
    return found ? function->start + (uint64_t)(found - bytes) : function->end;
}

bool wk_dart_aot_code_at(struct wk_dart_aot *aot, struct wk_snapshot *snapshot, uint64_t pc,
                         struct wk_vm_code *code)
{
    struct wk_function function;
    if (pc < aot->module->start || pc >= aot->module->end ||
        !snapshot->host->function_at(snapshot, pc, &function))
        return false;
    struct wk_vm_code *known = wk_cache_get(&aot->code, function.start);
    if (!known) {
        known = wk_cache_add(&aot->code, function.start, sizeof *known);
        *known = (struct wk_vm_code){.start = function.start,
                                     .end = function.end,
                                     .kind = kind_of(function.name),
                                     .prologue = find_prologue(snapshot, &function)};
    }
    *code = *known;
    return true;
}

/* It follows `lea REG, [rip+0]`, where a return address follows a call. */
bool wk_dart_aot_is_made_up(struct wk_snapshot *snapshot, uint64_t pc)
{
    uint8_t bytes[6];
    return snapshot->host->read(snapshot, pc - sizeof bytes, bytes, sizeof bytes) &&
           bytes[0] == 0x8d && (bytes[1] & 0xc7) == 0x05 && memcmp(bytes + 2, "\0\0\0", 4) == 0;
}

/* In the model's terms. The entry stub of the outermost call has no Dart frames beneath it once it
 * has put the tag back. */
static uint64_t tag_of(const struct wk_dart_aot *aot, const struct wk_dart_sample *sample)
{
    struct wk_snapshot *snapshot = sample->snapshot;
    if (wk_load_word(snapshot, snapshot->thread + (uint64_t)aot->tag_offset) == aot->dart_tag)
        return WK_DART_TAG_DART;
    return snapshot->pc > aot->tag_store && wk_dart_in_entry_stub(sample, snapshot->pc)
               ? WK_DART_TAG_EMBEDDER
               : OTHER_TAG;
}

const char *wk_dart_aot_begin(struct wk_dart_sample *sample, struct wk_dart_aot *aot,
                              struct wk_snapshot *snapshot, struct wk_walk *walk)
{
    if (aot->refusal)
        return aot->refusal;
    *sample = (struct wk_dart_sample){
        .snapshot = snapshot,
        .walk = walk,
        .layout = &aot->frames,
        .aot = aot,
        .sp = wk_reg(snapshot, aot->frames.sp),
        .fp = wk_reg(snapshot, aot->frames.fp),
        .tag = WK_DART_TAG_EMBEDDER,
        .entry_start = aot->entry_stub.start,
        .entry_end = aot->entry_stub.end,
    };
    if (snapshot->thread) {
        sample->tag = tag_of(aot, sample);
        sample->exit_frame = wk_load_word(snapshot, snapshot->thread + (uint64_t)aot->exit_offset);
    }
    sample->pc_is_known = wk_dart_code_at(sample, snapshot->pc, &sample->code);
    return sample->pc_is_known && sample->code.kind == WK_DART_CODE_JUMP_STUB ? WK_DART_THROWING
                                                                              : NULL;
}
