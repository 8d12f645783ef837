#include "base/file.h"
#include "command.h"
#include "runtime/runtime.h"

enum {
    ARCH,
    OUTPUT
};

static const struct command_option options[] = {
    [ARCH] = {"arch", "ARCH", "the architecture to compile for"},
    [OUTPUT] = {"output", "FILE", "the ELF file to write"},
};

static enum wk_status write_image(const struct wk_input *input, const struct wk_arch *arch,
                                  const char *path)
{
    uint8_t *elf = NULL;
    size_t size = 0;
    struct wk_error error;
    const enum wk_build_status status =
        wk_scenario_build(input->scenario, arch, &elf, &size, &error);
    if (status == WK_BUILD_NOT_APPLICABLE)
        return command_fail("%s: not applicable to %s: %s", input->name, arch->target.name,
                            error.message);
    if (status != WK_BUILD_DONE)
        return command_fail("%s", error.message);
    const bool written = wk_write_file(path, elf, size, 0666, &error);
    free(elf);
    return written ? WK_STATUS_OK : command_fail("%s", error.message);
}

static enum wk_status run(struct invocation *invocation)
{
    struct wk_check *check = invocation->check;
    for (size_t i = 0; i < WK_COUNT(options); i++)
        if (!invocation->values[i])
            return command_fail("`build` needs --%s %s", options[i].name, options[i].argument);
    if (!wk_check_set(check, "arch", invocation->values[ARCH]))
        return command_fail("%s", wk_check_error(check));
    if (check->options.archs.count != 1)
        return command_fail("--arch: an image is for one architecture");
    struct wk_error error;
    if (!command_can_write(invocation, invocation->values[OUTPUT], &error))
        return command_fail("%s", error.message);
    if (!command_add_inputs(invocation))
        return WK_STATUS_BAD_INPUT;
    if (check->inputs.count != 1 || !check->inputs.items[0]->scenario)
        return command_fail("%s: `build` takes one scenario", invocation->operands.items[0]);
    return write_image(check->inputs.items[0], check->options.archs.items[0],
                       invocation->values[OUTPUT]);
}

const struct command build_command = {
    .name = "build",
    .operands = "SCENARIO --arch ARCH --output FILE",
    .summary = "compile a scenario to an ELF file",
    .description =
        "Compiles a scenario to an ELF file with symbols and unwind tables, for objdump,\n"
        "gdb and the like. Running that file gives the scenario's verdicts.",
    .examples = "  walkcheck build mine.wk --arch arm64 --output mine.elf\n",
    .options = options,
    .option_count = WK_COUNT(options),
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
