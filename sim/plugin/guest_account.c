#include "plugin/guest_account.h"

#include "result/text.h"

#include <inttypes.h>

#define MAX_SHOWN 6

static void put_pc(FILE *out, struct wk_machine *machine, const struct wk_probe_call *call,
                   uint64_t pc)
{
    struct wk_place place = wk_machine_place(machine, pc);
    if (call->interrupted && !wk_machine_module_at(machine, pc))
        place = wk_machine_place(call->interrupted, pc);
    if (pc == call->trampoline)
        fputs("the signal's trampoline", out);
    else if (place.end)
        fprintf(out, "%s+0x%" PRIx64, place.function, pc - place.start);
    else
        fprintf(out, "0x%" PRIx64, pc);
}

char *wk_guest_account(const char *walker, struct wk_machine *machine,
                       const struct wk_probe_call *call, enum wk_probe_ending ending)
{
    struct wk_text_stream stream;
    FILE *out = wk_text_stream_open(&stream);
    fprintf(out, "%s never gave a caller in the program. At ", walker);
    put_pc(out, machine, call, call->pc);
    if (ending != WK_PROBE_RETURNED)
        fprintf(out, " it did not return: %s", call->detail);
    else
        fprintf(out, " it gave %zu frame%s", call->count, call->count == 1 ? "" : "s");
    for (size_t i = 0; i < WK_MIN(WK_MIN(call->count, call->max), (size_t)MAX_SHOWN); i++) {
        fputs(i ? ", " : ": ", out);
        put_pc(out, machine, call, call->words[i * call->frame_words]);
    }
    fputs(call->count > MAX_SHOWN ? " and more. " : ". ", out);
    const struct wk_refusal *refusal;
    for (size_t i = 0; (refusal = wk_probe_refusal(machine, i)); i++)
        fprintf(out, "%s%s (%s)", i ? ", " : "It was refused ", refusal->call, refusal->reason);
    if (!wk_probe_refusal(machine, 0))
        fputs("It was refused no system call", out);
    return wk_text_stream_close(&stream);
}
