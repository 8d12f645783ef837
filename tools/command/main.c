#include "command.h"
#include "emulator/emulator.h"

#include <capstone/capstone.h>

extern const struct command audit_command;
extern const struct command run_command;
extern const struct command explain_command;
extern const struct command fuzz_command;
extern const struct command port_command;
extern const struct command build_command;
extern const struct command merge_command;
extern const struct command list_command;

static const struct command *const commands[] = {
    &audit_command, &run_command,   &explain_command, &fuzz_command,
    &port_command,  &build_command, &merge_command,   &list_command,
};

static void print_overview(FILE *out)
{
    fputs("Usage: walkcheck COMMAND [OPTIONS]\n\n"
          "Runs code on an emulator, asks a stack walker for the stack at every instruction,\n"
          "and reports where its answer differs from the truth.\n\nCommands:\n",
          out);
    for (size_t i = 0; i < WK_COUNT(commands); i++)
        fprintf(out, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nExamples:\n"
          "  walkcheck audit libmine.so                 every instruction's unwind rules\n"
          "  walkcheck run                              the built-in corpus\n"
          "  walkcheck run ./prog --within main         a program's unwind tables\n"
          "  walkcheck run --walker ./mine.so           your walker, on every architecture\n"
          "  walkcheck COMMAND --help                   a command's options\n"
          "\nExit status: 0 as expected; 1 an unexpected finding or unmet expectation;\n"
          "2 bad usage or input; 3 incomplete, or nothing checked.\n",
          out);
}

static void print_version(void)
{
    const uint32_t unicorn = wk_emulator_version();
    int capstone[2];
    cs_version(&capstone[0], &capstone[1]);
    printf("walkcheck %s\nUnicorn %u.%u, capstone %d.%d, walker ABI %d\n", wk_version(),
           unicorn >> 16, unicorn >> 8 & 0xff, capstone[0], capstone[1], WK_WALKER_ABI);
}

static bool is_any(const char *word, const char *a, const char *b)
{
    return strcmp(word, a) == 0 || strcmp(word, b) == 0;
}

int main(int count, char **arguments)
{
    if (count < 2) {
        print_overview(stderr);
        return WK_STATUS_BAD_INPUT;
    }
    if (is_any(arguments[1], "--version", "-V")) {
        print_version();
        return WK_STATUS_OK;
    }
    const bool help = is_any(arguments[1], "--help", "-h") || strcmp(arguments[1], "help") == 0;
    if (help && count == 2) {
        print_overview(stdout);
        return WK_STATUS_OK;
    }
    const char *name = arguments[help ? 2 : 1];
    for (size_t i = 0; i < WK_COUNT(commands); i++) {
        if (strcmp(commands[i]->name, name) != 0)
            continue;
        if (!help)
            return (int)command_main(commands[i], arguments[0], count - 1, arguments + 1);
        command_print_help(commands[i]);
        return WK_STATUS_OK;
    }
    return (int)command_fail("'%s' is not a command; see `walkcheck --help`", name);
}
