/* The option parsing that all subcommands share. */
#include "base/names.h"
#include "command.h"

#include <getopt.h>

/* What getopt_long gives back, besides characters. */
enum {
    OPERAND = 1,
    FIRST_OWN = 0x100,
    FIRST_SHARED = 0x200,
};

static const struct {
    char letter;
    const char *name;
} short_options[] = {{'a', "arch"}, {'w', "walker"}, {'j', "jobs"}, {'o', "output"}};

typedef WK_ARRAY(struct option) long_options;

bool command_takes(const struct command *command, const struct wk_option *option)
{
    for (size_t i = 0; i < command->option_count; i++)
        if (strcmp(command->options[i].name, option->name) == 0)
            return false;
    return command->shared && (wk_list_has(command->shared, option->group) ||
                               wk_list_has(command->shared, option->name));
}

static void add_option(long_options *list, const char *name, const char *argument, size_t code)
{
    WK_APPEND(list,
              (struct option){name, argument ? required_argument : no_argument, NULL, (int)code});
}

static long_options options_of(const struct command *command)
{
    long_options list = {0};
    for (size_t i = 0; i < command->option_count; i++)
        add_option(&list, command->options[i].name, command->options[i].argument, FIRST_OWN + i);
    const struct wk_option *option;
    for (size_t i = 0; (option = wk_option_at(i)); i++)
        if (command_takes(command, option))
            add_option(&list, option->name, option->argument, FIRST_SHARED + i);
    add_option(&list, "help", NULL, 'h');
    add_option(&list, NULL, NULL, 0);
    return list;
}

/* The code of the long option that a letter stands for; '?' if this command has none. */
static int lengthen(const long_options *list, int code)
{
    for (size_t i = 0; i < WK_COUNT(short_options); i++) {
        if (code != short_options[i].letter)
            continue;
        WK_EACH (option, list)
            if (option->name && strcmp(option->name, short_options[i].name) == 0)
                return option->val;
        return '?';
    }
    return code;
}

static bool is_only_value(const char *name, const char *earlier, const char *value,
                          struct wk_error *error)
{
    return !earlier || strcmp(earlier, value) == 0 ||
           wk_fail(error, "--%s may be given only once, but has both '%s' and '%s'", name, earlier,
                   value);
}

static bool take_shared(struct wk_options *options, const struct wk_option *option,
                        struct wk_error *error)
{
    const struct wk_given_option *earlier = wk_options_replaced(options, option);
    if (earlier && option->repeat != WK_REPEAT_OVERRIDES &&
        !is_only_value(option->name, earlier->value, optarg, error))
        return false;
    return wk_options_set(options, option->name, optarg, error);
}

static bool take_own(const struct command_option *option, const char **value,
                     struct wk_error *error)
{
    const char *earlier = *value;
    *value = optarg ? optarg : "";
    return is_only_value(option->name, earlier, *value, error);
}

static bool take_option(const struct command *command, struct invocation *invocation, int code,
                        const char *typed, struct wk_error *error)
{
    if (code == OPERAND)
        wk_words_add(&invocation->operands, optarg);
    else if (code >= FIRST_SHARED)
        return take_shared(&invocation->check->options, wk_option_at((size_t)code - FIRST_SHARED),
                           error);
    else if (code >= FIRST_OWN)
        return take_own(&command->options[code - FIRST_OWN], &invocation->values[code - FIRST_OWN],
                        error);
    else if (code == ':')
        return wk_fail(error, "%s needs a value", typed);
    else if (optopt >= FIRST_OWN)
        return wk_fail(error, "%.*s takes no value", (int)strcspn(typed, "="), typed);
    else
        return wk_fail(error, "`%s` has no option %s; see `walkcheck %s --help`", command->name,
                       typed, command->name);
    return true;
}

static bool take_rest(const struct command *command, struct invocation *invocation, char **rest,
                      struct wk_error *error)
{
    for (; *rest; rest++) {
        if (command->takes_guest_arguments)
            wk_check_add_argument(invocation->check, *rest);
        else
            wk_words_add(&invocation->operands, *rest);
    }
    const wk_words *operands = &invocation->operands;
    if (operands->count > command->most_operands)
        return wk_fail(error, "unexpected '%s'; usage: walkcheck %s %s",
                       operands->items[command->most_operands], command->name, command->operands);
    return operands->count >= command->least_operands ||
           wk_fail(error, "usage: walkcheck %s %s", command->name, command->operands);
}

static bool can_write_outputs(const struct invocation *invocation, struct wk_error *error)
{
    const struct wk_options *options = &invocation->check->options;
    return command_can_write(invocation, options->output, error) &&
           command_can_write(invocation, options->write_baseline, error);
}

static enum wk_status parse_and_run(const struct command *command, const long_options *list,
                                    struct invocation *invocation, int count, char **arguments)
{
    struct wk_error error;
    for (;;) {
        const char *typed = arguments[optind];
        const int code = getopt_long(count, arguments, "-:ha:w:j:o:", list->items, NULL);
        if (code == -1)
            break;
        if (code == 'h') {
            command_print_help(command);
            return WK_STATUS_OK;
        }
        if (!take_option(command, invocation, lengthen(list, code), typed, &error))
            return command_fail("%s", error.message);
    }
    if (!take_rest(command, invocation, arguments + optind, &error) ||
        !can_write_outputs(invocation, &error))
        return command_fail("%s", error.message);
    return command->run(invocation);
}

enum wk_status command_main(const struct command *command, const char *program, int count,
                            char **arguments)
{
    const long_options list = options_of(command);
    struct invocation invocation = {.program = program,
                                    .command = command,
                                    .check = wk_check_create(),
                                    .values = wk_zalloc(command->option_count, sizeof(char *))};
    const enum wk_status status = parse_and_run(command, &list, &invocation, count, arguments);
    wk_check_destroy(invocation.check);
    free(invocation.values);
    free(invocation.operands.items);
    free(list.items);
    return status;
}

bool command_add_inputs(struct invocation *invocation)
{
    WK_EACH (path, &invocation->operands) {
        if (!wk_check_add_input(invocation->check, *path)) {
            command_fail("%s", wk_check_error(invocation->check));
            return false;
        }
    }
    /* Only now is it known which files a folder brings. */
    struct wk_error error;
    if (can_write_outputs(invocation, &error))
        return true;
    command_fail("%s", error.message);
    return false;
}
