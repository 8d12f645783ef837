/* The truth, held against gdb's backtrace of the same program under qemu-user. */
#include "check/moment.h"
#include "support/walkers.h"

enum {
    STRIDE = 7, /* instructions from one sample to the next */
    SAMPLES = 20,
};

struct sampler {
    uint64_t steps; /* since main's first instruction */
    char *stacks;
};

static bool sample(void *context, struct wk_moment *moment)
{
    struct sampler *sampler = context;
    if (!wk_moment_in_scope(moment) || sampler->steps++ % STRIDE)
        return true;
    size_t count;
    const struct wk_true_frame *frames = wk_moment_truth(moment, &count);
    for (size_t i = 0; i < count; i++) {
        const struct wk_frame *frame = &frames[i].frame;
        sampler->stacks = text_of("%s %llx/%llx", sampler->stacks, (unsigned long long)frame->pc,
                                  (unsigned long long)(frame->sp - frames[0].frame.sp));
        const uint64_t instruction = frames[i].instruction;
        if (!strcmp(wk_machine_place(wk_moment_machine(moment), instruction).function, "main"))
            break;
    }
    sampler->stacks = text_of("%s\n", sampler->stacks);
    return sampler->steps <= (SAMPLES - 1) * STRIDE;
}

/* Each line has, as far as main, every frame's pc and how far its sp is above the first one's. */
static char *true_stacks(const char *program)
{
    struct wk_error error;
    struct wk_image *image = wk_image_from_file(program, &error);
    assert_non_null(image);
    struct sampler sampler = {.stacks = text_of("%s", "")};
    const struct wk_job job = {.input = program, .launch.image = image, .settings.within = "main"};
    const struct wk_replay replay = {.context = &sampler, .visit = sample};
    assert_true(wk_job_replay(&job, NULL, &replay, &error));
    wk_image_destroy(image);
    assert_int_equal(sampler.steps, (SAMPLES - 1) * STRIDE + 1);
    return sampler.stacks;
}

static char *gdb_stacks(const char *qemu, const char *program)
{
    need_program(qemu);
    need_program("gdb-multiarch");
    const char *socket = text_of("%s.socket", program);
    const char *script = scratch_file(
        "samples.py",
        text_of("gdb.execute('target remote %s')\n"
                "gdb.execute('tbreak *main')\n"
                "gdb.execute('continue')\n"
                "for sample in range(%d):\n"
                "    frame = gdb.newest_frame()\n"
                "    top = int(frame.read_register('sp'))\n"
                "    line = 'stack:'\n"
                "    while frame:\n"
                "        line += ' %%x/%%x' %% (frame.pc(), int(frame.read_register('sp')) - top)\n"
                "        frame = None if frame.name() == 'main' else frame.older()\n"
                "    print(line)\n"
                "    gdb.execute('stepi %d')\n"
                "gdb.execute('kill')\n",
                socket, SAMPLES, STRIDE));
    return must_run("timeout 60 %s -g %s %s >/dev/null 2>&1 &\n"
                    "while [ ! -S %s ] && kill -0 $!; do sleep 0.02; done\n"
                    "timeout 60 gdb-multiarch -batch -nx -iex 'set debuginfod enabled off' -x %s %s"
                    " | sed -n 's/^stack://p'",
                    qemu, socket, program, socket, script, program);
}

static void the_truth_is_what_gdb_shows(void **state)
{
    const struct cross_compiler *compiler = cross_compiler_for(*state);
    const char *program = compile_with(
        compiler->gcc, "-O2 -g -static -fno-pie -no-pie -DROUNDS=4 corpora/programs/workload.c");
    assert_string_equal(true_stacks(program), gdb_stacks(compiler->qemu, program));
}

#define ON(arch)                                                                                   \
    {                                                                                              \
        .name = (arch), .test_func = the_truth_is_what_gdb_shows, .initial_state = (arch)          \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {ON("ia32"),  ON("x64"),   ON("arm"),
                                       ON("thumb"), ON("arm64"), ON("riscv64")};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
