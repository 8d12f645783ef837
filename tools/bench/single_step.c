/* Peer: ptrace's single step, and libunwind with its cache on. `single_step PROGRAM STEPS` prints
 * the number of instructions checked. */
#include <inttypes.h>
#include <libunwind-ptrace.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const pid_t child = fork();
    if (child == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execl(argv[1], argv[1], (char *)NULL);
        _exit(127);
    }
    unw_addr_space_t space = unw_create_addr_space(&_UPT_accessors, 0);
    unw_set_caching_policy(space, UNW_CACHE_GLOBAL);
    void *process = _UPT_create(child);
    const uint64_t steps = strtoull(argv[2], NULL, 10);
    uint64_t checked = 0;
    uint64_t frames = 0;
    int status;
    while (waitpid(child, &status, 0) == child && WIFSTOPPED(status) && checked < steps) {
        unw_cursor_t cursor;
        if (unw_init_remote(&cursor, space, process) == 0)
            while (unw_step(&cursor) > 0)
                frames++;
        checked++;
        ptrace(PTRACE_SINGLESTEP, child, NULL, NULL);
    }
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    printf("%" PRIu64 "\n", checked);
    return frames <= checked;
}
