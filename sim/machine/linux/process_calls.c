/* System calls on the process itself, its clock, and what is not modelled. */
#include "machine/linux/signals.h"

#include <linux/futex.h>
#include <stdio.h>

#define EPOCH_SECONDS 1700000000U
#define CLOCK_STEP 1000000U /* each look at the clock finds it a millisecond later */
#define SHARES_MEMORY 0x100U
#define SUSPENDS_PARENT 0x4000U
#define MEMORY_BYTES ((uint64_t)1 << 30)

static int64_t call_exit(struct wk_machine *machine, const uint64_t *arguments)
{
    const struct wk_loaded *interpreter = machine->process->interpreter;
    if (arguments[0] && interpreter &&
        wk_machine_module_at(machine, machine->trap.pc) == interpreter)
        wk_machine_give_up(machine, 0,
                           "the dynamic loader could not start the program; it finds libraries "
                           "only under --sysroot and among the files given to --read");
    else
        wk_machine_exit(machine, (int32_t)(arguments[0] & 0xff));
    return 0;
}

static int64_t not_modelled(struct wk_machine *machine, const char *what)
{
    wk_machine_give_up(machine, machine->trap.pc, "%s", what);
    return -ENOSYS;
}

static int64_t call_fork(struct wk_machine *machine, const uint64_t *arguments)
{
    (void)arguments;
    return not_modelled(machine, "child processes are not modelled: the guest called fork");
}

/* clone3 is left undefined, so that the C library comes here. */
static int64_t call_clone(struct wk_machine *machine, const uint64_t *arguments)
{
    const uint64_t flags = arguments[machine->process->abi->clone_flags_argument];
    if ((flags & (SHARES_MEMORY | SUSPENDS_PARENT)) != SHARES_MEMORY)
        return call_fork(machine, arguments);
    return not_modelled(machine, "threads are not modelled: the guest called clone");
}

static int64_t call_execve(struct wk_machine *machine, const uint64_t *arguments)
{
    (void)arguments;
    return not_modelled(machine,
                        "running another program is not modelled: the guest called execve");
}

static int64_t call_swapcontext(struct wk_machine *machine, const uint64_t *arguments)
{
    (void)arguments;
    return not_modelled(machine, "the swapcontext system call is not modelled: the guest made it");
}

static int64_t call_timer_create(struct wk_machine *machine, const uint64_t *arguments)
{
    (void)arguments;
    return not_modelled(machine, "interval timers are not modelled: the guest asked for one");
}

static int64_t call_setitimer(struct wk_machine *machine, const uint64_t *arguments)
{
    enum {
        REAL_TIME = 0,
        MICROSECOND = 1000
    };
    uint64_t times[4]; /* the interval, then the first delay */
    wk_integers_in(machine, arguments[1], times, WK_COUNT(times), wk_word_size(machine));
    const uint64_t delay = times[2] * WK_NANOSECONDS + times[3] * MICROSECOND;
    if (delay && (arguments[0] != REAL_TIME || times[0] || times[1]))
        return call_timer_create(machine, arguments);
    /* This is alarm() on the newer ports. */
    if (arguments[0] == REAL_TIME)
        machine->process->alarm = delay ? machine->process->clock + delay : 0;
    memset(times, 0, sizeof times);
    return arguments[2] ? wk_integers_out(machine, arguments[2], times, WK_COUNT(times),
                                          wk_word_size(machine))
                        : 0;
}

static int64_t call_futex(struct wk_machine *machine, const uint64_t *arguments)
{
    const uint64_t operation = arguments[1] & (uint32_t)FUTEX_CMD_MASK;
    uint64_t value;
    if (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET)
        return 0;
    if (wk_integers_in(machine, arguments[0], &value, 1, 4))
        return -EFAULT;
    if (value != (uint32_t)arguments[2])
        return -EAGAIN;
    machine->process->deadlocked = !arguments[3];
    return arguments[3]
               ? -ETIMEDOUT
               : not_modelled(machine, "deadlock: the guest's only thread waits on a futex");
}

static int64_t call_socket(struct wk_machine *machine, const uint64_t *arguments)
{
    (void)machine, (void)arguments;
    return -EACCES;
}

static int64_t succeed(struct wk_machine *machine, const uint64_t *arguments)
{
    (void)machine, (void)arguments;
    return 0;
}

static int64_t call_getpid(struct wk_machine *machine, const uint64_t *arguments)
{
    (void)machine, (void)arguments;
    return WK_GUEST_PID;
}

static int64_t call_getppid(struct wk_machine *machine, const uint64_t *arguments)
{
    return call_getpid(machine, arguments) - 1;
}

static int64_t call_getuid(struct wk_machine *machine, const uint64_t *arguments)
{
    (void)machine, (void)arguments;
    return WK_GUEST_UID;
}

static int64_t call_uname(struct wk_machine *machine, const uint64_t *arguments)
{
    char fields[6][65] = {"Linux", "walkcheck", "6.1.0", "#1"};
    snprintf(fields[4], sizeof fields[4], "%s", machine->process->abi->machine_name);
    return wk_copy_out(machine, arguments[0], fields, sizeof fields);
}

static int64_t tell_time(struct wk_machine *machine, uint64_t address, uint64_t unit, size_t size)
{
    const uint64_t now = machine->process->clock += CLOCK_STEP;
    const uint64_t time[] = {EPOCH_SECONDS + now / WK_NANOSECONDS, now % WK_NANOSECONDS / unit};
    return address ? wk_integers_out(machine, address, time, WK_COUNT(time), size) : 0;
}

static int64_t call_clock_gettime(struct wk_machine *machine, const uint64_t *arguments)
{
    return tell_time(machine, arguments[1], 1, wk_word_size(machine));
}

static int64_t call_clock_gettime64(struct wk_machine *machine, const uint64_t *arguments)
{
    return tell_time(machine, arguments[1], 1, 8);
}

static int64_t call_gettimeofday(struct wk_machine *machine, const uint64_t *arguments)
{
    return tell_time(machine, arguments[0], 1000, wk_word_size(machine));
}

static int64_t call_time(struct wk_machine *machine, const uint64_t *arguments)
{
    const uint64_t now = EPOCH_SECONDS + (machine->process->clock += CLOCK_STEP) / WK_NANOSECONDS;
    if (arguments[0] && wk_integers_out(machine, arguments[0], &now, 1, wk_word_size(machine)))
        return -EFAULT;
    return (int64_t)now;
}

static int64_t sleep_for(struct wk_machine *machine, uint64_t address, bool absolute, size_t size)
{
    uint64_t time[2];
    if (wk_integers_in(machine, address, time, WK_COUNT(time), size))
        return -EFAULT;
    const uint64_t seconds = absolute ? time[0] - WK_MIN(time[0], EPOCH_SECONDS) : time[0];
    const uint64_t end = seconds * WK_NANOSECONDS + (uint32_t)time[1];
    uint64_t *clock = &machine->process->clock;
    *clock = absolute ? WK_MAX(*clock, end) : *clock + end;
    return 0;
}

static int64_t call_nanosleep(struct wk_machine *machine, const uint64_t *arguments)
{
    return sleep_for(machine, arguments[0], false, wk_word_size(machine));
}

static int64_t call_clock_nanosleep(struct wk_machine *machine, const uint64_t *arguments)
{
    return sleep_for(machine, arguments[2], arguments[1] & 1, wk_word_size(machine));
}

static int64_t call_clock_nanosleep64(struct wk_machine *machine, const uint64_t *arguments)
{
    return sleep_for(machine, arguments[2], arguments[1] & 1, 8);
}

static int64_t call_getrandom(struct wk_machine *machine, const uint64_t *arguments)
{
    uint8_t bytes[256];
    const size_t size = WK_MIN(arguments[1], sizeof bytes);
    wk_process_random_bytes(machine->process, bytes, size);
    return wk_copy_out(machine, arguments[0], bytes, size) ? -EFAULT : (int64_t)size;
}

static int64_t tell_limit(struct wk_machine *machine, uint64_t resource, uint64_t address,
                          size_t size)
{
    enum {
        STACK = 3,
        OPEN_FILES = 7
    };
    const uint64_t limit = resource == STACK        ? WK_STACK_SIZE
                           : resource == OPEN_FILES ? WK_MAX_DESCRIPTORS
                                                    : UINT64_MAX;
    return address ? wk_integers_out(machine, address, (const uint64_t[]){limit, limit}, 2, size)
                   : 0;
}

static int64_t call_prlimit(struct wk_machine *machine, const uint64_t *arguments)
{
    return tell_limit(machine, arguments[1], arguments[3], 8);
}

static int64_t call_getrlimit(struct wk_machine *machine, const uint64_t *arguments)
{
    return tell_limit(machine, arguments[0], arguments[1], wk_word_size(machine));
}

/* One processor, so that programs which can do without threads start none. */
static int64_t call_sched_getaffinity(struct wk_machine *machine, const uint64_t *arguments)
{
    const uint32_t word = wk_word_size(machine);
    if (arguments[1] < word)
        return -EINVAL;
    return wk_integers_out(machine, arguments[2], (const uint64_t[]){1}, 1, word) ? -EFAULT
                                                                                  : (int64_t)word;
}

static int64_t call_sysinfo(struct wk_machine *machine, const uint64_t *arguments)
{
    enum {
        TOTAL = 4,
        FREE = 5,
        UNIT = 13,
        WORDS = 14
    };
    const uint32_t word = wk_word_size(machine);
    const uint64_t words[WORDS] = {[TOTAL] = MEMORY_BYTES, [FREE] = MEMORY_BYTES};
    if (wk_integers_out(machine, arguments[0], words, WORDS, word))
        return -EFAULT;
    return wk_integers_out(machine, arguments[0] + UNIT * word, (const uint64_t[]){1}, 1, 4);
}

static int64_t call_set_tls(struct wk_machine *machine, const uint64_t *arguments)
{
    wk_emulator_set_thread_pointer(machine->emulator, arguments[0]);
    return 0;
}

static int64_t call_set_thread_area(struct wk_machine *machine, const uint64_t *arguments)
{
    uint64_t request[2]; /* an entry of the descriptor table, and its base */
    if (wk_integers_in(machine, arguments[0], request, WK_COUNT(request), 4))
        return -EFAULT;
    wk_integers_out(machine, arguments[0], (const uint64_t[]){WK_LINUX_THREAD_ENTRY}, 1, 4);
    return call_set_tls(machine, &request[1]);
}

static int64_t call_arch_prctl(struct wk_machine *machine, const uint64_t *arguments)
{
    enum {
        SET_GS = 0x1001,
        SET_FS = 0x1002,
        FS_BASE = 58,
        GS_BASE = 59
    };
    if (arguments[0] != SET_FS && arguments[0] != SET_GS)
        return -EINVAL;
    wk_machine_set(machine, arguments[0] == SET_FS ? FS_BASE : GS_BASE, arguments[1]);
    return 0;
}

const struct wk_call_handler wk_process_calls[] = {
    {"set_tls", call_set_tls},
    {"set_thread_area", call_set_thread_area},
    {"arch_prctl", call_arch_prctl},
    {"exit", call_exit},
    {"exit_group", call_exit},
    {"fork", call_fork},
    {"clone", call_clone},
    {"execve", call_execve},
    {"swapcontext", call_swapcontext},
    {"timer_create", call_timer_create},
    {"setitimer", call_setitimer},
    {"futex", call_futex},
    {"socket", call_socket},
    {"sched_yield", succeed},
    {"cacheflush", succeed},
    {"getpid", call_getpid},
    {"set_tid_address", call_getpid},
    {"getppid", call_getppid},
    {"getuid", call_getuid},
    {"uname", call_uname},
    {"clock_gettime", call_clock_gettime},
    {"clock_gettime64", call_clock_gettime64},
    {"gettimeofday", call_gettimeofday},
    {"time", call_time},
    {"nanosleep", call_nanosleep},
    {"clock_nanosleep", call_clock_nanosleep},
    {"clock_nanosleep_time64", call_clock_nanosleep64},
    {"getrandom", call_getrandom},
    {"prlimit64", call_prlimit},
    {"getrlimit", call_getrlimit},
    {"sched_getaffinity", call_sched_getaffinity},
    {"sysinfo", call_sysinfo},
    {NULL, NULL},
};
