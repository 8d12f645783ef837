#include "worker/interrupt.h"

#include "base/exhaustion.h"
#include "worker/watchdog.h"

#include <stdatomic.h>
#include <sys/mman.h>

enum {
    /* timeout(1) signals the process and then its group, so one request can arrive twice. */
    ECHO_MS = 1000,
    WIND_UP_MS = 3000,
    /* Less than CI runners and container engines wait before they send SIGKILL. */
    GIVE_UP_MS = 5000,
};

/* When the first signal came; 0 until then. */
static _Atomic uint64_t *signalled_ms;

static void on_signal(int number)
{
    if (!*signalled_ms) {
        *signalled_ms = wk_now_ms();
    } else if (wk_now_ms() - *signalled_ms >= ECHO_MS) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

void wk_catch_interrupts(enum wk_audience audience)
{
    void *page =
        mmap(NULL, sizeof *signalled_ms, PROT_READ | PROT_WRITE,
             MAP_ANONYMOUS | (audience == WK_WORKERS_TOO ? MAP_SHARED : MAP_PRIVATE), -1, 0);
    if (page == MAP_FAILED)
        wk_out_of_memory();
    signalled_ms = page;
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

enum wk_urgency wk_urgency(void)
{
    const uint64_t then = signalled_ms ? *signalled_ms : 0;
    if (!then)
        return WK_NOT_INTERRUPTED;
    const uint64_t elapsed = wk_now_ms() - then;
    return elapsed < WIND_UP_MS ? WK_WIND_UP : elapsed < GIVE_UP_MS ? WK_SEND_RESULTS : WK_GIVE_UP;
}
