#include "machine/perf_map.h"

#include "base/file.h"
#include "machine/jit/jitdump.h"

#include <ctype.h>

#define MAX_FILE_SIZE ((size_t)256 << 20)
#define BLANKS " \t\r"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static size_t first_ending_after(const struct wk_machine *machine, uint64_t address)
{
    size_t low = 0;
    for (size_t high = machine->generated.count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (machine->generated.items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void wk_machine_name_code(struct wk_machine *machine, const char *name, uint64_t start,
                          uint64_t size)
{
    start &= machine->arch->target.code_mask;
    if (start + size <= start)
        return;
    const struct wk_function function = {wk_machine_keep_text(machine, name), start, start + size};
    const size_t count = machine->generated.count;
    const size_t first = first_ending_after(machine, function.start);
    struct wk_range changed = {function.start, function.end};
    size_t after = first;
    for (; after < count && machine->generated.items[after].start < function.end; after++) {
        changed.start = WK_MIN(changed.start, machine->generated.items[after].start);
        changed.end = WK_MAX(changed.end, machine->generated.items[after].end);
    }
    WK_APPEND(&machine->generated, function);
    struct wk_function *items = machine->generated.items;
    memmove(items + first + 1, items + after, (count - after) * sizeof *items);
    items[first] = function;
    machine->generated.count = first + 1 + count - after;
    wk_machine_remapped(machine, changed);
}

static bool take_number(char **text, uint64_t *value)
{
    char *start = *text;
    errno = 0;
    *value = strtoull(start, text, 16);
    const size_t blanks = strspn(*text, BLANKS);
    *text += blanks;
    return isxdigit((unsigned char)*start) && !errno && blanks;
}

bool wk_perf_map_add_line(struct wk_machine *machine, char *line)
{
    line += strspn(line, BLANKS);
    for (size_t length = strlen(line); length && strchr(BLANKS, line[length - 1]);)
        line[--length] = 0;
    uint64_t start;
    uint64_t size;
    if (!*line)
        return true;
    if (!take_number(&line, &start) || !take_number(&line, &size) || start + size < start)
        return false;
    wk_machine_name_code(machine, line, start, size);
    return true;
}

bool wk_perf_map_read(struct wk_machine *machine, const char *path, struct wk_error *error)
{
    size_t size;
    char *text = (char *)wk_read_file(path, MAX_FILE_SIZE, &size, error);
    if (!text)
        return false;
    if (wk_is_jitdump(&machine->arch->target, (uint8_t *)text, size)) {
        const size_t end = wk_jitdump_read(machine, (uint8_t *)text, size);
        free(text);
        return end == size ||
               wk_fail(error, "%s: the jitdump's record at byte %zu is cut off", path, end);
    }
    bool good = strlen(text) == size ||
                wk_fail(error, "%s: holds NUL bytes; a perf map is UTF-8 text", path);
    char *rest = text + (strncmp(text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0);
    const char *line_end = strchr(rest, '\n') ? "\n" : "\r";
    for (size_t number = 1; good && rest; number++)
        good = wk_perf_map_add_line(machine, strsep(&rest, line_end)) ||
               wk_fail(error, "%s:%zu: expected `START SIZE name`, with hexadecimal numbers", path,
                       number);
    free(text);
    return good;
}
