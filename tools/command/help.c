#include "command.h"

#include <ctype.h>

#define HELP_COLUMN 26
#define SCREEN_COLUMNS 80

static void print_option(const char *name, const char *argument, const char *help)
{
    int column = printf("  --%s%s%s ", name, argument ? " " : "", argument ? argument : "");
    while (*help) {
        const int length = (int)strcspn(help, " ");
        if (column + 1 + length > SCREEN_COLUMNS) {
            putchar('\n');
            column = 0;
        }
        column += printf("%*s%.*s", WK_MAX(HELP_COLUMN - column, 1), "", length, help);
        help += length;
        help += strspn(help, " ");
    }
    putchar('\n');
}

void command_print_help(const struct command *command)
{
    printf("Usage: walkcheck %s %s\n\n%s\n", command->name, command->operands,
           command->description ? command->description : command->summary);
    if (command->option_count)
        puts("\nOptions:");
    for (size_t i = 0; i < command->option_count; i++)
        print_option(command->options[i].name, command->options[i].argument,
                     command->options[i].help);
    const char *group = "";
    const struct wk_option *option;
    for (size_t i = 0; (option = wk_option_at(i)); i++) {
        if (!command_takes(command, option))
            continue;
        if (strcmp(group, option->group) != 0)
            printf("\n%c%s:\n", toupper(*option->group), option->group + 1);
        group = option->group;
        print_option(option->name, option->argument, option->help);
    }
    if (command->examples)
        printf("\nExamples:\n%s", command->examples);
}
