/* What a subprocess may ask during a walk: the services of wk_host, a line each. */
#include "base/alloc.h"
#include "plugin/protocol.h"

#include <inttypes.h>

enum {
    MAX_READ = 1 << 20
};

struct question {
    struct wk_snapshot *snapshot;
    uint64_t numbers[3];
    const char *text;
};

static void put_bytes(FILE *out, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    fputs("ok ", out);
    for (size_t i = 0; i < size; i++) {
        putc_unlocked(digits[bytes[i] >> 4], out);
        putc_unlocked(digits[bytes[i] & 15], out);
    }
}

static bool answer_word(const struct question *asked, FILE *out)
{
    uint64_t value;
    if (!wk_read_word(asked->snapshot, asked->numbers[0], &value))
        return false;
    fprintf(out, "ok 0x%" PRIx64, value);
    return true;
}

static bool answer_read(const struct question *asked, FILE *out)
{
    const size_t size = asked->numbers[1];
    uint8_t *bytes = wk_zalloc(size + 1, 1);
    const bool mapped =
        asked->snapshot->host->read(asked->snapshot, asked->numbers[0], bytes, size);
    if (mapped)
        put_bytes(out, bytes, size);
    free(bytes);
    return mapped;
}

static bool answer_register(const struct question *asked, FILE *out)
{
    uint64_t value[2];
    if (asked->numbers[0] > INT32_MAX ||
        !asked->snapshot->host->reg_wide(asked->snapshot, (int32_t)asked->numbers[0], value))
        return false;
    fprintf(out, "ok 0x%" PRIx64 " 0x%" PRIx64, value[0], value[1]);
    return true;
}

static bool answer_authenticates(const struct question *asked, FILE *out)
{
    const bool accepts =
        asked->numbers[1] <= 1 &&
        asked->snapshot->host->authenticates(asked->snapshot, asked->numbers[0], asked->numbers[2],
                                             (uint32_t)asked->numbers[1]);
    if (accepts)
        fputs("ok", out);
    return accepts;
}

static bool answer_stack(const struct question *asked, FILE *out)
{
    uint64_t low;
    uint64_t high;
    asked->snapshot->host->stack_bounds(asked->snapshot, &low, &high);
    if (high)
        fprintf(out, "ok 0x%" PRIx64 " 0x%" PRIx64, low, high);
    return high != 0;
}

static bool answer_code(const struct question *asked, FILE *out)
{
    const bool is_code = asked->snapshot->host->is_code(asked->snapshot, asked->numbers[0]);
    if (is_code)
        fputs("ok", out);
    return is_code;
}

static bool put_function(FILE *out, const struct wk_function *function)
{
    fprintf(out, "ok 0x%" PRIx64 " 0x%" PRIx64 " ", function->start, function->end);
    wk_put_text(out, function->name);
    return true;
}

static bool answer_function(const struct question *asked, FILE *out)
{
    struct wk_function found;
    return asked->snapshot->host->function_at(asked->snapshot, asked->numbers[0], &found) &&
           put_function(out, &found);
}

static bool answer_symbol(const struct question *asked, FILE *out)
{
    struct wk_function found;
    return asked->snapshot->host->function_named(asked->snapshot, asked->text, &found) &&
           put_function(out, &found);
}

static const struct wk_module *module_of(const struct question *asked)
{
    return asked->numbers[0] <= UINT32_MAX
               ? asked->snapshot->host->module(asked->snapshot, (uint32_t)asked->numbers[0])
               : NULL;
}

static void put_section(FILE *out, const char *name, const struct wk_section *section)
{
    if (section->bytes && section->address)
        fprintf(out, " %s=0x%" PRIx64 ",%" PRIu64, name, section->address, section->size);
}

static bool answer_module(const struct question *asked, FILE *out)
{
    const struct wk_module *module = module_of(asked);
    if (!module)
        return false;
    fprintf(out, "ok start=0x%" PRIx64 " end=0x%" PRIx64 " bias=0x%" PRIx64 " size=%" PRIu64,
            module->start, module->end, module->bias, module->file_size);
    put_section(out, "eh-frame", &module->eh_frame);
    put_section(out, "eh-frame-hdr", &module->eh_frame_hdr);
    put_section(out, "exidx", &module->exidx);
    put_section(out, "sframe", &module->sframe);
    put_section(out, "pdata", &module->pdata);
    put_section(out, "unwind-info", &module->unwind_info);
    if (asked->snapshot->target->platform != WK_PLATFORM_LINUX)
        fprintf(out, " base=0x%" PRIx64, module->base);
    fputs(" name=", out);
    wk_put_text(out, module->name);
    return true;
}

static bool answer_file(const struct question *asked, FILE *out)
{
    const struct wk_module *module = module_of(asked);
    const uint64_t offset = asked->numbers[2];
    if (!module || offset >= module->file_size)
        return false;
    put_bytes(out, module->file + offset, WK_MIN(asked->numbers[1], module->file_size - offset));
    return true;
}

static const struct {
    const char *verb;
    uint32_t numbers; /* a second one is a size, or as small */
    bool takes_text;
    bool (*answer)(const struct question *asked, FILE *out);
} questions[] = {
    {"word", 1, false, answer_word},         {"read", 2, false, answer_read},
    {"stack", 0, false, answer_stack},       {"code", 1, false, answer_code},
    {"function", 1, false, answer_function}, {"symbol", 0, true, answer_symbol},
    {"module", 1, false, answer_module},     {"file", 3, false, answer_file},
    {"register", 1, false, answer_register}, {"authenticates", 3, false, answer_authenticates},
};

bool wk_answer_question(const char *verb, char *arguments, struct wk_snapshot *snapshot, FILE *out)
{
    size_t kind = 0;
    while (strcmp(questions[kind].verb, verb) != 0)
        if (++kind == WK_COUNT(questions))
            return false;
    struct question asked = {.snapshot = snapshot};
    for (uint32_t i = 0; i < questions[kind].numbers; i++)
        if (!wk_take_number(&arguments, &asked.numbers[i]))
            return false;
    asked.text = arguments;
    if (questions[kind].takes_text != (*arguments != '\0') || asked.numbers[1] > MAX_READ)
        return false;
    if (!questions[kind].answer(&asked, out))
        fputs("none", out);
    fputc('\n', out);
    return true;
}
