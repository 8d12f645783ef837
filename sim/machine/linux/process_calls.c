/* System calls on the process itself, and what is not modelled. */
#include "machine/linux/open_files.h"

#include <stdio.h>

static int64_t call_exit_group(struct wk_machine *machine, const uint64_t *arguments)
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

static int64_t call_wait4(struct wk_machine *machine, const uint64_t *arguments)
{
    (void)machine, (void)arguments;
    return -ECHILD;
}

/* It would have to be told of every end of a turn. */
static int64_t call_rseq(struct wk_machine *machine, const uint64_t *arguments)
{
    (void)machine, (void)arguments;
    return -ENOSYS;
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
        STACK = 3
    };
    const uint32_t open_files = machine->process->abi->numbers->open_files_limit;
    const uint64_t limit = resource == STACK        ? WK_STACK_SIZE
                           : resource == open_files ? WK_MAX_DESCRIPTORS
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
    const uint64_t words[WORDS] = {[TOTAL] = WK_MEMORY_BYTES, [FREE] = WK_MEMORY_BYTES};
    if (wk_integers_out(machine, arguments[0], words, WORDS, word))
        return -EFAULT;
    return wk_integers_out(machine, arguments[0] + UNIT * word, (const uint64_t[]){1}, 1, 4);
}

static int64_t call_getcpu(struct wk_machine *machine, const uint64_t *arguments)
{
    for (size_t i = 0; i < 2; i++)
        if (arguments[i] && wk_integers_out(machine, arguments[i], (const uint64_t[]){0}, 1, 4))
            return -EFAULT;
    return 0;
}

static int64_t call_sched_getparam(struct wk_machine *machine, const uint64_t *arguments)
{
    return wk_integers_out(machine, arguments[1], (const uint64_t[]){0}, 1, 4);
}

static int64_t call_getpriority(struct wk_machine *machine, const uint64_t *arguments)
{
    enum {
        NOT_NICE = 20
    };
    (void)machine, (void)arguments;
    return NOT_NICE;
}

/* With one processor there is nothing to order. */
static int64_t call_membarrier(struct wk_machine *machine, const uint64_t *arguments)
{
    enum {
        QUERY = 0,
        ALL_BARRIERS = 0x7f
    };
    (void)machine;
    return arguments[0] == QUERY ? ALL_BARRIERS : 0;
}

const struct wk_call_handler wk_process_calls[] = {
    {"exit_group", call_exit_group},
    {"fork", call_fork},
    {"execve", call_execve},
    {"swapcontext", call_swapcontext},
    {"wait4", call_wait4},
    {"rseq", call_rseq},
    {"getpid", call_getpid},
    {"getppid", call_getppid},
    {"getuid", call_getuid},
    {"uname", call_uname},
    {"getrandom", call_getrandom},
    {"getrlimit", call_getrlimit},
    {"sched_getaffinity", call_sched_getaffinity},
    {"sched_getparam", call_sched_getparam},
    {"getpriority", call_getpriority},
    {"getcpu", call_getcpu},
    {"membarrier", call_membarrier},
    {"sysinfo", call_sysinfo},
    {"prlimit64", call_prlimit},
    {"cacheflush", succeed},
    {"succeed", succeed},
    {NULL, NULL},
};
