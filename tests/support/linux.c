#include "support/linux.h"

#include "base/map.h"
#include "base/names.h"
#include "builtin.h"
#include "machine/call.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_STEPS 20000000

static const struct toolchain {
    const char *target;
    const char *triple;
    const char *flags;
} toolchains[] = {
    {"x64", "x86_64-linux-gnu", ""},
    {"ia32", "i686-linux-gnu", ""},
    {"arm", "arm-linux-gnueabihf", "-marm"},
    {"thumb", "arm-linux-gnueabihf", "-mthumb"},
    {"arm64", "aarch64-linux-gnu", ""},
    {"riscv64", "riscv64-linux-gnu", ""},
    {"riscv32", "riscv64-linux-gnu", "-march=rv32gc -mabi=ilp32d"},
    {"ppc32", "powerpc-linux-gnu", ""},
    {"mips32", "mips-linux-gnu", ""},
    {"s390x", "s390x-linux-gnu", ""},
    {"cortex-m", "arm-none-eabi", "-mcpu=cortex-m4"},
};

static const struct toolchain *toolchain_for(const char *target)
{
    const struct toolchain *toolchain = toolchains;
    while (strcmp(toolchain->target, target) != 0)
        toolchain++;
    return toolchain;
}

const char *cross_tool(const char *target, const char *tool)
{
    const char *name = text_of("%s-%s", toolchain_for(target)->triple, tool);
    need_program(name);
    return name;
}

const char *cross_compile(const char *target, const char *source, const char *flags)
{
    static int serial;
    const char *path = scratch_path(text_of("%s-%d", target, ++serial));
    must_run("%s %s -O2 -g -fasynchronous-unwind-tables -o %s %s %s",
             cross_tool(target, strstr(source, ".cc") ? "g++" : "gcc"),
             toolchain_for(target)->flags, path, source, flags);
    return path;
}

struct session {
    struct guest guest;
    struct wk_image *image;
    struct wk_machine *machine;
    int input;
    int output;
    struct guest_outcome outcome;
};

static bool open_session(struct session *session, struct wk_error *error)
{
    struct guest *guest = &session->guest;
    session->input = guest->input ? open(scratch_file("input", guest->input), O_RDONLY) : -1;
    session->output = memfd_create("output", 0);
    guest->launch.console = wk_console_create(session->input, session->output);
    guest->launch.image = session->image =
        guest->launch.call
            ? wk_image_for_call(guest->path, guest->launch.call, guest->launch.arguments, error)
            : wk_image_from_file(guest->path, error);
    return session->image;
}

/* Returns what the guest printed. */
static const char *close_session(struct session *session)
{
    char text[8192] = {0};
    assert_true(pread(session->output, text, sizeof text - 1, 0) >= 0);
    wk_console_destroy(session->guest.launch.console);
    wk_image_destroy(session->image);
    close(session->output);
    if (session->input >= 0)
        close(session->input);
    return text_of("%s", text);
}

static void on_instruction(struct wk_engine *unused, uint64_t pc, uint32_t size, void *context)
{
    struct session *session = context;
    if (wk_machine_pause(session->machine, pc, true))
        return;
    session->outcome.trace = wk_hash(session->outcome.trace, pc);
    if (++session->outcome.steps > MAX_STEPS)
        wk_machine_stop(session->machine);
    else if (session->guest.step)
        session->guest.step(session->machine, pc, session->guest.context);
}

struct guest_outcome run_guest(struct guest guest)
{
    struct session session = {.guest = guest};
    struct wk_error error;
    if (open_session(&session, &error))
        session.machine = wk_machine_create(&session.guest.launch, &error);
    if (session.machine) {
        const struct wk_machine_events events = {
            .context = &session, .instruction = on_instruction, .steps = &session.outcome.steps};
        wk_machine_run(session.machine, &events, &session.outcome.ending);
        const struct wk_arch *arch = wk_image_arch(session.image);
        session.outcome.result =
            (uint32_t)wk_machine_get(session.machine, arch->convention->result);
        wk_machine_destroy(session.machine);
    } else {
        session.outcome.refusal = text_of("%s", error.message);
    }
    session.outcome.output = close_session(&session);
    return session.outcome;
}

const char *output_of(struct guest guest)
{
    const struct guest_outcome outcome = run_guest(guest);
    if (outcome.refusal)
        fail_msg("%s", outcome.refusal);
    if (outcome.ending.kind != WK_ENDED_BY_EXIT || outcome.ending.status != 0)
        fail_msg("status %d: %s\n%s", outcome.ending.status, outcome.ending.cause.message,
                 outcome.output);
    return outcome.output;
}

struct wk_run *follow_guest(struct guest guest, const char *walker, struct wk_settings settings,
                            const char **output)
{
    struct session session = {.guest = guest};
    struct wk_error error;
    if (!open_session(&session, &error))
        fail_msg("%s", error.message);
    const struct wk_walker_config config = {.walker = wk_builtin_named(walker), .name = walker};
    settings.max_steps = MAX_STEPS;
    const struct wk_job job = {.input = guest.path,
                               .launch = session.guest.launch,
                               .settings = settings,
                               .configs = &config,
                               .config_count = 1};
    struct wk_run *run = NULL;
    if (!wk_job_run(&job, NULL, &run, &error))
        fail_msg("%s", error.message);
    *output = close_session(&session);
    if (run->status != WK_RUN_COMPLETE)
        fail_msg("%s\n%s", run->reason, *output);
    assert_int_equal(run->guest_status, 0);
    assert_true(run->verdicts[WK_EXACT] > 0);
    return run;
}

void assert_no_finding_in(const struct wk_run *run, const char *functions)
{
    for (size_t i = 0; i < run->finding_count; i++) {
        const struct wk_finding *finding = run->findings[i];
        if (wk_list_has(functions, finding->function))
            fail_msg("%s in %s+%#llx", wk_verdict_names[finding->verdict], finding->function,
                     (unsigned long long)finding->first);
    }
}

bool has_finding_in(const struct wk_run *run, const char *function)
{
    for (size_t i = 0; i < run->finding_count; i++)
        if (strcmp(run->findings[i]->function, function) == 0)
            return true;
    return false;
}
