/* The line that says what each thread of a deadlocked guest waits for. */
#include "machine/linux/scheduler.h"

#include <stdio.h>

#define MAX_NAMED 6

static void put_wait(FILE *out, const struct wk_process *process, const struct wk_system_call *call)
{
    if (call->waits == WK_WAITS_FOR_SIGNAL) {
        fputs("a signal that nothing will send", out);
    } else if (call->waits == WK_WAITS_FOR_FILES && call->may_restart) {
        fprintf(out, "%s on descriptor %" PRIu32, call->known->name, (uint32_t)call->arguments[0]);
    } else if (call->waits == WK_WAITS_FOR_FILES) {
        fprintf(out, "the descriptors of its %s", call->known->name);
    } else {
        WK_EACH (other, &process->threads) {
            if ((*other)->id_to_clear == call->futex) {
                fprintf(out, "the end of thread %" PRIu32, (*other)->id);
                return;
            }
        }
        fprintf(out, "the futex at %#" PRIx64, call->futex);
    }
}

void wk_report_deadlock(struct wk_machine *machine)
{
    struct wk_process *process = machine->process;
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        abort();
    size_t count = 0;
    WK_EACH (thread, &process->threads) {
        const struct wk_system_call *call = &(*thread)->call;
        if ((*thread)->has_ended || ++count > MAX_NAMED)
            continue;
        fprintf(out, "%sthread %" PRIu32 " waits for ", count > 1 ? "; " : "", (*thread)->id);
        put_wait(out, process, call);
        const struct wk_place place = wk_machine_place(machine, call->pc);
        fprintf(out, " at %.60s+0x%" PRIx64, place.function, call->pc - place.start);
    }
    if (count > MAX_NAMED)
        fprintf(out, "; and %zu more", count - MAX_NAMED);
    fclose(out);
    process->deadlocked = machine->ended = true;
    machine->ending.kind = WK_ENDED_EARLY;
    wk_fail(&machine->ending.cause, "deadlock: %s", text);
    free(text);
}
