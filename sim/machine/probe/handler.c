#include "machine/probe/handler.h"

struct wk_signal_action wk_handler_action(struct wk_machine *machine, uint64_t address)
{
    const struct wk_loaded *loaded = wk_machine_module_at(machine, address);
    const struct wk_symbol *symbol =
        loaded ? wk_image_function_at(loaded->image, address - loaded->module.bias) : NULL;
    return (struct wk_signal_action){.handler = address | (symbol ? symbol->mode_bit : 0),
                                     .flags = machine->process->abi->numbers->action_siginfo};
}

uint64_t wk_handler_enter(struct wk_machine *machine, const struct wk_machine *source, uint64_t pc,
                          const struct wk_signal_action *action)
{
    const struct wk_signal_cause cause = {wk_signal_for_target(machine->process, SIGPROF),
                                          .code = SI_TKILL};
    return wk_signal_push_frame(machine, source, pc, action, cause);
}

bool wk_handler_run(struct wk_machine *machine, uint64_t frame,
                    const struct wk_signal_action *action,
                    const uint64_t arguments[WK_HANDLER_ARGUMENTS], uint64_t max_steps)
{
    const struct wk_arch *arch = machine->arch;
    for (size_t i = 0; i < WK_HANDLER_ARGUMENTS; i++) {
        if (arch->convention->argument_count)
            wk_machine_set(machine, arch->convention->arguments[i], arguments[i]);
        else
            wk_machine_write_word(machine, frame + (i + 1) * arch->target.word_size, arguments[i]);
    }
    const uint64_t trampoline =
        wk_signal_restorer(machine->process, action) & arch->target.code_mask;
    return wk_machine_is_probe(machine) ? wk_machine_run_briefly(machine, trampoline, max_steps)
                                        : wk_machine_run_unseen(machine, trampoline, max_steps);
}
