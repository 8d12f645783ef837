#include "runtime/runtime_file.h"

#include "base/names.h"
#include "runtime/runtime.h"
#include "scenario/parser.h"

#include <ctype.h>
#include <strings.h>

enum {
    VERSION = 1,
    MAX_LINES = 1000,
    MAX_ARGUMENTS = 8,
    MAX_FRAMES = 1000000,
};

struct file_parser {
    struct wk_parser parser;
    const struct wk_arch *arch;
    struct wk_runtime_file *file;
    const struct wk_word *keyword; /* of this line */
    uint32_t seen;                 /* a bit for each directive */
};

static const char *const selectors[] = {
    [WK_SELECT_FUNCTION] = "function",
    [WK_SELECT_MODULE] = "module",
    [WK_SELECT_MODULE_OF] = "module-of",
    [WK_SELECT_GENERATED] = "generated",
};

static bool add_line(struct file_parser *reading, struct wk_runtime_line line)
{
    line.number = reading->keyword->position.line;
    WK_APPEND(&reading->file->lines, line);
    return reading->file->lines.count <= MAX_LINES ||
           wk_parser_fail(&reading->parser, reading->keyword,
                          "this is past the limit of %d names in a file", MAX_LINES);
}

static const struct wk_word *take_name(struct wk_parser *parser, const char *what)
{
    const struct wk_word *word = wk_parser_take(parser, what);
    if (!word || *word->text)
        return word;
    wk_parser_fail(parser, word, "expected %s, but the quotes are empty", what);
    return NULL;
}

static bool parse_code(struct file_parser *reading, int32_t kind)
{
    struct wk_parser *parser = &reading->parser;
    const char *text = parser->word->text;
    const int32_t selector = text ? wk_name_index(selectors, WK_COUNT(selectors), text) : -1;
    if (selector < 0)
        return wk_parser_expected(parser, "`function`, `module`, `module-of` or `generated`");
    parser->word++;
    struct wk_runtime_line line = {.kind = (enum wk_line_meaning)kind,
                                   .selector = (enum wk_selector)selector};
    if (selector == WK_SELECT_GENERATED)
        return add_line(reading, line);
    do {
        const struct wk_word *word = take_name(parser, "a name");
        if (!word)
            return false;
        line.name = wk_strdup(word->text);
        if (!add_line(reading, line))
            return false;
    } while (wk_parser_accept(parser, ","));
    return true;
}

static bool find_register(struct file_parser *reading, const struct wk_word *word, const char *name,
                          int32_t *number)
{
    const struct wk_arch *arch = reading->arch;
    struct wk_error list = {""};
    for (uint32_t i = 0; i < arch->register_count; i++) {
        if (arch->registers[i].dwarf < 0)
            continue;
        *number = arch->registers[i].dwarf;
        if (strcasecmp(arch->registers[i].name, name) == 0)
            return true;
        wk_offer(&list, arch->registers[i].name);
    }
    return wk_parser_fail(&reading->parser, word,
                          "%s has no register `%s`; end the line with `on ARCH`, or use one of: %s",
                          arch->target.name, name, list.message);
}

static bool parse_base(struct file_parser *reading, const struct wk_word *word, const char *text,
                       struct wk_operand *operand)
{
    if (isdigit((unsigned char)*text)) {
        operand->kind = WK_OPERAND_NUMBER;
        return wk_parser_number(&reading->parser, word, text, &operand->base);
    }
    if (strncasecmp(text, "arg", 3) == 0) {
        operand->kind = WK_OPERAND_ARGUMENT;
        operand->base = text[3] - '1';
        return (operand->base >= 0 && operand->base < MAX_ARGUMENTS && !text[4]) ||
               wk_parser_fail(&reading->parser, word, "arguments go from arg1 to arg%d",
                              MAX_ARGUMENTS);
    }
    int32_t number = 0;
    const bool found = find_register(reading, word, text, &number);
    *operand = (struct wk_operand){.kind = WK_OPERAND_REGISTER, .base = number};
    return found;
}

/* Cuts `text` up as it goes. */
static bool parse_loads(struct file_parser *reading, const struct wk_word *word, char *text,
                        struct wk_operand *operand)
{
    struct wk_parser *parser = &reading->parser;
    const size_t depth = strspn(text, "[");
    if (depth > WK_MAX_LOADS)
        return wk_parser_fail(parser, word, "brackets may be nested %d deep", WK_MAX_LOADS);
    char *rest = text + depth + strcspn(text + depth, "+-]");
    char *base = wk_format("%.*s", (int)(rest - text - (ptrdiff_t)depth), text + depth);
    const bool has_base = parse_base(reading, word, base, operand);
    free(base);
    for (char *close; has_base && operand->load_count < depth && (close = strchr(rest, ']'));) {
        *close = '\0';
        int64_t *offset = &operand->offsets[operand->load_count++];
        if (*rest && *rest != '+' && *rest != '-')
            break;
        if (*rest && !wk_parser_number(parser, word, rest, offset))
            return false;
        rest = close + 1;
    }
    return has_base && ((operand->load_count == depth && !*rest) ||
                        wk_parser_fail(parser, word,
                                       "`%s` is not an operand, such as arg1 or [[arg1+8]-16], "
                                       "with no spaces",
                                       word->text));
}

static bool parse_operands(struct file_parser *reading, struct wk_runtime_line *line)
{
    static const char *const keys[] = {"id", "value", "name"};
    struct wk_operand *const operands[] = {&line->id, &line->value, &line->label};
    struct wk_parser *parser = &reading->parser;
    for (int32_t key; parser->word->text &&
                      (key = wk_name_index(keys, WK_COUNT(keys), parser->word->text)) >= 0;) {
        if (operands[key]->kind != WK_OPERAND_ABSENT)
            return wk_parser_fail(parser, parser->word, "`%s` is given twice", keys[key]);
        parser->word++;
        if (!wk_parser_accept(parser, "="))
            return wk_parser_expected(parser, "`=`");
        const struct wk_word *word = take_name(parser, "an operand");
        char *text = word ? wk_strdup(word->text) : NULL;
        const bool sound = text && parse_loads(reading, word, text, operands[key]);
        free(text);
        if (!sound)
            return false;
    }
    return line->id.kind != WK_OPERAND_ABSENT || wk_parser_expected(parser, "`id=`");
}

static bool parse_place(struct file_parser *reading, int32_t kind)
{
    const struct wk_word *word = take_name(&reading->parser, "FUNCTION or FUNCTION+OFFSET");
    if (!word)
        return false;
    struct wk_runtime_line line = {.kind = (enum wk_line_meaning)kind};
    const char *plus = strrchr(word->text, '+');
    const bool has_offset = plus && plus > word->text && isdigit((unsigned char)plus[1]);
    int64_t offset = 0;
    if ((has_offset && !wk_parser_number(&reading->parser, word, plus, &offset)) ||
        (kind <= WK_SAYS_MOVE && !parse_operands(reading, &line)))
        return false;
    line.offset = (uint64_t)offset;
    line.name = has_offset ? wk_format("%.*s", (int)(plus - word->text), word->text)
                           : wk_strdup(word->text);
    return add_line(reading, line);
}

static bool parse_marks(struct file_parser *reading, int32_t unused)
{
    static const char *const names[] = {"enter", "move", "leave", "settle", "drift"};
    (void)unused;
    bool sound = true;
    for (uint32_t i = 0; sound && i < WK_COUNT(names); i++)
        sound = add_line(reading, (struct wk_runtime_line){
                                      .kind = (enum wk_line_meaning)(WK_SAYS_ENTER + i),
                                      .name = wk_format("wk_mark_%s", names[i]),
                                      .id = {.kind = WK_OPERAND_ARGUMENT, .base = 0},
                                      .label = {.kind = WK_OPERAND_ARGUMENT, .base = 1},
                                      .is_mark = true,
                                  });
    return sound;
}

static bool parse_name(struct file_parser *reading, int32_t unused)
{
    (void)unused;
    const struct wk_word *word = take_name(&reading->parser, "the runtime's name");
    if (!word)
        return false;
    for (const char *at = word->text; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("-_.", *at))
            return wk_parser_fail(&reading->parser, word,
                                  "a runtime's name has only ASCII letters, digits and - _ .");
    reading->file->annotations.runtime = wk_strdup(word->text);
    return true;
}

/* `member` is an offset in the file's structure, here and in parse_count. */
static bool parse_register(struct file_parser *reading, int32_t member)
{
    const struct wk_word *word = take_name(&reading->parser, "a register");
    return word &&
           find_register(reading, word, word->text, (int32_t *)((char *)reading->file + member));
}

static bool parse_count(struct file_parser *reading, int32_t member)
{
    const struct wk_word *word = wk_parser_take(&reading->parser, "a number of frames");
    int64_t number = 0;
    if (!word || !wk_parser_number(&reading->parser, word, word->text, &number))
        return false;
    *(uint32_t *)((char *)reading->file + member) = (uint32_t)number;
    return (number >= 1 && number <= MAX_FRAMES) ||
           wk_parser_fail(&reading->parser, word, "the number must be from 1 to %d", MAX_FRAMES);
}

static bool parse_thread(struct file_parser *reading, int32_t member)
{
    reading->file->thread_line = reading->keyword->position.line;
    if (!wk_parser_accept(&reading->parser, "variable"))
        return parse_register(reading, member);
    const struct wk_word *word = take_name(&reading->parser, "a variable's name");
    reading->file->thread_variable = word ? wk_strdup(word->text) : NULL;
    return word;
}

static bool parse_check(struct file_parser *reading, int32_t unused)
{
    (void)unused;
    reading->file->checks_under_entry_stub = true;
    return wk_parser_accept(&reading->parser, "under-entry-stub") ||
           wk_parser_expected(&reading->parser, "`under-entry-stub`");
}

#define AT(member) (int32_t) offsetof(struct wk_runtime_file, member)

static const struct {
    const char *keyword;
    bool (*parse)(struct file_parser *reading, int32_t detail);
    int32_t detail;
    bool is_single;
} directives[] = {
    {"name", parse_name, 0, true},
    {"show", parse_code, WK_SAYS_SHOW, false},
    {"hide", parse_code, WK_SAYS_HIDE, false},
    {"entry-stub", parse_code, WK_SAYS_ENTRY_STUB, false},
    {"end", parse_code, WK_SAYS_END, false},
    {"check", parse_check, 0, true},
    {"thread", parse_thread, AT(thread_register), true},
    {"stack-register", parse_register, AT(annotations.stack_register), true},
    {"link-register", parse_register, AT(annotations.link_register), true},
    {"skip", parse_count, AT(annotations.view.skip), true},
    {"cap", parse_count, AT(annotations.view.cap), true},
    {"marks", parse_marks, 0, true},
    {"enter", parse_place, WK_SAYS_ENTER, false},
    {"move", parse_place, WK_SAYS_MOVE, false},
    {"leave", parse_place, WK_SAYS_LEAVE, false},
    {"settle", parse_place, WK_SAYS_SETTLE, false},
    {"drift", parse_place, WK_SAYS_DRIFT, false},
};

static bool ends_line(struct wk_parser *parser)
{
    return !parser->word->text || wk_parser_expected(parser, "the end of the line");
}

/* The `on` that ends a line, or else its end. A function may be called `on` too. */
static const struct wk_word *find_targets(const struct wk_word *keyword)
{
    const struct wk_word *word = keyword + 1;
    for (; word->text; word++)
        if (strcasecmp(word->text, "on") == 0 && word[1].text && strcmp(word[1].text, ",") != 0 &&
            strcmp(word[-1].text, ",") != 0 && strcasecmp(word[-1].text, "function") != 0)
            break;
    return word;
}

static bool parse_targets(struct file_parser *reading, bool *applies)
{
    char *list = NULL;
    const bool sound = !wk_parser_accept(&reading->parser, "on") ||
                       (wk_parse_arches(&reading->parser, &list) && ends_line(&reading->parser));
    *applies = sound && wk_arch_selected(reading->arch, list, NULL);
    free(list);
    return sound;
}

static bool parse_line(struct file_parser *reading)
{
    struct wk_parser *parser = &reading->parser;
    const struct wk_word *keyword = reading->keyword = parser->word;
    struct wk_error list = {""};
    size_t index = 0;
    for (; index < WK_COUNT(directives) && !wk_parser_accept(parser, directives[index].keyword);
         index++)
        wk_offer(&list, directives[index].keyword);
    if (index == WK_COUNT(directives))
        return wk_parser_fail(parser, keyword, "`%s` is not one of: %s", keyword->text,
                              list.message);
    const struct wk_word *targets = parser->word = find_targets(keyword);
    bool applies = false;
    if (!parse_targets(reading, &applies))
        return false;
    if (!applies)
        return true;
    if (directives[index].is_single && (reading->seen >> index & 1))
        return wk_parser_fail(parser, keyword, "`%s` is given twice for %s", keyword->text,
                              reading->arch->target.name);
    reading->seen |= 1U << index;
    const struct wk_word *end = parser->word;
    parser->word = keyword + 1;
    if (!directives[index].parse(reading, directives[index].detail))
        return false;
    if (parser->word != targets)
        return wk_parser_expected(parser, "the end of the line");
    parser->word = end;
    return true;
}

static bool parse_version(struct wk_parser *parser)
{
    if (!wk_parser_accept(parser, "walkcheck-runtime"))
        return wk_parser_expected(parser, "the line `walkcheck-runtime 1`");
    const struct wk_word *word = wk_parser_take(parser, "the format's version");
    int64_t version = 0;
    if (!word || !wk_parser_number(parser, word, word->text, &version))
        return false;
    return version == VERSION
               ? ends_line(parser)
               : wk_parser_fail(parser, word, "this is version %s; this walkcheck reads version %d",
                                word->text, VERSION);
}

bool wk_runtime_file_has(const struct wk_runtime_file *file, enum wk_line_meaning kind)
{
    WK_EACH (line, &file->lines)
        if (line->kind == kind)
            return true;
    return false;
}

static bool is_whole(struct file_parser *reading, const struct wk_word *first)
{
    struct wk_runtime_file *file = reading->file;
    struct wk_parser *parser = &reading->parser;
    if (!file->annotations.runtime)
        return wk_parser_fail(parser, first, "the file has no line `name NAME`");
    if (file->checks_under_entry_stub && !wk_runtime_file_has(file, WK_SAYS_ENTRY_STUB))
        return wk_parser_fail(parser, first, "`check under-entry-stub` needs an `entry-stub` line");
    file->annotations.view.logical = wk_runtime_file_has(file, WK_SAYS_ENTER);
    WK_EACH (line, &file->lines) {
        const struct wk_word at = {.position = {line->number, 1}};
        if (wk_line_is_place(line) && !file->annotations.view.logical)
            return wk_parser_fail(parser, &at, "this line needs an `enter` or `marks` line");
        if (line->kind == WK_SAYS_END && file->annotations.view.logical)
            return wk_parser_fail(parser, &at, "`end` is for machine frames, not logical ones");
    }
    return true;
}

struct wk_runtime_file *wk_runtime_file_parse(const char *path, const char *text, size_t size,
                                              const struct wk_arch *arch, struct wk_error *error)
{
    struct wk_runtime_file *file = WK_NEW(struct wk_runtime_file);
    file->path = wk_strdup(path);
    file->thread_register = file->annotations.stack_register = file->annotations.link_register =
        WK_REG_NONE;
    static const struct wk_language language = {wk_vocabulary_at, wk_arch_group_at};
    struct wk_scenario source = {.path = file->path};
    struct wk_words words = {0};
    bool sound = wk_words_read(&words, &source, text, size, error) &&
                 (words.words.count ||
                  wk_fail(error,
                          "%s:1:1: expected the line `walkcheck-runtime 1`, but the file "
                          "is empty",
                          path));
    struct file_parser reading = {.parser = {.language = &language,
                                             .scenario = &source,
                                             .word = words.words.items,
                                             .error = error},
                                  .arch = arch,
                                  .file = file};
    sound = sound && parse_version(&reading.parser);
    while (sound && ++reading.parser.word < words.words.items + words.words.count)
        sound = parse_line(&reading);
    sound = sound && is_whole(&reading, words.words.items);
    wk_words_clear(&words);
    if (sound)
        return file;
    wk_runtime_file_destroy(file);
    return NULL;
}

void wk_runtime_file_destroy(struct wk_runtime_file *file)
{
    if (!file)
        return;
    WK_EACH (line, &file->lines)
        free(line->name);
    free(file->lines.items);
    wk_annotations_clear(&file->annotations);
    free(file->thread_variable);
    free(file->path);
    free(file);
}
