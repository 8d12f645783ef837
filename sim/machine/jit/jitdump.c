#include "machine/jit/jitdump.h"

#include "machine/perf_map.h"

#include <fnmatch.h>

#define MAGIC 0x4a695444

enum {
    /* The file's header has its size at 8, and each record at 4, after its kind. */
    HEADER_SIZE_AT = 8,
    RECORD_SIZE_AT = 4,
    SHORTEST = 16,

    CODE_LOAD = 0,
    LOAD_ADDRESS_AT = 32,
    LOAD_SIZE_AT = 40,
    LOAD_NAME_AT = 56,

    CODE_MOVE = 1,
    MOVE_FROM_AT = 32,
    MOVE_TO_AT = 40,
    MOVE_SIZE_AT = 48,
    MOVE_END = 56,
};

bool wk_is_jitdump(const struct wk_target *target, const uint8_t *bytes, size_t size)
{
    return size >= SHORTEST && wk_load_integer(target, bytes, 4) == MAGIC;
}

/* Of the header or record that starts with these SHORTEST bytes. */
static uint64_t size_of(const struct wk_target *target, const uint8_t *bytes)
{
    const bool is_header = wk_is_jitdump(target, bytes, SHORTEST);
    return wk_load_integer(target, bytes + (is_header ? HEADER_SIZE_AT : RECORD_SIZE_AT), 4);
}

static void take_record(struct wk_machine *machine, const uint8_t *record, size_t size)
{
    const struct wk_target *target = &machine->arch->target;
    const uint64_t kind = wk_load_integer(target, record, 4);
    if (kind == CODE_LOAD && size > LOAD_NAME_AT &&
        memchr(record + LOAD_NAME_AT, 0, size - LOAD_NAME_AT))
        wk_machine_name_code(machine, (const char *)record + LOAD_NAME_AT,
                             wk_load_integer(target, record + LOAD_ADDRESS_AT, 8),
                             wk_load_integer(target, record + LOAD_SIZE_AT, 8));
    if (kind != CODE_MOVE || size < MOVE_END)
        return;
    const struct wk_place old =
        wk_machine_place(machine, wk_load_integer(target, record + MOVE_FROM_AT, 8));
    if (old.is_function)
        wk_machine_name_code(machine, old.function, wk_load_integer(target, record + MOVE_TO_AT, 8),
                             wk_load_integer(target, record + MOVE_SIZE_AT, 8));
}

size_t wk_jitdump_read(struct wk_machine *machine, const uint8_t *bytes, size_t size)
{
    size_t at = 0;
    for (uint64_t length; size - at >= SHORTEST; at += length) {
        length = size_of(&machine->arch->target, bytes + at);
        if (length < SHORTEST || length > size - at)
            break;
        take_record(machine, bytes + at, length);
    }
    return at;
}

void wk_jitdump_follow(struct wk_machine *machine, struct wk_file *file)
{
    if (fnmatch("jit-*.dump", basename(file->path), 0) != 0)
        return;
    uint8_t start[SHORTEST];
    while (wk_file_read(file, file->followed, start, sizeof start) == SHORTEST) {
        const uint64_t length = size_of(&machine->arch->target, start);
        if (length < SHORTEST || length > file->size - file->followed)
            return;
        uint8_t *record = wk_zalloc(length, 1);
        wk_file_read(file, file->followed, record, length);
        take_record(machine, record, length);
        file->followed += length;
        free(record);
    }
}
