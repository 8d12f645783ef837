#include "image/origin.h"

#include "image/reader.h"

#include <fnmatch.h>

/* Generous sizes of crtbegin.o's code, around __do_global_dtors_aux and frame_dummy. */
enum {
    MAX_FROM_START = 512, /* from crt1.o's _start, where that comes just before */
    MAX_BEFORE = 256,
    MAX_BETWEEN = 256,
    MAX_AFTER = 128,
};

static const char *const stub_sections[] = {
    ".plt",        ".plt.*",   ".iplt",   ".init",         ".fini",        ".glink",
    ".MIPS.stubs", ".got.plt", "__stubs", "__stub_helper", "__objc_stubs",
};

/* What crt files, compilers and linkers add. */
static const char *const stub_symbols[] = {
    "deregister_tm_clones",
    "register_tm_clones",
    "__do_global_[cd]tors_aux",
    "frame_dummy",
    "call___do_global_[cd]tors_aux",
    "call_frame_dummy",
    "call_weak_fn",
    "__do_init",
    "__do_fini",
    "_dl_relocate_static_pie",
    "__libc_csu_*",
    "_PROCEDURE_LINKAGE_TABLE_",
    "_MIPS_STUBS_",
    "__*.get_pc_thunk.*",
    "*.plt_call*",
    "*.plt_pic32.*",
    "*.long_branch.*",
    "__glink*",
    ".pic.*",
    "__*_veneer",
    "__*_from_arm",
    "__*_from_thumb",
    "__*Thunk_*",
    "___chkstk_ms",
    "___chkstk",
    "__alloca",
    "__clang_call_terminate",
    "__morestack*",
    "__stack_split_initialize",
};

/* The user's own, in a file that was linked without the C library's start-up code. */
static const char *const start_symbols[] = {"_start", "__start", "hlt", "load_gp", "__wrap_main"};

/* libgcc's helpers, and crt code that a firmware's linker script may put in .text. They are the
 * user's own in a file that exports them, or has no other crt code. */
static const char *const helper_symbols[] = {
    "_init",
    "_fini",
    "_stack_init",
    "__aeabi_*",
    "__aarch64_*",
    "__gnu_thumb1_case_*",
    "__riscv_save_*",
    "__riscv_restore_*",
    "_save*[gf]pr*_[0-9]*",
    "_rest*[gf]pr*_[0-9]*",
    "__[a-z]*[sdt][if][234]",
    ".*divsi3_skip_div0_test",
};

static bool matches_any(const char *name, const char *const *globs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(globs[i], name, 0) == 0)
            return true;
    return false;
}

#define IS_AMONG(name, globs) matches_any(name, globs, WK_COUNT(globs))

/* The address in a word of data, which some linkers leave to a relocation alone. */
static uint64_t pointer_at(const struct wk_image *image, uint64_t address)
{
    const struct wk_target *target = &image->arch->target;
    size_t available;
    const uint8_t *bytes = wk_image_bytes_at(image, address, &available);
    uint64_t value = bytes && available >= target->word_size
                         ? wk_load_integer(target, bytes, target->word_size)
                         : 0;
    for (Elf_Scn *section = NULL; !value && (section = elf_nextscn(image->elf, section));) {
        GElf_Shdr header;
        GElf_Rela entry;
        Elf_Data *data = gelf_getshdr(section, &header) && header.sh_type == SHT_RELA
                             ? elf_getdata(section, NULL)
                             : NULL;
        for (int i = 0; !value && gelf_getrela(data, i, &entry); i++)
            if (entry.r_offset == address && !GELF_R_SYM(entry.r_info))
                value = (uint64_t)entry.r_addend;
    }
    return value;
}

static const struct wk_image_section *section_named(const struct wk_image *image, const char *name)
{
    WK_EACH (section, &image->layout.sections)
        if (strcmp(section->name, name) == 0)
            return section;
    return NULL;
}

/* Past the first jump or return from `entry` on, which has its mode bit; 0 if none is near. */
static uint64_t end_of_function(const struct wk_image *image, uint64_t entry)
{
    const uint64_t start = entry & image->arch->target.code_mask;
    const struct wk_arch *arch = wk_arch_in_mode(image->arch, entry - start);
    struct wk_disassembler *disassembler = wk_disassembler_create();
    uint64_t end = 0;
    size_t available;
    const uint8_t *code;
    for (uint64_t at = start; !end && at - start < MAX_AFTER &&
                              (code = wk_image_bytes_at(image, at, &available)) && available;) {
        char text[160];
        const uint32_t size =
            wk_disassemble(disassembler, arch, code, available, at, text, sizeof text);
        const struct wk_instruction instruction = arch->classify(code, available, size);
        at += size;
        if (instruction.flow == WK_FLOW_RETURN || (instruction.flags & WK_INSN_JUMPS))
            end = at + (instruction.flags & WK_INSN_DELAY_SLOT ? size : 0);
    }
    wk_disassembler_destroy(disassembler);
    return end;
}

/* On ia32 crtbegin.o ends with `mov edx, [esp]; ret`, by which its functions read the pc. */
static uint64_t past_pc_thunk(const struct wk_image *image, uint64_t address)
{
    static const uint8_t thunk[] = {0x8b, 0x14, 0x24, 0xc3};
    size_t available;
    const uint8_t *code = wk_image_bytes_at(image, address, &available);
    const bool is_there = image->arch->target.elf_machine == EM_386 && code &&
                          available >= sizeof thunk && memcmp(code, thunk, sizeof thunk) == 0;
    return address + (is_there ? sizeof thunk : 0);
}

/* The two functions before __do_global_dtors_aux have no pointer to them. They reach back to the
 * program's entry or to the last unwind entry, if either is near. */
static struct wk_range crt_around(const struct wk_image *image, uint64_t dtors, uint64_t end)
{
    const uint64_t entry = image->layout.entry & image->arch->target.code_mask;
    const uint64_t stretch = wk_image_stretch_at(image, dtors - 1).start;
    const uint64_t start = image->starts_with_libc && dtors - entry <= MAX_FROM_START ? entry
                           : dtors - stretch <= MAX_BEFORE                            ? stretch
                                                                                      : dtors;
    return (struct wk_range){start, past_pc_thunk(image, end)};
}

static bool is_unnamed_code(const struct wk_image *image, uint64_t address)
{
    const struct wk_image_section *section = wk_image_section_at(image, address);
    return section && section->is_code && !wk_image_function_at(image, address);
}

/* crtbegin.o's last two functions are neighbours: one in .fini_array, the next in .init_array. Only
 * functions with a priority come before them in those. */
static struct wk_range find_crt(const struct wk_image *image)
{
    enum {
        MAX_WITH_PRIORITY = 8
    };
    const struct wk_target *target = &image->arch->target;
    const struct wk_image_section *arrays[] = {section_named(image, ".fini_array"),
                                               section_named(image, ".init_array")};
    uint64_t pointers[2][MAX_WITH_PRIORITY] = {0};
    for (size_t a = 0; a < WK_COUNT(arrays); a++)
        for (uint64_t i = 0; arrays[a] && i < MAX_WITH_PRIORITY &&
                             i * target->word_size < arrays[a]->end - arrays[a]->start;
             i++)
            pointers[a][i] = pointer_at(image, arrays[a]->start + i * target->word_size);
    for (size_t fini = 0; fini < MAX_WITH_PRIORITY; fini++) {
        const uint64_t dtors = pointers[0][fini] & target->code_mask;
        for (size_t init = 0; init < MAX_WITH_PRIORITY && is_unnamed_code(image, dtors); init++) {
            const uint64_t dummy = pointers[1][init];
            const uint64_t end =
                dummy > dtors && dummy - dtors <= MAX_BETWEEN ? end_of_function(image, dummy) : 0;
            if (end)
                return crt_around(image, dtors, end);
        }
    }
    return (struct wk_range){0};
}

struct wk_range wk_image_unnamed_crt(const struct wk_image *image)
{
    struct wk_image_cache *cache = image->cache;
    if (!cache->has_crt)
        cache->crt = find_crt(image);
    cache->has_crt = true;
    return cache->crt;
}

/* Linkers put the C library after the user's objects, and its start-up code first. */
static bool is_static_libc(const struct wk_image *image, const struct wk_image_section *section,
                           uint64_t address)
{
    const struct wk_symbol *own = wk_image_function_named(image, "main");
    const struct wk_symbol *start = wk_image_function_named(image, "__libc_start_call_main");
    if (!start)
        start = wk_image_function_named(image, "__libc_start_main");
    const struct wk_symbol *first = start ? wk_image_function_at(image, start->start) : NULL;
    if (!own || !first || own->start > first->start || !section)
        return false;
    /* The local functions of its source file come just before it. */
    while (first > image->functions.items && first[-1].file &&
           strncmp(first[-1].file, "libc-start.", strlen("libc-start.")) == 0)
        first--;
    return section == wk_image_section_at(image, first->start)
               ? address >= first->start
               : strncmp(section->name, "__libc_", strlen("__libc_")) == 0;
}

static bool is_stub(const struct wk_image *image, const struct wk_symbol *function)
{
    return IS_AMONG(function->name, stub_symbols) ||
           (image->starts_with_libc && IS_AMONG(function->name, start_symbols)) ||
           (!function->is_exported && IS_AMONG(function->name, helper_symbols) &&
            (image->has_libgcc || wk_image_function_named(image, "frame_dummy")));
}

enum wk_code_origin wk_image_origin(const struct wk_image *image, uint64_t address)
{
    if (image->notes)
        return WK_OWN_CODE;
    const struct wk_image_section *section = wk_image_section_at(image, address);
    const struct wk_symbol *function = wk_image_function_at(image, address);
    const struct wk_range crt = function ? (struct wk_range){0} : wk_image_unnamed_crt(image);
    if ((section && IS_AMONG(section->name, stub_sections)) ||
        (function && is_stub(image, function)) || (address >= crt.start && address < crt.end))
        return WK_TOOLCHAIN_CODE;
    return is_static_libc(image, section, address) ? WK_SYSTEM_CODE : WK_OWN_CODE;
}
