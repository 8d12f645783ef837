#include "command.h"

static enum wk_status run(struct invocation *invocation)
{
    wk_check_set(invocation->check, "audit", NULL);
    return command_check(invocation);
}

const struct command audit_command = {
    .name = "audit",
    .operands = "FILE... [OPTIONS]",
    .summary = "check every instruction of libraries, objects and programs, with no test",
    .description =
        "Enters every function of each file, forces execution down all its branches, and\n"
        "checks walkers at every instruction. A file is a program, a shared library, an\n"
        "object or an archive, stripped or not. The default walker checks its tables.",
    .examples = "  walkcheck audit libmine.so\n"
                "  walkcheck audit memcpy.o --suggest\n"
                "  walkcheck audit libmine.a --min-coverage 99 --baseline unwind.known\n"
                "  walkcheck audit /lib/x86_64-linux-gnu/libc.so.6 --walker ./mine.so\n",
    .shared = "walker, walker-options, conventions, safety-only, walk-timeout, only, own-code, "
              "except, ignore, toolchain, "
              "clobber-below-sp, general-step, max-steps, gates, scale, suggest, report",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run,
};
