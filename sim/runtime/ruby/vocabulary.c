#include "runtime/ruby/ruby.h"

static const char *const codes[] = {"ruby", "c", NULL};

static const struct wk_field attributes[] = {
    [WK_RUBY_CODE] = {"code", WK_FIELD_CHOICE, .choices = codes},
    [WK_RUBY_RECEIVER] = {"receiver", WK_FIELD_NUMBER, .most = INT32_MAX},
    [WK_RUBY_HOOK] = {"hook", WK_FIELD_FLAG},
};

static const struct wk_field callee[] = {{"function", WK_FIELD_CALLEE, .positional = true}};

static const struct wk_form statements[] = {
    [WK_RUBY_CALL] = {"call", WK_FIELDS(callee)},
    [WK_RUBY_RETURN] = {.keyword = "return"},
};

static const char *const stubs[] = {"call_hook", "c_call_hook", NULL};

const struct wk_vocabulary wk_ruby_vocabulary = {
    .runtime = "ruby",
    .settings = {.keyword = "set"},
    .function = {"func", WK_FIELDS(attributes)},
    .statements = statements,
    .statement_count = WK_COUNT(statements),
    .stubs = stubs,
};
