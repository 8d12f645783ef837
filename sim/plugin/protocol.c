#include "plugin/protocol.h"

#include "arch/arch.h"
#include "base/alloc.h"
#include "base/names.h"
#include "result/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#define BLANKS " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const char *const endings[] = {
    [WK_WALK_DONE] = "done", [WK_WALK_DECLINED] = "decline",    [WK_WALK_CRASHED] = "crash",
    [WK_WALK_HUNG] = "hang", [WK_WALK_WILD_READ] = "wild-read",
};

/* By the number of the bit. */
static const char *const needs[] = {"frame-pointers", "right-tables"};
static const char *const features[] = {"guard", "tables", "strict", "others"};

char *wk_take_word(char **line)
{
    char *word = *line + strspn(*line, BLANKS);
    char *end = word + strcspn(word, BLANKS);
    *line = end + strspn(end, BLANKS);
    *end = '\0';
    return word;
}

bool wk_take_number(char **line, uint64_t *number)
{
    const char *word = wk_take_word(line);
    char *end;
    errno = 0;
    *number = strtoull(word, &end, word[0] == '0' && tolower(word[1]) == 'x' ? 16 : 10);
    return isdigit((unsigned char)*word) && !*end && errno == 0;
}

void wk_put_text(FILE *out, const char *text)
{
    char *printable = wk_printable(text);
    fputs(printable, out);
    free(printable);
}

/* Cuts off a word KEY=VALUE. `*value` is NULL if it has no such form. */
static char *take_field(char **line, char **value)
{
    *value = wk_take_word(line);
    return strsep(value, "=");
}

static bool parse_bits(char *list, const char *const *names, size_t count, uint32_t *bits,
                       struct wk_error *error)
{
    for (const char *name; (name = strsep(&list, ","));) {
        const int32_t bit = wk_name_index(names, count, name);
        if (bit >= 0) {
            *bits |= 1U << bit;
        } else if (*name) {
            wk_fail(error, "its greeting has '%s', which is not %s", name, names[0]);
            for (size_t i = 1; i < count; i++)
                wk_fail(error, "%s%s%s", error->message, i + 1 < count ? ", " : " or ", names[i]);
            return false;
        }
    }
    return true;
}

static bool parse_declaration(char **line, struct wk_walker *walker, struct wk_error *error)
{
    char *value;
    const char *key = take_field(line, &value);
    if (value && strcmp(key, "needs") == 0)
        return parse_bits(value, needs, WK_COUNT(needs), &walker->needs, error);
    if (value && strcmp(key, "features") == 0)
        return parse_bits(value, features, WK_COUNT(features), &walker->features, error);
    if (value && strcmp(key, "name") == 0)
        walker->name = value;
    else if (value && strcmp(key, "runtimes") == 0)
        walker->runtimes = value;
    else if (value && strcmp(key, "table-format") == 0)
        walker->table_format = value;
    else
        return wk_fail(
            error,
            "its greeting has '%s', not name=, runtimes=, needs=, features= or table-format=", key);
    return true;
}

bool wk_parse_greeting(char *line, struct wk_walker *walker, struct wk_error *error)
{
    if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        line += strlen(BYTE_ORDER_MARK);
    wk_fail(error, "its first line must be like 'walkcheck %d name=mine', and is '%.80s'",
            WK_PROTOCOL_VERSION, line);
    uint64_t version;
    if (strcmp(wk_take_word(&line), "walkcheck") != 0 || !wk_take_number(&line, &version))
        return false;
    if (version != WK_PROTOCOL_VERSION)
        return wk_fail(error, "it speaks protocol %" PRIu64 ", and this walkcheck speaks %d",
                       version, WK_PROTOCOL_VERSION);
    while (*line)
        if (!parse_declaration(&line, walker, error))
            return false;
    return walker->name && *walker->name;
}

static void put_register_key(FILE *out, const char *before, int32_t number)
{
    if (number >= 0)
        fprintf(out, "%s%" PRId32, before, number);
    else
        fprintf(out, "%s%s", before,
                number == WK_REG_PC       ? "pc"
                : number == WK_REG_STATUS ? "status"
                                          : "none");
}

void wk_put_open(FILE *out, const struct wk_setup *setup)
{
    const struct wk_target *target = setup->target;
    fprintf(out,
            "open arch=%s runtime=%s word=%" PRIu32 " endian=%s machine=%" PRIu32
            " code-mask=0x%" PRIx64 " cfa-offset=%" PRId32 " red-zone=%" PRIu32,
            target->name, setup->runtime, target->word_size, target->big_endian ? "big" : "little",
            target->elf_machine, target->code_mask, target->cfa_offset, target->red_zone);
    if (target->platform != WK_PLATFORM_LINUX)
        fprintf(out, " platform=%s", target->platform == WK_PLATFORM_WINDOWS ? "windows" : "apple");
    put_register_key(out, " sp=", target->sp);
    put_register_key(out, " fp=", target->fp);
    put_register_key(out, " link=", target->link);
    for (uint32_t i = 0; i < target->saved_count; i++)
        put_register_key(out, i ? "," : " saved=", target->saved[i]);
    for (uint32_t i = 0; i < target->other_count; i++)
        fprintf(out, "%s%" PRId32 ":%" PRIu32, i ? "," : " others=", target->others[i].number,
                target->others[i].size);
    const struct wk_arch *arch = wk_arch_named(target->name);
    for (uint32_t i = 0; i < arch->register_count; i++) {
        put_register_key(out, i ? "," : " names=", arch->registers[i].dwarf);
        fprintf(out, ":%s", arch->registers[i].name);
    }
    fputs(" options=", out);
    wk_put_text(out, setup->options);
    fputc('\n', out);
}

void wk_put_walk(FILE *out, struct wk_snapshot *snapshot)
{
    fprintf(out, "walk arch=%s thread=0x%" PRIx64 " generation=%" PRIu64 " guard=%s",
            snapshot->target->name, snapshot->thread, snapshot->generation,
            snapshot->flags & WK_GUARD_OFF ? "off" : "on");
    const struct wk_arch *arch = wk_arch_named(snapshot->target->name);
    for (uint32_t i = 0; i < arch->register_count; i++) {
        put_register_key(out, " ", arch->registers[i].dwarf);
        fprintf(out, "=0x%" PRIx64, wk_reg(snapshot, arch->registers[i].dwarf));
    }
    fputc('\n', out);
}

static bool take_claim(char **line, const struct wk_target *target, struct wk_frame *frame)
{
    char *text;
    char *key = take_field(line, &text);
    uint64_t value;
    uint64_t number;
    if (!text || !wk_take_number(&text, &value))
        return false;
    if (strcmp(key, "sp") == 0)
        wk_claim_sp(frame, value);
    else if (strcmp(key, "value") == 0)
        wk_claim_value(frame, value);
    else if (wk_take_number(&key, &number) && number <= INT32_MAX)
        wk_claim_register(frame, target, (int32_t)number, value);
    else
        return false;
    return true;
}

static enum wk_line_kind take_frame(char *line, struct wk_snapshot *snapshot, struct wk_walk *walk)
{
    struct wk_frame frame = {0};
    if (!wk_take_number(&line, &frame.pc))
        return WK_LINE_GARBAGE;
    while (*line)
        if (!take_claim(&line, snapshot->target, &frame))
            return WK_LINE_GARBAGE;
    if (wk_walk_is_full(walk))
        return WK_LINE_FLOOD;
    walk->frames[walk->count++] = frame;
    return WK_LINE_TAKEN;
}

/* It holds from the last frame given. */
static enum wk_line_kind take_other(char *line, struct wk_snapshot *snapshot, struct wk_walk *walk)
{
    uint64_t number;
    uint64_t value[2] = {0};
    if (!walk->count || !wk_take_number(&line, &number) || number > INT32_MAX)
        return WK_LINE_GARBAGE;
    const bool is_known = *line != '\0';
    if ((*line && !wk_take_number(&line, &value[0])) ||
        (*line && !wk_take_number(&line, &value[1])) || *line)
        return WK_LINE_GARBAGE;
    if (wk_other_index(snapshot->target, (int32_t)number) >= 0 &&
        walk->claim_count >= walk->claim_capacity)
        return WK_LINE_FLOOD;
    wk_claim_other(snapshot, walk, walk->count - 1, (int32_t)number, is_known ? value : NULL);
    return WK_LINE_TAKEN;
}

static bool take_guard(char *line, struct wk_walk *walk)
{
    static const char *const states[] = {"passed", "slot", "register"};
    const int32_t index = wk_name_index(states, WK_COUNT(states), wk_take_word(&line));
    if (index < 0 || (index > 0 && !wk_take_number(&line, &walk->guard_location)))
        return false;
    walk->guard = WK_GUARD_SILENT + (uint32_t)index;
    return !*line;
}

static bool take_entry(char *line, struct wk_walk *walk)
{
    uint64_t address;
    if (!wk_take_number(&line, &address))
        return false;
    wk_saw_entry_frame(walk, address);
    return !*line;
}

enum wk_line_kind wk_take_line(char *line, struct wk_snapshot *snapshot, struct wk_walk *walk,
                               FILE *out, enum wk_walk_status *status)
{
    const char *verb = wk_take_word(&line);
    if (strcmp(verb, "frame") == 0)
        return take_frame(line, snapshot, walk);
    if (strcmp(verb, "other") == 0)
        return take_other(line, snapshot, walk);
    const int32_t ending = wk_name_index(endings, WK_COUNT(endings), verb);
    if (ending == WK_WALK_DONE && *line)
        return WK_LINE_GARBAGE;
    if (ending >= 0) {
        *status = (enum wk_walk_status)ending;
        walk->reason = *line ? line : "no reason given";
        return WK_LINE_LAST;
    }
    const bool understood = strcmp(verb, "guard") == 0 ? take_guard(line, walk)
                            : strcmp(verb, "entry") == 0
                                ? take_entry(line, walk)
                                : wk_answer_question(verb, line, snapshot, out);
    return understood || !*verb ? WK_LINE_TAKEN : WK_LINE_GARBAGE;
}
