/* Peer: the processor's trap flag, and libgcc's unwinder in the SIGTRAP handler. Linked with the
 * workload. Prints the number of instructions checked. x86-64 only. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unwind.h>

enum {
    TRAP_FLAG = 0x100
};

unsigned f1(unsigned x);

static volatile uint64_t checked;
static volatile uint64_t frames;

static _Unwind_Reason_Code count_frame(struct _Unwind_Context *context, void *unused)
{
    (void)unused;
    frames += _Unwind_GetIP(context) != 0;
    return _URC_NO_REASON;
}

static void on_trap(int number)
{
    (void)number;
    _Unwind_Backtrace(count_frame, NULL); // NOLINT(bugprone-signal-handler): that is the method
    checked++;
}

int main(void)
{
    sigaction(SIGTRAP, &(struct sigaction){.sa_handler = on_trap}, NULL);
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | TRAP_FLAG);
    f1(1);
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~(uint64_t)TRAP_FLAG);
    printf("%" PRIu64 "\n", checked);
    return frames <= checked;
}
