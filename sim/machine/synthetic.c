/* The whole file is one segment, so an address is the base plus an offset. */
#include "machine/synthetic.h"

#include <elf.h>

#define HEADER_ROOM 512
#define PREL31 0x7fffffffU

enum part {
    NONE,
    NAMES,
    TEXT,
    SYMBOLS,
    HASH,
    GOT,
    DYNAMIC,
    FRAMES,
    FRAME_INDEX,
    EXTAB,
    EXIDX,
    SYMBOLS_AGAIN,
    PART_COUNT,
};

static const struct {
    const char *name;
    uint32_t type;
    uint32_t flags;
    enum part link;
} kinds[PART_COUNT] = {
    [NONE] = {"", SHT_NULL, 0, NONE},
    [NAMES] = {".dynstr", SHT_STRTAB, SHF_ALLOC, NONE},
    [TEXT] = {".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, NONE},
    [SYMBOLS] = {".dynsym", SHT_DYNSYM, SHF_ALLOC, NAMES},
    [HASH] = {".hash", SHT_HASH, SHF_ALLOC, SYMBOLS},
    [GOT] = {".got", SHT_PROGBITS, SHF_ALLOC, NONE},
    [DYNAMIC] = {".dynamic", SHT_DYNAMIC, SHF_ALLOC, NAMES},
    [FRAMES] = {".eh_frame", SHT_PROGBITS, SHF_ALLOC, NONE},
    [FRAME_INDEX] = {".eh_frame_hdr", SHT_PROGBITS, SHF_ALLOC, NONE},
    [EXTAB] = {".ARM.extab", SHT_PROGBITS, SHF_ALLOC, NONE},
    [EXIDX] = {".ARM.exidx", SHT_PROGBITS, SHF_ALLOC, NONE},
    [SYMBOLS_AGAIN] = {".symtab", SHT_SYMTAB, 0, NAMES}, /* linkers read only this one */
};

struct writer {
    const struct wk_synthetic *plan;
    uint32_t word;
    wk_bytes file;
    struct wk_range parts[PART_COUNT];
    uint64_t part_names[PART_COUNT];
    uint64_t *starts; /* of each routine */
    uint64_t *names;
    struct wk_range interpreter;
};

static void put(struct writer *writer, uint64_t value, size_t size)
{
    wk_put_integer(&writer->file, value, size, (int)writer->plan->arch->target.big_endian);
}

static uint64_t align(struct writer *writer, size_t unit)
{
    while (writer->file.count % unit)
        put(writer, 0, 1);
    return writer->file.count;
}

static uint64_t put_name(struct writer *writer, const char *name)
{
    const uint64_t offset = writer->file.count - HEADER_ROOM;
    wk_put_bytes(&writer->file, name, strlen(name) + 1);
    return offset;
}

static void put_names(struct writer *writer)
{
    const struct wk_synthetic *plan = writer->plan;
    for (enum part part = 0; part < PART_COUNT; part++)
        writer->part_names[part] = put_name(writer, kinds[part].name);
    for (size_t i = 0; i < plan->routines.count; i++)
        writer->names[i] = put_name(writer, plan->routines.items[i].name);
    writer->interpreter.start = writer->file.count;
    if (plan->interpreter)
        put_name(writer, plan->interpreter);
    writer->interpreter.end = writer->file.count;
}

static void put_text(struct writer *writer)
{
    for (size_t i = 0; i < writer->plan->routines.count; i++) {
        const wk_bytes *code = &writer->plan->routines.items[i].code;
        writer->starts[i] = align(writer, writer->plan->spacing);
        wk_put_bytes(&writer->file, code->items, code->count);
    }
    align(writer, writer->plan->spacing);
}

static uint64_t routine_address(const struct writer *writer, size_t index)
{
    const struct wk_synthetic *plan = writer->plan;
    return plan->base + writer->starts[index] + plan->routines.items[index].lead +
           plan->arch->mode_bit;
}

static size_t symbol_size(const struct writer *writer)
{
    return writer->word == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static void put_symbols(struct writer *writer)
{
    for (size_t i = 0; i < symbol_size(writer); i++)
        put(writer, 0, 1);
    for (size_t i = 0; i < writer->plan->routines.count; i++) {
        const struct wk_routine *routine = &writer->plan->routines.items[i];
        const uint64_t extent[] = {routine_address(writer, i), routine->code.count - routine->lead};
        put(writer, writer->names[i], 4);
        for (size_t j = 0; writer->word == 4 && j < WK_COUNT(extent); j++)
            put(writer, extent[j], 4);
        put(writer, ELF32_ST_INFO(STB_WEAK, STT_FUNC), 1);
        put(writer, STV_DEFAULT, 1);
        put(writer, TEXT, 2);
        for (size_t j = 0; writer->word == 8 && j < WK_COUNT(extent); j++)
            put(writer, extent[j], 8);
    }
}

/* One bucket, whose chain runs from the last symbol to the first. */
static void put_hash(struct writer *writer)
{
    const size_t size = writer->plan->arch->linux_abi->wide_hash_table ? 8 : 4;
    const size_t count = writer->plan->routines.count;
    const uint64_t head[] = {1, count + 1, count, 0};
    for (size_t i = 0; i < WK_COUNT(head); i++)
        put(writer, head[i], size);
    for (size_t i = 0; i < count; i++)
        put(writer, i, size);
}

static void put_got(struct writer *writer)
{
    for (size_t i = 0; writer->plan->arch->linux_abi->describes_got && i < 2; i++)
        put(writer, 0, writer->word);
}

static void put_dynamic(struct writer *writer)
{
    const uint64_t base = writer->plan->base;
    const uint64_t symbols = writer->plan->routines.count + 1;
    const uint64_t entries[][2] = {
        {DT_HASH, base + writer->parts[HASH].start},
        {DT_STRTAB, base + writer->parts[NAMES].start},
        {DT_STRSZ, writer->parts[NAMES].end - writer->parts[NAMES].start},
        {DT_SYMTAB, base + writer->parts[SYMBOLS].start},
        {DT_SYMENT, symbol_size(writer)},
        /* Elsewhere the list ends here. */
        {writer->plan->arch->linux_abi->describes_got ? DT_PLTGOT : DT_NULL,
         base + writer->parts[GOT].start},
        {DT_MIPS_LOCAL_GOTNO, 2},
        {DT_MIPS_GOTSYM, symbols},
        {DT_MIPS_SYMTABNO, symbols},
        {DT_NULL, 0},
    };
    for (size_t i = 0; i == 0 || entries[i - 1][0] != DT_NULL; i++) {
        put(writer, entries[i][0], writer->word);
        put(writer, entries[i][1], writer->word);
    }
}

static void put_extab(struct writer *writer)
{
    WK_EACH (routine, &writer->plan->routines) {
        put(writer, routine->exception_table[0], 4);
        put(writer, routine->exception_table[1], 4);
        put(writer, 0, 4);
    }
}

static void put_exidx(struct writer *writer)
{
    enum {
        CANNOT_UNWIND = 1,
        EXTAB_ENTRY = 12
    };
    for (size_t i = 0; i < writer->plan->routines.count; i++) {
        put(writer, (writer->starts[i] - writer->file.count) & PREL31, 4);
        const uint64_t entry = writer->parts[EXTAB].start + i * EXTAB_ENTRY;
        put(writer,
            writer->plan->routines.items[i].exception_table[0]
                ? (entry - writer->file.count) & PREL31
                : CANNOT_UNWIND,
            4);
    }
}

static void put_part(struct writer *writer, enum part part, void (*fill)(struct writer *writer))
{
    writer->parts[part].start = align(writer, 8);
    fill(writer);
    writer->parts[part].end = writer->file.count;
}

static void put_parts(struct writer *writer)
{
    put_part(writer, NAMES, put_names);
    put_part(writer, TEXT, put_text);
    put_part(writer, SYMBOLS, put_symbols);
    writer->parts[SYMBOLS_AGAIN] = writer->parts[SYMBOLS];
    put_part(writer, HASH, put_hash);
    put_part(writer, GOT, put_got);
    put_part(writer, DYNAMIC, put_dynamic);
    const uint64_t frames = align(writer, 8);
    const uint64_t index = wk_synthetic_put_tables(writer->plan, writer->starts, &writer->file);
    writer->parts[FRAMES] = (struct wk_range){frames, index};
    writer->parts[FRAME_INDEX] = (struct wk_range){index, writer->file.count};
    if (writer->plan->arch->linux_abi->info_frame.exception_table[0]) {
        put_part(writer, EXTAB, put_extab);
        put_part(writer, EXIDX, put_exidx);
    }
}

static void put_section_header(struct writer *writer, enum part part)
{
    const struct wk_range range = writer->parts[part];
    const bool has_symbols = part == SYMBOLS || part == SYMBOLS_AGAIN;
    put(writer, writer->part_names[part], 4);
    put(writer, kinds[part].type, 4);
    put(writer, kinds[part].flags, writer->word);
    put(writer, kinds[part].flags ? writer->plan->base + range.start : 0, writer->word);
    put(writer, range.start, writer->word);
    put(writer, range.end - range.start, writer->word);
    put(writer, kinds[part].link, 4);
    put(writer, has_symbols, 4);
    put(writer, part != NONE, writer->word);
    put(writer, has_symbols ? symbol_size(writer) : 0, writer->word);
}

static void put_segment(struct writer *writer, uint32_t type, struct wk_range range)
{
    const uint32_t flags = type == PT_GNU_STACK
                               ? PF_R | PF_W
                               : PF_R | PF_X | (writer->plan->base ? (uint32_t)PF_W : 0U);
    const uint64_t address = writer->plan->base + range.start;
    const uint64_t size = range.end - range.start;
    const uint64_t words[] = {range.start, address, address, size, size};
    put(writer, size || type == PT_GNU_STACK ? type : PT_NULL, 4);
    put(writer, flags, writer->word == 8 ? 4 : 0);
    for (size_t i = 0; i < WK_COUNT(words); i++)
        put(writer, words[i], writer->word);
    put(writer, flags, writer->word == 4 ? 4 : 0);
    put(writer, type == PT_LOAD ? 4096 : 1, writer->word);
}

static void put_headers(struct writer *writer, uint64_t sections)
{
    enum {
        SEGMENT_COUNT = 6
    };
    const struct wk_arch *arch = writer->plan->arch;
    const bool wide = writer->word == 8;
    const uint8_t identity[EI_NIDENT] = {ELFMAG0,
                                         ELFMAG1,
                                         ELFMAG2,
                                         ELFMAG3,
                                         wide ? ELFCLASS64 : ELFCLASS32,
                                         arch->target.big_endian ? ELFDATA2MSB : ELFDATA2LSB,
                                         EV_CURRENT};
    const uint64_t header_size = wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
    const uint64_t sizes[] = {header_size,   wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr),
                              SEGMENT_COUNT, wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr),
                              PART_COUNT,    NAMES};
    wk_put_bytes(&writer->file, identity, sizeof identity);
    put(writer, writer->plan->base ? ET_EXEC : ET_DYN, 2);
    put(writer, arch->target.elf_machine, 2);
    put(writer, EV_CURRENT, 4);
    put(writer, routine_address(writer, 0), writer->word);
    put(writer, header_size, writer->word);
    put(writer, sections, writer->word);
    put(writer, writer->plan->elf_flags, 4);
    for (size_t i = 0; i < WK_COUNT(sizes); i++)
        put(writer, sizes[i], 2);

    put_segment(writer, PT_INTERP, writer->interpreter);
    put_segment(writer, PT_LOAD, (struct wk_range){0, sections});
    put_segment(writer, PT_DYNAMIC, writer->parts[DYNAMIC]);
    put_segment(writer, PT_GNU_EH_FRAME, writer->parts[FRAME_INDEX]);
    put_segment(writer, PT_ARM_EXIDX, writer->parts[EXIDX]);
    put_segment(writer, PT_GNU_STACK, (struct wk_range){0});
}

struct wk_image *wk_synthetic_build(struct wk_synthetic *plan, struct wk_error *error)
{
    struct writer writer = {.plan = plan,
                            .word = plan->arch->target.word_size,
                            .starts = wk_zalloc(plan->routines.count, sizeof *writer.starts),
                            .names = wk_zalloc(plan->routines.count, sizeof *writer.names)};
    put(&writer, 0, 1);
    align(&writer, HEADER_ROOM);
    put_parts(&writer);
    const uint64_t sections = align(&writer, 8);
    for (enum part part = 0; part < PART_COUNT; part++)
        put_section_header(&writer, part);
    const size_t size = writer.file.count;
    writer.file.count = 0;
    put_headers(&writer, sections);

    struct wk_image *image = wk_image_from_bytes(plan->name, writer.file.items, size, error);
    WK_EACH (routine, &plan->routines) {
        free(routine->code.items);
        free(routine->rules.items);
    }
    free(plan->routines.items);
    free(writer.file.items);
    free(writer.starts);
    free(writer.names);
    return image;
}
