/* The limit: the same machine, with a hook that only counts. Prints the count. */
#include "machine/machine.h"

#include <inttypes.h>
#include <stdio.h>

static void count(uc_engine *engine, uint64_t address, uint32_t size, void *context)
{
    (void)engine, (void)address, (void)size;
    ++*(uint64_t *)context;
}

static void ignore_range(void *context, uint64_t start, uint64_t end)
{
    (void)context, (void)start, (void)end;
}

int main(int argc, char **argv)
{
    struct wk_error error = {"usage: limit PROGRAM"};
    const struct wk_launch launch = {.image =
                                         argc == 2 ? wk_image_from_file(argv[1], &error) : NULL};
    struct wk_machine *machine = launch.image ? wk_machine_create(&launch, &error) : NULL;
    if (!machine) {
        fprintf(stderr, "%s\n", error.message);
        return 2;
    }
    uint64_t instructions = 0;
    const struct wk_machine_events events = {
        .context = &instructions, .instruction = count, .remapped = ignore_range};
    struct wk_ending ending;
    wk_machine_run(machine, &events, &ending);
    printf("%" PRIu64 "\n", instructions);
    return ending.kind != WK_ENDED_BY_EXIT;
}
