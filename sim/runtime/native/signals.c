/* `signal` reads through a null pointer. The handler runs the scenario's function and mends the
 * pointer in the signal frame, so the instruction succeeds when it is run again. */
#include "arch/linux_abi.h"
#include "runtime/native/program.h"

void wk_emit_signal(struct wk_builder *b, struct wk_native_program *program, int32_t function)
{
    if (!b->arch->linux_abi || b->arch->runs_firmware) {
        wk_not_applicable(b, "%s has no Linux signals", b->arch->target.name);
        return;
    }
    program->uses[WK_HELPER_SIGNAL] = true;
    if (!program->signal_target)
        program->signal_target = wk_add_data(b, NULL, NULL, 1);
    wk_emit_code_pointer(b, b->t0, wk_function_label(b, function));
    wk_emit_address(b, b->t1, program->signal_target);
    wk_emit_store(b, b->t0, b->t1, 0);
    wk_emit_constant(b, b->t1, 0);
    wk_emit_load(b, b->t0, b->t1, 0);
    wk_set_event(b, WK_EVENT_FAULT, 0);
}

/* From the handler's sp on entry. */
static int64_t saved_register_at(const struct wk_builder *b, int32_t reg)
{
    const struct wk_linux_abi *abi = b->arch->linux_abi;
    int64_t index = 0;
    while (abi->frame_registers[index] != reg)
        index++;
    return abi->info_frame.registers + index * abi->frame_slot_size +
           (b->arch->target.big_endian ? abi->frame_slot_size - b->word : 0);
}

void wk_emit_signal_handler(struct wk_builder *b, const struct wk_native_program *program)
{
    if (!program->uses[WK_HELPER_SIGNAL])
        return;
    const struct wk_native_frame frame = wk_native_helper_frame(b, WK_STACK_WORDS);
    wk_begin_helper(b, program, WK_HELPER_SIGNAL,
                    wk_native_code_flags(&frame) | WK_SPAN_SIGNAL_HANDLER);
    wk_emit_address(b, b->t2, program->signal_target);
    wk_emit_store(b, b->t2, b->sp, saved_register_at(b, b->t1));
    wk_native_prologue(b, &frame);
    wk_save_stack_words(b, program, b->sp, frame.first_slot);
    /* No runtime moves a stack that has a signal frame on it. */
    if (program->stack_words) {
        wk_emit_constant(b, b->t0, 0);
        wk_emit_store(b, b->t0, b->t1, WK_STACK_AREAS * b->word);
    }
    wk_emit_load(b, b->t2, b->t2, 0);
    wk_emit_call_register(b, b->t2);
    wk_load_stack_words(b, program, b->sp, frame.first_slot);
    wk_native_epilogue(b, &frame, false);
    wk_emit_plain(b, WK_OP_RETURN);
    wk_end_function(b);
}
