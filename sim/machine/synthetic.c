/* Everything loaded is one segment, so an address is the base plus an offset. A guest's loader and
 * unwinder read these files, so any change to their layout changes step numbers. */
#include "machine/synthetic.h"

#include "image/eh_frame_writer.h"
#include "image/elf_writer.h"
#include "image/sframe_writer.h"

#include <dwarf.h>
#include <stdio.h>

#define HEADER_BYTES 512
/* Room in .dynstr before the routines' names. Code follows, and reports show its addresses. */
#define FIRST_NAME 97
#define SONAME 1
#define PREL31 0x7fffffffU
#define EXTAB_JUST_RETURN 0x8100b0b0U
#define EXTAB_ENTRY_BYTES 12
#define EXIDX_CANNOT_UNWIND 1

/* The indexes of sections that others refer to. */
#define NAMES 1
#define TEXT 2
#define SYMBOLS 3

struct synthesis {
    const struct wk_synthetic *plan;
    struct wk_elf_writer elf;
    wk_bytes section;  /* the one being written */
    GElf_Sym *symbols; /* the null symbol, then one for each routine */
    uint64_t *starts;  /* of each routine's code */
};

struct wk_synthetic_routine wk_leaf_routine(const struct wk_arch *arch, const char *name)
{
    const struct wk_target *target = &arch->target;
    const uint8_t column = (uint8_t)arch->return_column;
    struct wk_synthetic_routine routine = {
        .name = name, .return_column = column, .exception_table = {EXTAB_JUST_RETURN}};
    const bool pushed = target->link == WK_REG_NONE;
    WK_APPEND(&routine.rules, DW_CFA_def_cfa);
    wk_put_uleb(&routine.rules, (uint64_t)target->sp);
    wk_put_uleb(&routine.rules, pushed ? target->word_size : (uint32_t)target->cfa_offset);
    WK_APPEND(&routine.rules, pushed ? DW_CFA_offset | column : DW_CFA_same_value);
    WK_APPEND(&routine.rules, pushed ? 1 : column);
    return routine;
}

static void put(struct synthesis *out, uint64_t value, size_t size)
{
    wk_put_integer(&out->section, value, size, (int)out->plan->arch->target.big_endian);
}

/* The address of the next byte to be put. */
static uint64_t here(const struct synthesis *out)
{
    return out->plan->base + wk_round_up(out->elf.offset, 8) + out->section.count;
}

/* Makes a section of the bytes that have been put, if there are any. */
static GElf_Shdr end_section(struct synthesis *out, const char *name, GElf_Shdr header)
{
    header.sh_flags |= SHF_ALLOC;
    header.sh_addralign = header.sh_addralign ? header.sh_addralign : 8;
    header.sh_addr = out->plan->base + wk_round_up(out->elf.offset, header.sh_addralign);
    header.sh_size = out->section.count;
    header.sh_type = header.sh_type ? header.sh_type : SHT_PROGBITS;
    if (header.sh_size)
        wk_elf_add_section(&out->elf, name, &header, out->section.items);
    free(out->section.items);
    out->section = (wk_bytes){0};
    return header;
}

static void add_text(struct synthesis *out)
{
    const struct wk_synthetic *plan = out->plan;
    for (size_t i = 0;; i++) {
        while (here(out) % plan->spacing)
            put(out, 0, 1);
        if (i == plan->routines.count)
            break;
        const struct wk_synthetic_routine *routine = &plan->routines.items[i];
        GElf_Sym *symbol = &out->symbols[i + 1];
        out->starts[i] = here(out);
        symbol->st_value = here(out) + routine->lead + plan->arch->mode_bit;
        symbol->st_size = routine->code.count - routine->lead;
        wk_put_bytes(&out->section, routine->code.items, routine->code.count);
    }
    end_section(out, ".text", (GElf_Shdr){.sh_flags = SHF_EXECINSTR});
}

static GElf_Shdr add_symbols(struct synthesis *out, const char *name, uint32_t type)
{
    GElf_Shdr header = {.sh_type = type, .sh_link = NAMES, .sh_info = 1, .sh_addralign = 8};
    header.sh_flags = type == SHT_DYNSYM ? SHF_ALLOC : 0;
    header.sh_addr = header.sh_flags ? here(out) : 0;
    const size_t count = out->plan->routines.count + 1;
    wk_elf_add_symbols(&out->elf, name, &header, out->symbols, count);
    return header;
}

/* Adds .gnu.version and .gnu.version_d, with only the file's own version. Go does not start under a
 * vDSO that has none. */
static void add_versions(struct synthesis *out, uint64_t *of_symbols, uint64_t *definitions)
{
    for (size_t i = 0; i <= out->plan->routines.count; i++)
        put(out, i ? VER_NDX_GLOBAL : VER_NDX_LOCAL, 2);
    *of_symbols =
        end_section(out, ".gnu.version", (GElf_Shdr){.sh_type = SHT_GNU_versym, .sh_link = SYMBOLS})
            .sh_addr;
    const uint64_t halves[] = {VER_DEF_CURRENT, VER_FLG_BASE, VER_NDX_GLOBAL, 1};
    const uint64_t words[] = {elf_hash(out->plan->soname), sizeof(Elf32_Verdef), 0, SONAME, 0};
    for (size_t i = 0; i < WK_COUNT(halves); i++)
        put(out, halves[i], 2);
    for (size_t i = 0; i < WK_COUNT(words); i++)
        put(out, words[i], 4);
    *definitions =
        end_section(out, ".gnu.version_d",
                    (GElf_Shdr){.sh_type = SHT_GNU_verdef, .sh_link = NAMES, .sh_info = 1})
            .sh_addr;
}

/* Adds .dynsym, .hash, .got and .dynamic, and returns the last. */
static GElf_Shdr add_dynamic(struct synthesis *out, const GElf_Shdr *names)
{
    const struct wk_linux_abi *abi = out->plan->arch->linux_abi;
    const uint32_t word = out->plan->arch->target.word_size;
    const size_t count = out->plan->routines.count + 1;
    const GElf_Shdr symbols = add_symbols(out, ".dynsym", SHT_DYNSYM);

    /* One bucket, whose chain runs from the last symbol to the first. */
    const size_t size = abi->wide_hash_table ? 8 : 4;
    const uint64_t head[] = {1, count, count - 1, 0};
    for (size_t i = 0; i < WK_COUNT(head) + count - 1; i++)
        put(out, i < WK_COUNT(head) ? head[i] : i - WK_COUNT(head), size);
    const GElf_Shdr hash =
        end_section(out, ".hash", (GElf_Shdr){.sh_type = SHT_HASH, .sh_link = SYMBOLS});
    for (size_t i = 0; abi->describes_got && i < 2; i++)
        put(out, 0, word);
    const GElf_Shdr got = end_section(out, ".got", (GElf_Shdr){0});
    uint64_t versions = 0;
    uint64_t definitions = 0;
    if (out->plan->has_version)
        add_versions(out, &versions, &definitions);
    const uint64_t entries[][2] = {
        {DT_VERSYM, versions},
        {DT_VERDEF, definitions},
        {DT_VERDEFNUM, 1},
        {DT_HASH, hash.sh_addr},
        {DT_STRTAB, names->sh_addr},
        {DT_STRSZ, names->sh_size},
        {DT_SYMTAB, symbols.sh_addr},
        {DT_SYMENT, symbols.sh_entsize},
        {DT_SONAME, SONAME},
        {abi->describes_got ? DT_PLTGOT : DT_NULL, got.sh_addr}, /* only MIPS reads further */
        {DT_MIPS_LOCAL_GOTNO, 2},
        {DT_MIPS_GOTSYM, count},
        {DT_MIPS_SYMTABNO, count},
        {DT_NULL, 0},
    };
    const size_t first = versions ? 0 : 3;
    for (size_t i = first; i == first || entries[i - 1][0] != DT_NULL; i++) {
        put(out, entries[i][0], word);
        put(out, entries[i][1], word);
    }
    return end_section(out, ".dynamic", (GElf_Shdr){.sh_type = SHT_DYNAMIC, .sh_link = NAMES});
}

static void add_full_entry(const struct synthesis *out, struct wk_eh_frame *frame, size_t index)
{
    const struct wk_synthetic_routine *routine = &out->plan->routines.items[index];
    wk_eh_frame_add_cie(frame, routine->return_column, routine->is_signal_frame, NULL);
    wk_eh_frame_begin_entry(frame, out->starts[index], out->starts[index] + routine->code.count);
    wk_put_bytes(&frame->bytes, routine->rules.items, routine->rules.count);
    wk_eh_frame_end_entry(frame);
}

/* It leaves out the lead, so that a walker which looks up a return address less one finds nothing,
 * and goes on to know the trampoline by its code. */
static void add_leaf_entry(const struct synthesis *out, struct wk_eh_frame *frame, size_t index)
{
    const struct wk_synthetic_routine *routine = &out->plan->routines.items[index];
    const struct wk_rule row = wk_entry_row(frame->arch);
    wk_eh_frame_add_cie(frame, (uint32_t)frame->arch->return_column,
                        routine->table == WK_TRAMPOLINE_SIGNAL_LEAF, &row);
    wk_eh_frame_begin_entry(frame, out->starts[index] + routine->lead,
                            out->starts[index] + routine->code.count);
    wk_eh_frame_end_entry(frame);
}

static void add_signal_frames(struct synthesis *out)
{
    struct wk_eh_frame frame = {.arch = out->plan->arch, .header_follows = true};
    for (size_t i = 0; i < out->plan->routines.count; i++)
        if (out->plan->routines.items[i].table != WK_TRAMPOLINE_FULL)
            add_full_entry(out, &frame, i);
    if (frame.entries.count)
        free(wk_eh_frame_finish(&frame, here(out)).items);
    free(frame.entries.items);
    out->section = frame.bytes;
    end_section(out, WK_SIGNAL_FRAMES_SECTION, (GElf_Shdr){0});
}

/* Adds .eh_frame and .eh_frame_hdr, and returns the second. */
static GElf_Shdr add_eh_frame(struct synthesis *out)
{
    struct wk_eh_frame frame = {.arch = out->plan->arch, .header_follows = true};
    for (size_t i = 0; i < out->plan->routines.count; i++) {
        const enum wk_trampoline_table table = out->plan->routines.items[i].table;
        if (table == WK_TRAMPOLINE_FULL)
            add_full_entry(out, &frame, i);
        else if (table != WK_TRAMPOLINE_UNLISTED)
            add_leaf_entry(out, &frame, i);
    }
    const wk_bytes header = wk_eh_frame_finish(&frame, here(out));
    free(frame.entries.items);
    out->section = frame.bytes;
    end_section(out, ".eh_frame", (GElf_Shdr){0});
    out->section = header;
    return end_section(out, ".eh_frame_hdr", (GElf_Shdr){.sh_addralign = 4});
}

/* Adds .ARM.extab and .ARM.exidx, and returns the second. */
static GElf_Shdr add_exidx(struct synthesis *out)
{
    WK_EACH (routine, &out->plan->routines) {
        put(out, routine->exception_table[0], 4);
        put(out, routine->exception_table[1], 4);
        put(out, 0, 4);
    }
    uint64_t entry = end_section(out, ".ARM.extab", (GElf_Shdr){0}).sh_addr;
    for (size_t i = 0; i < out->plan->routines.count; i++, entry += EXTAB_ENTRY_BYTES) {
        const bool unwinds = out->plan->routines.items[i].exception_table[0];
        put(out, (out->starts[i] - here(out)) & PREL31, 4);
        put(out, unwinds ? (entry - here(out)) & PREL31 : EXIDX_CANNOT_UNWIND, 4);
    }
    return end_section(out, ".ARM.exidx", (GElf_Shdr){0});
}

/* For stubs, all of which but the first are bare leaves. */
static void add_sframe(struct synthesis *out)
{
    struct wk_sframe_writer writer = {.target = &out->plan->arch->target};
    const struct wk_rule leaf = wk_entry_row(out->plan->arch);
    for (size_t i = 1; i < out->plan->routines.count; i++) {
        wk_sframe_begin_function(&writer, out->starts[i],
                                 out->starts[i] + out->plan->routines.items[i].code.count);
        wk_sframe_row(&writer, out->starts[i], &leaf);
    }
    out->section = wk_sframe_finish(&writer, here(out));
    end_section(out, ".sframe", (GElf_Shdr){0});
}

/* On Windows a leaf needs no entry, and no entry can say that there is no caller. The first stub's
 * finds a return address of zero, 496 bytes up the stack. */
static void add_pdata(struct synthesis *out)
{
    const uint64_t start = out->starts[0] - out->plan->base;
    const uint64_t size = out->plan->routines.items[0].code.count;
    const bool is_x64 = out->plan->arch->target.elf_machine == EM_X86_64;
    put(out, is_x64 ? 0x00020001 : 0x08000000 | size / 4, 4);
    put(out, is_x64 ? 0x003e0100 : 0xe4e4fed2, 4); /* ALLOC_LARGE 496; or save_reg lr, 496 */
    const uint64_t codes = end_section(out, ".xdata", (GElf_Shdr){0}).sh_addr;
    put(out, start, 4);
    if (is_x64)
        put(out, start + size, 4);
    put(out, codes - out->plan->base, 4);
    end_section(out, ".pdata", (GElf_Shdr){0});
}

static uint8_t *write_file(struct synthesis *out, size_t *size, struct wk_error *error)
{
    const struct wk_synthetic *plan = out->plan;
    char start[FIRST_NAME] = {0};
    snprintf(start + SONAME, sizeof start - SONAME, "%s", plan->soname ? plan->soname : "");
    wk_put_bytes(&out->section, start, sizeof start);
    for (size_t i = 0; i < plan->routines.count; i++) {
        const uint32_t name = wk_put_string(&out->section, plan->routines.items[i].name);
        out->symbols[i + 1] = (GElf_Sym){name, GELF_ST_INFO(STB_WEAK, STT_FUNC), .st_shndx = TEXT};
    }
    GElf_Shdr interpreter = {.sh_addr = here(out), .sh_offset = here(out) - plan->base};
    if (plan->interpreter)
        wk_put_string(&out->section, plan->interpreter);
    interpreter.sh_size = here(out) - interpreter.sh_addr;
    const GElf_Shdr names = end_section(out, ".dynstr", (GElf_Shdr){.sh_type = SHT_STRTAB});
    add_text(out);
    const GElf_Shdr dynamic = add_dynamic(out, &names);
    const GElf_Shdr search_table = add_eh_frame(out);
    add_signal_frames(out);
    const GElf_Shdr empty = {.sh_addr = plan->base};
    const GElf_Shdr exidx = plan->arch->target.elf_machine == EM_ARM ? add_exidx(out) : empty;
    if (plan->base)
        add_sframe(out);
    if (plan->arch->target.platform == WK_PLATFORM_WINDOWS)
        add_pdata(out);
    const GElf_Shdr whole = {.sh_addr = plan->base, .sh_size = here(out) - plan->base};
    wk_elf_add_attributes(&out->elf);
    add_symbols(out, ".symtab", SHT_SYMTAB); /* linkers read only this one */

    const uint32_t flags = PF_R | PF_X | (plan->base ? (uint32_t)PF_W : 0U);
    GElf_Phdr segments[] = {
        wk_elf_segment(plan->interpreter ? PT_INTERP : PT_NULL, flags, &interpreter, 1),
        wk_elf_segment(PT_LOAD, flags, &whole, 4096),
        wk_elf_segment(PT_DYNAMIC, flags, &dynamic, 1),
        wk_elf_segment(PT_GNU_EH_FRAME, flags, &search_table, 1),
        wk_elf_segment(exidx.sh_size ? PT_ARM_EXIDX : PT_NULL, flags, &exidx, 1),
        wk_elf_segment(PT_GNU_STACK, PF_R | PF_W | (plan->has_executable_stack ? PF_X : 0U), &empty,
                       1),
    };
    const GElf_Ehdr header = {.e_type = plan->base ? ET_EXEC : ET_DYN,
                              .e_entry = out->symbols[1].st_value,
                              .e_flags = plan->elf_flags,
                              .e_phnum = WK_COUNT(segments)};
    return wk_elf_finish(&out->elf, header, segments, size, error);
}

struct wk_image *wk_synthetic_build(struct wk_synthetic *plan, struct wk_error *error)
{
    struct synthesis out = {plan, wk_elf_begin(plan->arch, HEADER_BYTES),
                            .symbols = wk_zalloc(plan->routines.count + 1, sizeof *out.symbols),
                            .starts = wk_zalloc(plan->routines.count, sizeof *out.starts)};
    size_t size;
    uint8_t *file = write_file(&out, &size, error);
    struct wk_image *image = file ? wk_image_from_bytes(plan->name, file, size, error) : NULL;
    WK_EACH (routine, &plan->routines) {
        free(routine->code.items);
        free(routine->rules.items);
    }
    free(plan->routines.items);
    free(file);
    free(out.symbols);
    free(out.starts);
    return image;
}
