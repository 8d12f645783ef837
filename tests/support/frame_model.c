#include "support/frame_model.h"

#define MAX_REGISTERS 24
#define MAX_FRAME 512 /* bytes either way from the CFA */

/* Values are symbols. Each register starts with a multiple of STRIDE that is its own, except that
 * stack addresses count from the CFA, which is 0. */
#define STRIDE 0x10000
#define SIGNATURE (STRIDE / 2)
#define RETURN_ADDRESS ((int64_t)(MAX_REGISTERS + 1) * STRIDE)
#define UNKNOWN INT64_MIN

struct column {
    enum {
        SAME,
        AT_CFA,
        IN_REGISTER
    } kind;
    int operand;
};

struct row {
    int cfa_register;
    int cfa_offset;
    bool is_signed;
    struct column columns[MAX_REGISTERS];
};

struct contents {
    int64_t registers[MAX_REGISTERS];
    int64_t stack[2 * MAX_FRAME]; /* the value that starts at each byte */
};

struct model {
    const struct frame_convention *convention;
    char names[MAX_REGISTERS][8];
    int sp, link;
    struct row row, first_row, remembered;
    struct contents now, at_entry, at_fork;
    int64_t newest_value;
};

/* Reads a register's name, and moves past it. */
static int take_register(struct model *model, const char **text)
{
    *text += strspn(*text, " ,");
    const size_t length = strcspn(*text, " ,=+-]");
    assert_in_range(length, 1, sizeof model->names[0] - 1);
    char name[sizeof model->names[0]] = {0};
    memcpy(name, *text, length);
    *text += length;
    int i = 0;
    while (model->names[i][0] && strcmp(model->names[i], name) != 0)
        assert_true(++i < MAX_REGISTERS);
    memcpy(model->names[i], name, sizeof name);
    return i;
}

static int take_number(const char **text)
{
    char *end;
    const long number = strtol(*text + strspn(*text, " ,"), &end, 10);
    *text = end;
    return (int)number;
}

static bool take_word(const char **text, const char *word)
{
    const size_t length = strlen(word);
    const bool found = strncmp(*text, word, length) == 0 && strchr(" ", (*text)[length]);
    *text += found ? length : 0;
    return found;
}

static void apply_directive(struct model *model, const char *text)
{
    struct row *row = &model->row;
    if (take_word(&text, ".cfi_def_cfa")) {
        row->cfa_register = take_register(model, &text);
        row->cfa_offset = take_number(&text);
    } else if (take_word(&text, ".cfi_def_cfa_register")) {
        row->cfa_register = take_register(model, &text);
    } else if (take_word(&text, ".cfi_def_cfa_offset")) {
        row->cfa_offset = take_number(&text);
    } else if (take_word(&text, ".cfi_adjust_cfa_offset")) {
        row->cfa_offset += take_number(&text);
    } else if (take_word(&text, ".cfi_offset")) {
        const int column = take_register(model, &text);
        row->columns[column] = (struct column){AT_CFA, take_number(&text)};
    } else if (take_word(&text, ".cfi_rel_offset")) {
        const int column = take_register(model, &text);
        row->columns[column] = (struct column){AT_CFA, take_number(&text) - row->cfa_offset};
    } else if (take_word(&text, ".cfi_register")) {
        const int column = take_register(model, &text);
        row->columns[column] = (struct column){IN_REGISTER, take_register(model, &text)};
    } else if (take_word(&text, ".cfi_restore")) {
        const int column = take_register(model, &text);
        row->columns[column] = model->first_row.columns[column];
    } else if (take_word(&text, ".cfi_same_value")) {
        row->columns[take_register(model, &text)].kind = SAME;
    } else if (take_word(&text, ".cfi_remember_state")) {
        model->remembered = *row;
    } else if (take_word(&text, ".cfi_restore_state")) {
        *row = model->remembered;
    } else {
        assert_string_equal(text, ".cfi_negate_ra_state");
        row->is_signed = !row->is_signed;
    }
}

static int64_t recovered(const struct model *model, int64_t cfa, int index)
{
    const struct column column = model->row.columns[index];
    if (column.kind != AT_CFA)
        return model->now.registers[column.kind == SAME ? index : column.operand];
    const int64_t address = cfa + column.operand;
    return llabs(address) < MAX_FRAME ? model->now.stack[MAX_FRAME + address] : UNKNOWN;
}

static bool row_is_right(struct model *model)
{
    const struct row *row = &model->row;
    const int64_t cfa = model->now.registers[row->cfa_register] + row->cfa_offset;
    /* The caller's sp follows from the CFA, unless it has a rule of its own. */
    bool right = row->columns[model->sp].kind == SAME
                     ? cfa == 0
                     : recovered(model, cfa, model->sp) == model->at_entry.registers[model->sp];
    right &=
        recovered(model, cfa, model->link) == (RETURN_ADDRESS | (row->is_signed ? SIGNATURE : 0));
    for (const char *names = model->convention->saved; *names;) {
        const int saved = take_register(model, &names);
        right &= recovered(model, cfa, saved) == model->at_entry.registers[saved];
    }
    return right;
}

static int64_t take_offset(const char **text)
{
    return **text == '+' || **text == '-' ? take_number(text) : 0;
}

/* Reads a register, or a slot in brackets. */
static int64_t *take_place(struct model *model, const char **text)
{
    const bool is_slot = **text == '[';
    *text += is_slot;
    int64_t *reg = &model->now.registers[take_register(model, text)];
    if (!is_slot)
        return reg;
    const int64_t address = *reg + take_offset(text);
    assert_true(llabs(address) < MAX_FRAME && *(*text)++ == ']');
    return &model->now.stack[MAX_FRAME + address];
}

/* False if a callee would meet wrong rules. */
static bool apply_effects(struct model *model, const char *text)
{
    bool right = true;
    while (*(text += strspn(text, " ")) != '*') {
        if (take_word(&text, "call")) {
            right &= row_is_right(model);
        } else if (take_word(&text, "sign")) {
            model->now.registers[model->link] ^= SIGNATURE;
        } else if (take_word(&text, "fork")) {
            model->at_fork = model->now;
        } else if (take_word(&text, "end")) {
            model->now = model->at_fork;
        } else {
            int64_t *place = take_place(model, &text);
            assert_int_equal(*text++, '=');
            const int64_t value =
                take_word(&text, "?") ? model->newest_value += STRIDE : *take_place(model, &text);
            *place = value + take_offset(&text);
        }
    }
    return right;
}

static void enter(struct model *model)
{
    const struct frame_convention *convention = model->convention;
    const char *sp = convention->sp;
    const char *link = convention->link ? convention->link : "return";
    model->row.cfa_register = model->sp = take_register(model, &sp);
    model->row.cfa_offset = convention->cfa_offset;
    model->link = take_register(model, &link);
    for (int i = 0; i < MAX_REGISTERS; i++)
        model->now.registers[i] = (int64_t)(i + 1) * STRIDE;
    for (int i = 0; i < 2 * MAX_FRAME; i++)
        model->now.stack[i] = UNKNOWN;
    model->now.registers[model->sp] = -convention->cfa_offset;
    if (convention->link) {
        model->now.registers[model->link] = RETURN_ADDRESS;
    } else {
        model->now.stack[MAX_FRAME - convention->cfa_offset] = RETURN_ADDRESS;
        model->row.columns[model->link] = (struct column){AT_CFA, -convention->cfa_offset};
    }
    model->first_row = model->row;
    model->at_entry = model->now;
    model->newest_value = RETURN_ADDRESS;
}

bool directives_are_right(const struct frame_convention *convention, const char *const *lines,
                          bool signals)
{
    struct model model = {.convention = convention};
    enter(&model);
    bool right = true;
    for (; *lines && right; lines++) {
        if (is_directive(*lines)) {
            apply_directive(&model, *lines);
            continue;
        }
        const int64_t live = model.now.registers[model.sp] - convention->red_zone;
        for (int64_t address = -MAX_FRAME; signals && address < live; address++)
            model.now.stack[MAX_FRAME + address] = UNKNOWN;
        const char *comment = strstr(*lines, "/*");
        right = row_is_right(&model) && (!comment || apply_effects(&model, comment + 2));
    }
    return right;
}
