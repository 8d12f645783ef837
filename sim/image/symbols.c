/* From symbol tables to functions that do not overlap, each under its most familiar name. */
#include "image/reader.h"

#include <fnmatch.h>

#define HIDDEN_VERSION 0x8000

/* Helpers that compilers call with conventions of their own. libgcc hides most of them, but glibc
 * exports the profiling hooks, libgcc_s the MIPS16 stubs, and other runtimes the rest. */
static const char *const private_conventions[] = {
    "mcount",
    "_mcount",
    "__mcount",
    "__gnu_mcount_nc",
    "__fentry__",
    "__return__",
    "__xray_*",
    "__riscv_save_*",
    "__riscv_restore_*",
    "_save*[gf]pr*_[0-9]*",
    "_rest*[gf]pr*_[0-9]*",
    "_savevr_*",
    "_restvr_*",
    "__gnu_thumb1_case_*",
    "__mips16_*",
    "__*.get_pc_thunk.*",
    "__x86_*_thunk*",
    "__llvm_retpoline_*",
    "__s390_indirect_jump*",
    "__morestack*",
    "*chkstk*",
    "_alloca",
    "__alloca",
    "__*probestack",
};

/* From most to least likely to be the name that a person means. */
enum binding {
    GLOBAL,
    WEAK,
    OLD_VERSION,
    LOCAL,
};

struct symbol_candidate {
    struct wk_symbol symbol; /* without a size, it ends where its section does */
    bool sized;
    bool typed;
    bool is_ifunc;
    enum binding binding;
    size_t file; /* local symbols of one source file share this */
};

typedef WK_ARRAY(struct symbol_candidate) candidate_list;

static enum wk_content content_marked_by(const char *name)
{
    if (name[0] != '$' || !name[1] || (name[2] && name[2] != '.' && name[1] != 'x'))
        return WK_CONTENT_UNMARKED;
    return name[1] == 'd'                     ? WK_CONTENT_DATA
           : name[1] == 't'                   ? WK_CONTENT_THUMB
           : name[1] == 'a' || name[1] == 'x' ? WK_CONTENT_CODE
                                              : WK_CONTENT_UNMARKED;
}

static void consider(struct wk_image *image, Elf *elf, const GElf_Sym *entry,
                     struct symbol_candidate candidate, candidate_list *candidates)
{
    const int type = GELF_ST_TYPE(entry->st_info);
    candidate.typed = type == STT_FUNC || type == STT_GNU_IFUNC;
    candidate.is_ifunc = type == STT_GNU_IFUNC;
    GElf_Shdr section;
    if ((!candidate.typed && type != STT_NOTYPE) || entry->st_shndx >= SHN_LORESERVE ||
        !gelf_getshdr(elf_getscn(elf, entry->st_shndx), &section) ||
        !(section.sh_flags & SHF_EXECINSTR))
        return;
    struct wk_symbol *symbol = &candidate.symbol;
    symbol->mode_bit = (uint32_t)(entry->st_value & ~image->arch->target.code_mask & 1);
    symbol->start = entry->st_value - symbol->mode_bit;
    symbol->end = WK_MIN(section.sh_addr + section.sh_size, image->layout.end);
    if (symbol->start < section.sh_addr || symbol->start >= symbol->end)
        return;
    const enum wk_content content = content_marked_by(symbol->name);
    if (content != WK_CONTENT_UNMARKED) {
        WK_APPEND(&image->contents, (struct wk_content_change){symbol->start, content});
    } else if (symbol->name[0] && strncmp(symbol->name, ".L", 2) != 0) {
        candidate.sized = entry->st_size;
        if (candidate.sized && entry->st_size < symbol->end - symbol->start)
            symbol->end = symbol->start + entry->st_size;
        WK_APPEND(candidates, candidate);
    }
}

Elf_Data *wk_elf_section_data(Elf *elf, uint32_t type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return elf_getdata(section, NULL);
    return NULL;
}

uint64_t wk_image_variable_named(const struct wk_image *image, const char *name)
{
    static const uint32_t types[] = {SHT_DYNSYM, SHT_SYMTAB};
    for (size_t type = 0; type < WK_COUNT(types); type++) {
        GElf_Shdr header;
        GElf_Sym entry;
        Elf_Data *table = wk_elf_section_data(image->elf, types[type], &header);
        for (int i = 1; gelf_getsym(table, i, &entry); i++) {
            const char *found = elf_strptr(image->elf, header.sh_link, entry.st_name);
            if (entry.st_shndx != SHN_UNDEF && found && strcmp(found, name) == 0)
                return entry.st_value;
        }
    }
    return 0;
}

bool wk_elf_symbol_is_public(const GElf_Sym *entry, const char *name)
{
    const int visibility = GELF_ST_VISIBILITY(entry->st_other);
    bool is_public = GELF_ST_BIND(entry->st_info) != STB_LOCAL &&
                     (visibility == STV_DEFAULT || visibility == STV_PROTECTED);
    /* Only reserved names are tried, since a large C++ library has very many others. */
    if (name[0] == '_' ? name[1] != 'Z' : strcmp(name, "mcount") == 0)
        for (size_t i = 0; is_public && i < WK_COUNT(private_conventions); i++)
            is_public = fnmatch(private_conventions[i], name, 0) != 0;
    return is_public;
}

/* NULL for the names that a compiler makes up, and makes anew in each build. */
static const char *lasting_file_name(const char *path)
{
    static const char *const temporaries[] = {
        "cc??????.o", "cc??????.ltrans*", "*-[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f].o",
        "*-cgu.*", "*.rcgu.o"};
    const char *name = basename(path);
    for (size_t i = 0; i < WK_COUNT(temporaries); i++)
        if (fnmatch(temporaries[i], name, 0) == 0)
            return NULL;
    return strchr(name, '.') ? name : NULL;
}

/* Assembly with no .file directive names no file. GNU ld then names the object, but the others
 * leave its functions under the file that happens to come before. */
static bool tells_files(const struct wk_image *image)
{
    size_t names;
    if (elf_getshdrstrndx(image->elf, &names) != 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(image->elf, names, header.sh_name) : NULL;
        const Elf_Data *data =
            name && strcmp(name, ".comment") == 0 ? elf_getdata(section, NULL) : NULL;
        if ((name && strcmp(name, ".note.gnu.gold-version") == 0) ||
            (data && data->d_buf &&
             (memmem(data->d_buf, data->d_size, "LLD ", 4) ||
              memmem(data->d_buf, data->d_size, "mold ", 5))))
            return false;
    }
    return true;
}

static bool read_table(struct wk_image *image, Elf *elf, uint32_t type, candidate_list *candidates,
                       struct wk_error *error)
{
    GElf_Shdr header;
    Elf_Data *versions =
        type == SHT_DYNSYM ? wk_elf_section_data(elf, SHT_GNU_versym, &header) : NULL;
    Elf_Data *table = wk_elf_section_data(elf, type, &header);
    GElf_Sym entry;
    size_t file = 0;
    const char *file_name = NULL;
    const bool has_files = tells_files(image);
    for (int i = 1; gelf_getsym(table, i, &entry); i++) {
        const char *name = elf_strptr(elf, header.sh_link, entry.st_name);
        if (!name)
            return wk_fail(error, "%s: symbol %d has no readable name", image->name, i);
        if (GELF_ST_TYPE(entry.st_info) == STT_FILE) {
            file++;
            file_name = has_files ? lasting_file_name(name) : NULL;
        }
        image->starts_with_libc |= strcmp(name, "__libc_start_main") == 0;
        GElf_Versym version = 0;
        gelf_getversym(versions, i, &version);
        const int binding = GELF_ST_BIND(entry.st_info);
        /* A linker makes hidden functions local, and lists them after any file. */
        const bool is_static =
            binding == STB_LOCAL && GELF_ST_VISIBILITY(entry.st_other) == STV_DEFAULT;
        consider(
            image, elf, &entry,
            (struct symbol_candidate){.symbol.name = name,
                                      .symbol.file = is_static ? file_name : NULL,
                                      .symbol.is_exported = type == SHT_DYNSYM &&
                                                            wk_elf_symbol_is_public(&entry, name),
                                      .file = file,
                                      .binding = binding == STB_LOCAL       ? LOCAL
                                                 : version & HIDDEN_VERSION ? OLD_VERSION
                                                 : binding == STB_WEAK      ? WEAK
                                                                            : GLOBAL},
            candidates);
    }
    return true;
}

/* Lower is more familiar: memcpy before __memcpy, strchr before the weak index. */
static uint64_t name_rank(const struct symbol_candidate *candidate)
{
    const char *name = candidate->symbol.name;
    const bool is_decorated = strpbrk(name, ".@") || strncmp(name, "__GI_", strlen("__GI_")) == 0;
    return (uint64_t)!candidate->typed << 62 | (uint64_t)is_decorated << 61 |
           (uint64_t)WK_MIN(strspn(name, "_"), 7U) << 58 | (uint64_t)candidate->binding << 56 |
           strlen(name);
}

static int by_address_then_name_rank(const void *left, const void *right)
{
    const struct symbol_candidate *a = left;
    const struct symbol_candidate *b = right;
    if (a->symbol.start != b->symbol.start)
        return WK_ORDER(a->symbol.start, b->symbol.start);
    const int order = WK_ORDER(name_rank(a), name_rank(b));
    return order ? order : strcmp(a->symbol.name, b->symbol.name);
}

/* Whether `next` only marks a place inside the function before it, as `loop:` does. */
static bool is_label(const struct symbol_candidate *function, const struct symbol_candidate *next)
{
    if (!function->symbol.name || next->symbol.start >= function->symbol.end || next->sized)
        return false;
    if (function->sized)
        return true;
    return !next->typed && next->binding == LOCAL &&
           (function->binding != LOCAL || function->file == next->file);
}

/* Folds the aliases that start at `*index` into one, and moves past them. */
static struct symbol_candidate merge_aliases(const candidate_list *candidates, size_t *index)
{
    struct symbol_candidate merged = candidates->items[*index];
    while (++*index < candidates->count) {
        const struct symbol_candidate *alias = &candidates->items[*index];
        if (alias->symbol.start != merged.symbol.start)
            break;
        if (alias->sized && (!merged.sized || alias->symbol.end > merged.symbol.end))
            merged.symbol.end = alias->symbol.end;
        merged.symbol.is_exported |= alias->symbol.is_exported;
        merged.sized |= alias->sized;
        merged.binding = WK_MIN(merged.binding, alias->binding);
    }
    return merged;
}

static void make_functions(struct wk_image *image, const candidate_list *candidates)
{
    struct symbol_candidate current = {0};
    for (size_t i = 0; i < candidates->count;) {
        struct symbol_candidate next = merge_aliases(candidates, &i);
        if (is_label(&current, &next))
            continue;
        if (next.symbol.start < current.symbol.end) {
            image->functions.items[image->functions.count - 1].end = next.symbol.start;
            if (current.sized)
                next.symbol.end = WK_MAX(next.symbol.end, current.symbol.end);
        }
        next.symbol.mode_bit |= wk_image_content_at(image, next.symbol.start) == WK_CONTENT_THUMB;
        WK_APPEND(&image->functions, next.symbol);
        current = next;
    }
}

static int by_name_then_rank(const void *left, const void *right)
{
    const struct wk_symbol_name *a = left;
    const struct wk_symbol_name *b = right;
    const int order = strcmp(a->symbol.name, b->symbol.name);
    if (order)
        return order;
    return a->rank != b->rank ? WK_ORDER(a->rank, b->rank)
                              : WK_ORDER(a->symbol.start, b->symbol.start);
}

static void index_names(struct wk_image *image, const candidate_list *candidates)
{
    WK_EACH (candidate, candidates) {
        const struct wk_symbol *function = wk_image_function_at(image, candidate->symbol.start);
        struct wk_symbol symbol = candidate->symbol;
        symbol.end = function->end;
        symbol.mode_bit |= wk_image_content_at(image, symbol.start) == WK_CONTENT_THUMB;
        WK_APPEND(&image->names,
                  (struct wk_symbol_name){symbol, candidate->binding, candidate->is_ifunc});
    }
    WK_SORT(&image->names, by_name_then_rank);
}

static int by_address_then_content(const void *left, const void *right)
{
    const struct wk_content_change *a = left;
    const struct wk_content_change *b = right;
    return a->address != b->address ? WK_ORDER(a->address, b->address)
                                    : WK_ORDER(b->content, a->content);
}

static void sort_and_make_functions(struct wk_image *image, candidate_list *candidates)
{
    WK_SORT(&image->contents, by_address_then_content);
    WK_SORT(candidates, by_address_then_name_rank);
    make_functions(image, candidates);
}

/* Frees the candidates. */
static void settle(struct wk_image *image, candidate_list *candidates)
{
    sort_and_make_functions(image, candidates);
    index_names(image, candidates);
    free(candidates->items);
}

void wk_image_take_symbols(struct wk_image *image, const wk_plain_symbols *symbols)
{
    static const GElf_Sym global = {.st_info = GELF_ST_INFO(STB_GLOBAL, STT_FUNC)};
    candidate_list candidates = {0};
    WK_EACH (plain, symbols)
        WK_APPEND(&candidates,
                  (struct symbol_candidate){
                      .symbol = {.name = plain->name,
                                 .start = plain->start,
                                 .end = plain->end,
                                 .is_exported = plain->is_exported &&
                                                wk_elf_symbol_is_public(&global, plain->name)},
                      .sized = plain->is_function,
                      .typed = plain->is_function,
                      .binding = plain->is_global ? GLOBAL : LOCAL});
    settle(image, &candidates);
}

/* A debug file only adds names, so one that is damaged gives what it can. */
static void add_debug_file(struct wk_image *image, candidate_list *candidates)
{
    struct wk_error ignored;
    image->debug_file = wk_open_debug_file(image);
    if (!image->debug_file)
        return;
    sort_and_make_functions(image, candidates);
    image->bare_functions = image->functions;
    image->functions = (wk_symbols){0};
    read_table(image, image->debug_file, SHT_SYMTAB, candidates, &ignored);
}

bool wk_image_read_symbols(struct wk_image *image, struct wk_error *error)
{
    candidate_list candidates = {0};
    const bool read = read_table(image, image->elf, SHT_SYMTAB, &candidates, error) &&
                      read_table(image, image->elf, SHT_DYNSYM, &candidates, error);
    if (read)
        add_debug_file(image, &candidates);
    settle(image, &candidates);
    return read;
}
