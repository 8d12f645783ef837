/* The limit: the same machine, with a hook that only counts. Prints the count. Unicorn is as it
 * comes, unless a second argument asks for the quicker stores that a check has. */
#include "machine/machine.h"

#include <inttypes.h>
#include <stdio.h>

static void count(struct wk_engine *unused, uint64_t address, uint32_t size, void *context)
{
    (void)unused, (void)address, (void)size;
    ++*(uint64_t *)context;
}

struct quickening {
    uint64_t instructions; /* first, for `count` */
    struct wk_machine *machine;
    const struct wk_arch *arch;
};

static void count_and_quicken(struct wk_engine *unused, uint64_t address, uint32_t size,
                              void *context)
{
    (void)unused, (void)address, (void)size;
    struct quickening *run = context;
    if (run->instructions++ % 65536 == 0)
        wk_machine_quicken_stores(run->machine, wk_machine_get(run->machine, run->arch->target.sp));
}

static void ignore_range(void *context, uint64_t start, uint64_t end)
{
    (void)context, (void)start, (void)end;
}

int main(int argc, char **argv)
{
    struct wk_error error = {"usage: limit PROGRAM [quick]"};
    const struct wk_launch launch = {.image =
                                         argc >= 2 ? wk_image_from_file(argv[1], &error) : NULL};
    struct wk_machine *machine = launch.image ? wk_machine_create(&launch, &error) : NULL;
    if (!machine) {
        fprintf(stderr, "%s\n", error.message);
        return 2;
    }
    struct quickening run = {.machine = machine, .arch = wk_image_arch(launch.image)};
    const struct wk_machine_events events = {.context = &run,
                                             .instruction = argc > 2 ? count_and_quicken : count,
                                             .remapped = ignore_range};
    struct wk_ending ending;
    wk_machine_run(machine, &events, &ending);
    printf("%" PRIu64 "\n", run.instructions);
    return ending.kind != WK_ENDED_BY_EXIT;
}
