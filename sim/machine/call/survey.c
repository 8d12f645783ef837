/* Which symbols a file needs and nobody supplies. */
#include "base/demangle.h"
#include "image/reader.h"
#include "machine/call/stubs.h"

#include <ar.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

static const char *const linker_symbols[] = {
    "_GLOBAL_OFFSET_TABLE_",
    "_gp",
    "_gp_disp",
    "__gnu_local_gp",
    "_SDA*_BASE_",
    "__global_pointer$",
    "__start_*",
    "__stop_*",
    "__ehdr_start",
    "__executable_start",
    "_end",
    "_edata",
    "_etext",
    "__bss_start",
    "__exidx_start",
    "__exidx_end",
    "_TLS_MODULE_BASE_",
};

static bool linker_defines(const char *name)
{
    for (size_t i = 0; i < WK_COUNT(linker_symbols); i++)
        if (fnmatch(linker_symbols[i], name, 0) == 0)
            return true;
    return false;
}

static bool is_pie(Elf *elf)
{
    GElf_Shdr header;
    GElf_Dyn entry;
    Elf_Data *dynamic = wk_elf_section_data(elf, SHT_DYNAMIC, &header);
    for (int i = 0; gelf_getdyn(dynamic, i, &entry); i++)
        if (entry.d_tag == DT_FLAGS_1)
            return entry.d_un.d_val & DF_1_PIE;
    return false;
}

static void survey_member(struct wk_symbol_survey *survey, Elf *elf)
{
    GElf_Ehdr file;
    GElf_Shdr header;
    if (!gelf_getehdr(elf, &file))
        return;
    if (!survey->type) {
        survey->type = file.e_type;
        survey->is_pie = is_pie(elf);
        survey->elf_flags = file.e_flags;
        survey->lacking_abi = wk_elf_lacking_abi(&file);
        survey->arch = wk_elf_profile(elf, wk_elf_arch(&file, 0));
    }
    Elf_Data *versions = wk_elf_section_data(elf, SHT_GNU_versym, &header);
    Elf_Data *table =
        wk_elf_section_data(elf, file.e_type == ET_REL ? SHT_SYMTAB : SHT_DYNSYM, &header);
    GElf_Sym entry;
    for (int i = 1; gelf_getsym(table, i, &entry); i++) {
        const char *name = elf_strptr(elf, header.sh_link, entry.st_name);
        const int binding = GELF_ST_BIND(entry.st_info);
        GElf_Versym version = VER_NDX_GLOBAL;
        gelf_getversym(versions, i, &version);
        if (!name || !name[0])
            continue;
        if (entry.st_shndx != SHN_UNDEF) {
            if (binding != STB_LOCAL)
                WK_APPEND(&survey->defined, wk_strdup(name));
            if (wk_elf_symbol_is_public(&entry, name))
                WK_APPEND(&survey->exported, survey->defined.items[survey->defined.count - 1]);
            if (!survey->symbol && GELF_ST_TYPE(entry.st_info) == STT_FUNC &&
                (entry.st_value & 1) && file.e_machine == EM_ARM)
                survey->arch = wk_elf_profile(elf, wk_elf_arch(&file, entry.st_value));
            if (survey->symbol && wk_symbol_is(survey->symbol, name) &&
                (!survey->found ||
                 (strcmp(name, survey->symbol) == 0 && strcmp(name, survey->found) != 0))) {
                free(survey->found);
                survey->found = wk_strdup(name);
                survey->arch = wk_elf_profile(elf, wk_elf_arch(&file, entry.st_value));
            }
        } else if (binding == STB_GLOBAL && GELF_ST_TYPE(entry.st_info) != STT_TLS &&
                   version <= VER_NDX_GLOBAL && !linker_defines(name)) {
            WK_APPEND(&survey->wanted, wk_strdup(name));
        }
    }
}

/* Names that start with a slash are the archive's own indexes. */
static bool is_foreign_member(int descriptor, Elf *member)
{
    uint8_t start[8];
    const Elf_Arhdr *header = elf_getarhdr(member);
    return header && header->ar_name[0] != '/' &&
           pread(descriptor, start, sizeof start, elf_getbase(member)) == sizeof start &&
           wk_is_foreign_file(start, sizeof start);
}

bool wk_survey_file(struct wk_symbol_survey *survey, const char *path, struct wk_error *error)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return wk_fail(error, "%s: %s", path, strerror(errno));
    elf_version(EV_CURRENT);
    Elf *whole = elf_begin(descriptor, ELF_C_READ, NULL);
    char magic[SARMAG] = "";
    const bool is_thin =
        pread(descriptor, magic, SARMAG, 0) == SARMAG && memcmp(magic, "!<thin>\n", SARMAG) == 0;
    bool has_foreign = false;
    if (elf_kind(whole) != ELF_K_AR)
        survey_member(survey, whole);
    for (Elf_Cmd command = ELF_C_READ; elf_kind(whole) == ELF_K_AR && command != ELF_C_NULL;) {
        Elf *member = elf_begin(descriptor, command, whole);
        survey_member(survey, member);
        has_foreign |= is_foreign_member(descriptor, member);
        command = elf_next(member);
        elf_end(member);
    }
    elf_end(whole);
    close(descriptor);
    if (is_thin || has_foreign)
        return wk_fail(error, "%s: %s; name its objects instead", path,
                       is_thin ? "is a thin archive" : "holds COFF or Mach-O objects");
    return survey->type ||
           wk_fail(error, "%s: not an ELF, PE or Mach-O file, nor an archive of ELF objects", path);
}

void wk_survey_release(struct wk_symbol_survey *survey)
{
    WK_EACH (name, &survey->defined)
        free(*name);
    WK_EACH (name, &survey->wanted)
        free(*name);
    free(survey->found);
    free(survey->defined.items);
    free(survey->exported.items);
    free(survey->wanted.items);
}
