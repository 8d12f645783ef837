#include "scenario/parser.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <strings.h>

/* Decimal or hexadecimal: a leading zero does not mean octal. */
bool wk_parser_number(struct wk_parser *parser, const struct wk_word *word, const char *text,
                      int64_t *number)
{
    const bool negative = *text == '-';
    const char *digits = text + (negative || *text == '+');
    const bool hexadecimal = strncasecmp(digits, "0x", 2) == 0;
    char *end = NULL;
    errno = 0;
    const uint64_t magnitude = strtoull(digits, &end, hexadecimal ? 16 : 10);
    if (!isdigit((unsigned char)*digits) || *end)
        return wk_parser_fail(parser, word, "expected a whole number, found `%s`", word->text);
    if (errno || (negative && magnitude > (uint64_t)INT64_MAX + 1))
        return wk_parser_fail(parser, word, "`%s` does not fit in 64 bits", word->text);
    *number = (int64_t)(negative ? 0 - magnitude : magnitude);
    return true;
}

static bool parse_bounded(struct wk_parser *parser, const struct wk_word *word,
                          const struct wk_field *field, int64_t *number)
{
    if (!wk_parser_number(parser, word, word->text, number))
        return false;
    const bool wrapped = *number < 0 && *word->text != '-';
    if (wrapped || *number < field->least || *number > field->most)
        return wk_parser_fail(parser, word, "`%s` must be from %" PRId64 " to %" PRId64 ", not %s",
                              field->name, field->least, field->most, word->text);
    return true;
}

static bool parse_choice(struct wk_parser *parser, const struct wk_word *word,
                         const struct wk_field *field, int64_t *number)
{
    for (*number = 0; field->choices[*number]; ++*number)
        if (strcasecmp(field->choices[*number], word->text) == 0)
            return true;
    struct wk_error known = {""};
    for (const char *const *choice = field->choices; *choice; choice++)
        wk_offer(&known, *choice);
    return wk_parser_fail(parser, word, "`%s` cannot be `%s`; it is one of %s", field->name,
                          word->text, known.message);
}

static bool parse_function(struct wk_parser *parser, const struct wk_word *word, const char *name,
                           enum wk_value_kind kind, struct wk_value *value)
{
    *value = (struct wk_value){.kind = kind};
    return wk_directory_find(&parser->directory, name, &value->function) ||
           wk_parser_unknown_function(parser, word, name);
}

static bool parse_planted(struct wk_parser *parser, const struct wk_word *word,
                          struct wk_value *value)
{
    static const char inside[] = "inside:";
    const char *text = word->text;
    if (*text == '&')
        return parse_function(parser, word, text + 1, WK_VALUE_ENTRY, value);
    if (strncasecmp(text, inside, strlen(inside)) == 0)
        return parse_function(parser, word, text + strlen(inside), WK_VALUE_INSIDE, value);
    if (strncasecmp(text, "sp", 2) == 0 && strchr("+-", text[2])) {
        *value = (struct wk_value){.kind = WK_VALUE_STACK};
        return !text[2] || wk_parser_number(parser, word, text + 2, &value->number);
    }
    if (!isdigit((unsigned char)text[*text == '-' || *text == '+']))
        return wk_parser_fail(
            parser, word, "expected a value such as 42, &f, inside:f or sp+2, found `%s`", text);
    *value = (struct wk_value){.kind = WK_VALUE_NUMBER};
    return wk_parser_number(parser, word, text, &value->number);
}

static bool parse_value(struct wk_parser *parser, const struct wk_field *field,
                        struct wk_value *value)
{
    static const char *const wanted[] = {
        [WK_FIELD_FLAG] = "a flag",
        [WK_FIELD_NUMBER] = "a number",
        [WK_FIELD_CHOICE] = "a choice",
        [WK_FIELD_CALLEE] = "a function's name",
        [WK_FIELD_FUNCTION] = "a function's name",
        [WK_FIELD_VALUE] = "a value",
    };
    const struct wk_word *word = wk_parser_take(parser, wanted[field->type]);
    if (!word)
        return false;
    switch (field->type) {
    case WK_FIELD_CHOICE:
        return parse_choice(parser, word, field, &value->number);
    case WK_FIELD_CALLEE:
    case WK_FIELD_FUNCTION:
        return parse_function(parser, word, word->text, WK_VALUE_ENTRY, value);
    case WK_FIELD_VALUE:
        return parse_planted(parser, word, value);
    default:
        return parse_bounded(parser, word, field, &value->number);
    }
}

static bool fail_unknown(struct wk_parser *parser, const struct wk_word *word,
                         const struct wk_field_set *sets, size_t count)
{
    struct wk_error known = {""};
    for (size_t set = 0; set < count; set++)
        for (size_t i = 0; i < sets[set].form->field_count; i++)
            if (!sets[set].form->fields[i].positional)
                wk_offer(&known, sets[set].form->fields[i].name);
    return wk_parser_fail(parser, word, "unknown attribute `%s`; this line takes %s", word->text,
                          *known.message ? known.message : "none");
}

static bool parse_attribute(struct wk_parser *parser, struct wk_field_set *sets, size_t count)
{
    const struct wk_word *word = wk_parser_take(parser, "an attribute");
    if (!word)
        return false;
    for (struct wk_field_set *set = sets; set < sets + count; set++) {
        const int32_t index = wk_field_index(set->form, word->text);
        if (index < 0)
            continue;
        const struct wk_field *field = &set->form->fields[index];
        if (set->given >> index & 1)
            return wk_parser_fail(parser, word, "`%s` is given twice", field->name);
        set->given |= 1U << index;
        const bool has_value = wk_parser_accept(parser, "=");
        if (field->type != WK_FIELD_FLAG)
            return has_value ? parse_value(parser, field, &set->values[index])
                             : wk_parser_fail(parser, word, "`%s` needs a value, as in `%s=...`",
                                              field->name, field->name);
        set->values[index].number = 1;
        return !has_value || wk_parser_fail(parser, word, "`%s` takes no value", field->name);
    }
    return fail_unknown(parser, word, sets, count);
}

bool wk_parse_fields(struct wk_parser *parser, struct wk_field_set *sets, size_t count)
{
    const struct wk_form *form = sets->form;
    for (size_t i = 0; i < form->field_count; i++) {
        if (!form->fields[i].positional)
            continue;
        if (!parse_value(parser, &form->fields[i], &sets->values[i]))
            return false;
        sets->given |= 1U << i;
    }
    while (parser->word->text)
        if (!parse_attribute(parser, sets, count))
            return false;
    return true;
}
