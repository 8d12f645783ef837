/* The words that dyld fills in. Older files list them as byte code, and newer ones chain them
 * through the words themselves. */
#include "image/macho/macho.h"

#define WORD 8U

struct fixup_reader {
    const struct wk_macho *macho;
    struct wk_cursor in;
    uint64_t address;
    const char *import; /* NULL while rebasing */
};

/* Every fixup has a word of the file to itself, which bounds the work. */
static void add(struct fixup_reader *reader, uint64_t count, uint64_t skip)
{
    struct wk_image *image = reader->macho->image;
    for (uint64_t i = 0; i < count && !reader->in.failed; i++) {
        const struct wk_section word = wk_slice(wk_image_from(image, reader->address), 0, WORD);
        reader->in.failed = !word.bytes || image->fixups.count > image->size / 2;
        WK_APPEND(&image->fixups,
                  (struct wk_fixup){reader->address, reader->import ? 0 : wk_field(word, 0, WORD),
                                    reader->import});
        reader->address += WORD + skip;
    }
}

static void add_counted(struct fixup_reader *reader)
{
    const uint64_t count = wk_take_uleb(&reader->in);
    add(reader, count, wk_take_uleb(&reader->in));
}

static void move_to_segment(struct fixup_reader *reader, uint32_t segment)
{
    reader->in.failed |= segment >= reader->macho->segments.count;
    if (!reader->in.failed)
        reader->address =
            reader->macho->segments.items[segment].address + wk_take_uleb(&reader->in);
}

static void run_rebase(struct fixup_reader *reader, uint32_t opcode, uint32_t operand)
{
    enum {
        SET_SEGMENT = 2,
        ADD,
        ADD_WORDS,
        REBASE_FEW,
        REBASE_MANY,
        REBASE_AND_SKIP,
        REBASE_MANY_AND_SKIP,
    };
    struct wk_cursor *in = &reader->in;
    if (opcode == SET_SEGMENT)
        move_to_segment(reader, operand);
    else if (opcode == ADD || opcode == ADD_WORDS)
        reader->address += opcode == ADD ? wk_take_uleb(in) : (uint64_t)WORD * operand;
    else if (opcode == REBASE_FEW || opcode == REBASE_MANY)
        add(reader, opcode == REBASE_FEW ? operand : wk_take_uleb(in), 0);
    else if (opcode == REBASE_AND_SKIP)
        add(reader, 1, wk_take_uleb(in));
    else if (opcode == REBASE_MANY_AND_SKIP)
        add_counted(reader);
    else
        in->failed |= opcode > REBASE_MANY_AND_SKIP;
}

/* Which library has a symbol does not matter to a stub, nor does an addend. */
static void run_binding(struct fixup_reader *reader, uint32_t opcode, uint32_t operand)
{
    enum {
        SET_LIBRARY = 2,
        SET_SYMBOL = 4,
        SET_ADDEND = 6,
        SET_SEGMENT,
        ADD,
        BIND,
        BIND_AND_SKIP,
        BIND_AND_SKIP_WORDS,
        BIND_MANY_AND_SKIP,
    };
    struct wk_cursor *in = &reader->in;
    if (opcode == SET_SYMBOL) {
        const char *name = wk_string_at(in->data, in->offset);
        wk_take_bytes(in, name ? strlen(name) + 1 : UINT64_MAX);
        reader->import = name ? wk_macho_plain_name(name) : NULL;
    } else if (opcode == SET_LIBRARY || opcode == SET_ADDEND) {
        wk_take_uleb(in);
    } else if (opcode == SET_SEGMENT) {
        move_to_segment(reader, operand);
    } else if (opcode == ADD) {
        reader->address += wk_take_uleb(in);
    } else if (opcode == BIND || opcode == BIND_AND_SKIP_WORDS) {
        add(reader, 1, opcode == BIND ? 0 : WORD * operand);
    } else if (opcode == BIND_AND_SKIP) {
        add(reader, 1, wk_take_uleb(in));
    } else if (opcode == BIND_MANY_AND_SKIP) {
        add_counted(reader);
    } else {
        in->failed |= opcode > BIND_MANY_AND_SKIP;
    }
}

static bool run(const struct wk_macho *macho, struct wk_section code,
                void (*step)(struct fixup_reader *reader, uint32_t opcode, uint32_t operand))
{
    struct fixup_reader reader = {macho,
                                  .in = {.target = &macho->image->arch->target, .data = code}};
    while (wk_cursor_has_more(&reader.in)) {
        const uint64_t byte = wk_take_unsigned(&reader.in, 1);
        step(&reader, wk_bit_field(byte, 4, 4), wk_bit_field(byte, 0, 4));
    }
    return !reader.in.failed;
}

/* Imports have 4, 8 or 16 bytes, by their format. */
static const char *chained_import(struct wk_section table, uint64_t index)
{
    const uint64_t format = wk_field(table, 20, 4) & 3;
    const uint64_t at = wk_field(table, 8, 4) + (index << (format + 1));
    const uint64_t offset = format == 3 ? wk_field(table, at + 4, 4) : wk_field(table, at, 4) >> 9;
    const char *name = wk_string_at(table, wk_field(table, 12, 4) + offset);
    return name ? wk_macho_plain_name(name) : NULL;
}

/* `origin` is what a rebased word counts from. */
static bool follow_chain(const struct wk_macho *macho, uint64_t address, uint64_t origin)
{
    struct wk_image *image = macho->image;
    for (uint64_t next = 1; next; address += 4 * next) {
        const struct wk_section bytes = wk_slice(wk_image_from(image, address), 0, WORD);
        const uint64_t word = wk_field(bytes, 0, WORD);
        const char *import =
            word >> 63 ? chained_import(macho->chained_fixups, wk_bit_field(word, 0, 24)) : NULL;
        if (!bytes.bytes || (word >> 63 && !import) || image->fixups.count > image->size / 2)
            return false;
        const uint64_t target =
            (origin + (word & 0xfffffffff)) | (uint64_t)wk_bit_field(word, 36, 8) << 56;
        WK_APPEND(&image->fixups, (struct wk_fixup){address, import ? 0 : target, import});
        next = wk_bit_field(word, 51, 12);
    }
    return true;
}

static bool follow_chains(const struct wk_macho *macho)
{
    enum {
        ADDRESSES = 2,
        OFFSETS = 6,
        NO_CHAIN = 0xffff,
    };
    const struct wk_section table = macho->chained_fixups;
    const uint64_t base = macho->image->base;
    const uint64_t starts = wk_field(table, 4, 4);
    for (uint64_t i = 0; i < WK_MIN(wk_field(table, starts, 4), macho->segments.count); i++) {
        const uint64_t segment = starts + wk_field(table, starts + 4 + 4 * i, 4);
        const uint64_t format = wk_field(table, segment + 6, 2);
        for (uint64_t page = 0; segment != starts && page < wk_field(table, segment + 20, 2);
             page++) {
            const uint64_t first = wk_field(table, segment + 22 + 2 * page, 2);
            const uint64_t address = base + wk_field(table, segment + 8, 8) +
                                     page * wk_field(table, segment + 4, 2) + first;
            if ((format != ADDRESSES && format != OFFSETS) ||
                (first != NO_CHAIN && !follow_chain(macho, address, format == OFFSETS ? base : 0)))
                return false;
        }
    }
    return true;
}

bool wk_macho_list_fixups(const struct wk_macho *macho, struct wk_error *error)
{
    return (run(macho, macho->rebases, run_rebase) && run(macho, macho->bindings, run_binding) &&
            run(macho, macho->lazy_bindings, run_binding) && follow_chains(macho)) ||
           wk_fail(error, "%s: its fixups are damaged, or of an unknown form", macho->image->name);
}
