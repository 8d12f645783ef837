#include "scenario/scenario.h"

#include <strings.h>

static const struct wk_field work_fields[] = {
    {"instructions", WK_FIELD_NUMBER, .positional = true, .least = 1, .most = 10000, .preset = 1},
};
const struct wk_form wk_work_form = {"work", WK_FIELDS(work_fields)};

static const struct wk_field loop_fields[] = {
    {"rounds", WK_FIELD_NUMBER, .positional = true, .least = 1, .most = WK_MAX_REPEATS,
     .preset = 2},
};
const struct wk_form wk_loop_form = {"loop", WK_FIELDS(loop_fields), .has_block = true};

static const char *const fills[] = {"default", "zero", "poison", "stale", NULL};
static const struct wk_field common_fields[] = {
    [WK_SET_STACK_FILL] = {"stack-fill", WK_FIELD_CHOICE, .choices = fills},
    [WK_SET_CLOBBER] = {.name = "clobber-below-sp", .type = WK_FIELD_FLAG},
};
const struct wk_form wk_common_settings = {"set", WK_FIELDS(common_fields)};

static const struct wk_field condition_fields[] = {
    [WK_AFTER] = {"after", WK_FIELD_NUMBER, .least = 0, .most = WK_MAX_REPEATS},
    [WK_TIMES] = {"times", WK_FIELD_NUMBER, .least = 1, .most = WK_MAX_REPEATS},
};
const struct wk_form wk_conditions = {"", WK_FIELDS(condition_fields)};

size_t wk_stub_count(const struct wk_vocabulary *vocabulary)
{
    size_t count = 0;
    while (vocabulary->stubs && vocabulary->stubs[count])
        count++;
    return count;
}

size_t wk_parent_length(const struct wk_vocabulary *vocabulary, const char *symbol)
{
    const char *dot = strrchr(symbol, '.');
    if (!dot)
        return 0;
    bool matches = vocabulary->fragment_suffix && strcasecmp(dot, vocabulary->fragment_suffix) == 0;
    for (const char *const *suffix = vocabulary->numbered_suffixes; suffix && *suffix; suffix++) {
        const size_t length = strlen(*suffix);
        matches |= strncasecmp(dot, *suffix, length) == 0 && dot[length] &&
                   !dot[length + strspn(dot + length, "0123456789")];
    }
    return matches ? (size_t)(dot - symbol) : 0;
}

bool wk_is_part_of(const struct wk_vocabulary *vocabulary, const char *symbol, const char *function)
{
    const size_t length = strlen(function);
    return strncmp(symbol, function, length) == 0 &&
           (!symbol[length] || wk_parent_length(vocabulary, symbol) == length);
}

const struct wk_form *wk_statement_form(const struct wk_vocabulary *vocabulary, const char *keyword)
{
    for (size_t i = 0; i < vocabulary->statement_count; i++)
        if (strcasecmp(vocabulary->statements[i].keyword, keyword) == 0)
            return &vocabulary->statements[i];
    if (strcasecmp(wk_work_form.keyword, keyword) == 0)
        return &wk_work_form;
    return strcasecmp(wk_loop_form.keyword, keyword) == 0 ? &wk_loop_form : NULL;
}

int32_t wk_field_index(const struct wk_form *form, const char *name)
{
    for (size_t i = 0; i < form->field_count; i++)
        if (strcasecmp(form->fields[i].name, name) == 0)
            return (int32_t)i;
    return -1;
}
