/* The rate of `walkcheck fuzz --walker cfi` on one core, against a bare Unicorn open, run and close
 * of the same images, under a hook that only counts. The command is beside this program. Usage:
 * rate [ARCH...] */
#include "emulator/emulator.h"
#include "fuzz/results.h"
#include "fuzz/steering.h"
#include "result/text.h"

#include <libgen.h>
#include <sys/resource.h>

enum {
    PROGRAMS = 10 * WK_BLOCK_PROGRAMS,
    ROUNDS = 5,
    PAGE = 4096,
    STACK_START = 0x60000000,
    STACK_SIZE = 8 << 20,
};

typedef WK_ARRAY(struct wk_program) programs;

static _Noreturn void fail(const char *message)
{
    fprintf(stderr, "rate: %s\n", message);
    exit(EXIT_FAILURE);
}

static double cpu_seconds(void)
{
    double seconds = 0;
    const int whose[] = {RUSAGE_SELF, RUSAGE_CHILDREN};
    for (size_t i = 0; i < WK_COUNT(whose); i++) {
        struct rusage usage;
        getrusage(whose[i], &usage);
        seconds += (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                   (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
    }
    return seconds;
}

/* Draws as a campaign's block does. Returns the instructions that its programs run. */
static uint64_t collect_block(const struct wk_lane *lane, uint64_t block, programs *all)
{
    struct wk_steering *steering = wk_steering_create(lane->generator);
    struct wk_draw draw = wk_draw_seeded(0, block);
    uint64_t instructions = 0;
    for (size_t i = 0; i < WK_BLOCK_PROGRAMS; i++) {
        const wk_shape_set wished = wk_steering_wish(steering, &draw);
        const struct wk_program program = wk_generate(lane->generator, &draw, wished);
        struct wk_trial trial;
        struct wk_error error = {"a program does not build"};
        if (!program.image ||
            !wk_trial_run(&trial, &lane->criteria, program.image, 0, NULL, &error))
            fail(error.message);
        wk_steering_learn(steering, &program, &trial);
        instructions += trial.run->steps;
        wk_trial_release(&trial);
        WK_APPEND(all, program);
    }
    wk_steering_destroy(steering);
    return instructions;
}

static void count(struct wk_engine *unused, uint64_t address, uint32_t size, void *context)
{
    (void)unused, (void)address, (void)size;
    ++*(uint64_t *)context;
}

/* Returns the instructions that ran. */
static uint64_t run_bare(const struct wk_image *image)
{
    const struct wk_arch *arch = wk_image_arch(image);
    const struct wk_image_layout *layout = wk_image_layout(image);
    const uint8_t *file = wk_image_module(image, 0).file;
    uint64_t instructions = 0;
    struct wk_error error;
    struct wk_emulator *emulator = wk_emulator_open(arch, &error);
    if (!emulator)
        fail(error.message);
    WK_EACH (segment, &layout->segments) {
        const uint64_t start = segment->address & -(uint64_t)PAGE;
        const uint64_t end = (segment->address + segment->memory_size + PAGE - 1) & -(uint64_t)PAGE;
        wk_emulator_map(emulator, start, end - start, segment->permissions, NULL);
        wk_emulator_write(emulator, segment->address, file + segment->offset, segment->file_size);
    }
    wk_emulator_map(emulator, STACK_START, STACK_SIZE, WK_PROT_READ | WK_PROT_WRITE, NULL);
    wk_emulator_set(emulator, arch->target.sp, STACK_START + STACK_SIZE - PAGE);
    wk_emulator_on_instruction(emulator, count, &instructions);
    if (wk_emulator_run(emulator, layout->entry, wk_image_notes(image)->stop).kind != WK_TRAP_END)
        fail("a program does not reach its end");
    wk_emulator_close(emulator);
    return instructions;
}

static double time_bare(const programs *all)
{
    const double start = cpu_seconds();
    WK_EACH (program, all)
        if (!run_bare(program->image))
            fail("a bare run executed nothing");
    return cpu_seconds() - start;
}

static double time_command(const char *walkcheck, const char *arch, uint64_t instructions)
{
    char *command = wk_format("%s fuzz --walker cfi --arch %s --programs %d --jobs 1 --format json",
                              walkcheck, arch, PROGRAMS);
    const double start = cpu_seconds();
    FILE *report = popen(command, "r"); // NOLINT(cert-env33-c): every word is quoted or our own
    json_t *results = report ? json_loadf(report, 0, NULL) : NULL;
    if (!results || pclose(report) != 0)
        fail(command);
    const double seconds = cpu_seconds() - start;
    const json_t *target = json_array_get(json_object_get(results, "targets"), 0);
    if ((uint64_t)json_integer_value(json_object_get(target, "instructions")) != instructions)
        fail("the command ran other programs");
    json_decref(results);
    free(command);
    return seconds;
}

static int compare_seconds(const void *a, const void *b)
{
    return WK_ORDER(*(const double *)a, *(const double *)b);
}

static double median_rate(double seconds[ROUNDS])
{
    qsort(seconds, ROUNDS, sizeof *seconds, compare_seconds);
    return PROGRAMS / seconds[ROUNDS / 2];
}

static void measure(const char *walkcheck, const char *arch)
{
    struct wk_error error;
    struct wk_check *check = wk_check_create();
    if (!wk_check_set(check, "walker", "cfi") || !wk_check_set(check, "arch", arch))
        fail(wk_check_error(check));
    struct wk_fuzz_plan *plan =
        wk_fuzz_plan_create(check, &(struct wk_fuzz_options){.programs = PROGRAMS}, &error);
    if (!plan)
        fail(error.message);
    programs all = {0};
    uint64_t instructions = 0;
    for (uint64_t block = 0; block < PROGRAMS / WK_BLOCK_PROGRAMS; block++)
        instructions += collect_block(plan->lanes.items, block, &all);
    double bare[ROUNDS];
    double fuzzed[ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        bare[round] = time_bare(&all);
        fuzzed[round] =
            time_command(walkcheck, plan->lanes.items[0].arch->target.name, instructions);
    }
    printf("  %-7s  %12.0f  %6.0f  %6.0f  %6.2fx\n", arch, (double)instructions / PROGRAMS,
           median_rate(bare), median_rate(fuzzed), median_rate(fuzzed) / median_rate(bare));
    WK_EACH (program, &all)
        wk_program_release(program);
    free(all.items);
    wk_fuzz_plan_destroy(plan);
    wk_check_destroy(check);
}

int main(int count, char **arguments)
{
    printf(
        "\nPrograms a second of processor time: fuzzing cfi, and bare Unicorn on the same images\n"
        "  %-7s  %12s  %6s  %6s  %7s\n",
        "arch", "instructions", "bare", "fuzz", "of bare");
    char *path = wk_format("%s/walkcheck", dirname(arguments[0]));
    char *walkcheck = wk_shell_word(path);
    for (int i = 1; i < count; i++)
        measure(walkcheck, arguments[i]);
    for (size_t i = 0; count == 1 && i < wk_arch_count(); i++)
        measure(walkcheck, wk_arch_at(i)->target.name);
    free(walkcheck);
    free(path);
    return EXIT_SUCCESS;
}
