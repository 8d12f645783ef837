#include "port/rig.h"
#include "port/soundness.h"

#include <elfutils/libdwfl.h>
#include <strings.h>

/* Above this, .eh_frame and libdw may number one register differently, as they do PowerPC's lr. */
#define GENERAL_NUMBERS 32

static void check_unique(const struct wk_arch *arch, struct wk_item *item)
{
    for (uint32_t i = 0; i < arch->register_count; i++) {
        for (uint32_t j = 0; j < i; j++) {
            const struct wk_register *a = &arch->registers[j];
            const struct wk_register *b = &arch->registers[i];
            if (a->dwarf == b->dwarf || !strcmp(a->name, b->name))
                wk_add_gap(item, "%s and %s share a name or a DWARF number", a->name, b->name);
        }
    }
}

static void check_role(const struct wk_arch *arch, const char *role, const int32_t *regs,
                       size_t count, bool may_be_saved, struct wk_item *item)
{
    for (size_t i = 0; i < count; i++) {
        const struct wk_register *reg = wk_arch_register(arch, regs[i]);
        if (!reg)
            wk_add_gap(item, "%s is register %d, which is not in the table", role, regs[i]);
        else if (!may_be_saved && wk_is_callee_saved(arch, regs[i]))
            wk_add_gap(item, "%s is %s, and cannot be callee-saved too", reg->name, role);
    }
}

static void check_roles(const struct wk_arch *arch, struct wk_item *item)
{
    const struct wk_target *target = &arch->target;
    check_role(arch, "pc", &(int32_t){WK_REG_PC}, 1, false, item);
    check_role(arch, "sp", &target->sp, 1, false, item);
    check_role(arch, "fp", &target->fp, 1, true, item);
    if (!wk_is_callee_saved(arch, target->fp))
        wk_add_gap(item, "fp is not among the callee-saved registers");
    check_role(arch, "the link register", &target->link, target->link != WK_REG_NONE, false, item);
    check_role(arch, "scratch", &arch->scratch, arch->scratch != WK_REG_NONE, false, item);
    check_role(arch, "a callee-saved one", target->saved, target->saved_count, true, item);
    check_role(arch, "a temporary", arch->temporaries, WK_COUNT(arch->temporaries), false, item);
    check_role(arch, "an argument", arch->convention->arguments, arch->convention->argument_count,
               true, item);
    check_role(arch, "the result", &arch->convention->result, 1, false, item);
}

struct naming {
    const struct wk_arch *arch;
    struct wk_item *item;
    uint32_t compared;
};

static int compare_name(void *context, int number, const char *set, const char *prefix,
                        const char *name, int bits, int type)
{
    (void)set, (void)prefix, (void)bits, (void)type;
    struct naming *naming = context;
    const struct wk_register *reg = wk_arch_register(naming->arch, number);
    /* Without a back end for the machine, libdw makes up names. */
    if (!reg || number >= GENERAL_NUMBERS || strncmp(name, "reg", 3) == 0)
        return 0;
    naming->compared++;
    if (strcasecmp(reg->name, name) != 0)
        wk_add_gap(naming->item, "DWARF register %d is %s, but the table gives that number to %s",
                   number, name, reg->name);
    return 0;
}

static int give_elf(Dwfl_Module *module, void **header, const char *name, Dwarf_Addr base,
                    char **path, Elf **elf)
{
    (void)module, (void)name, (void)base, (void)path;
    *elf = elf_memory(*header, sizeof(Elf64_Ehdr));
    return -1;
}

/* libdw names the registers of a module, so give it one that is nothing but a header. */
static void check_names(const struct wk_arch *arch, struct wk_item *item)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = give_elf};
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3,
                    arch->target.word_size == 8 ? ELFCLASS64 : ELFCLASS32, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_EXEC,
        .e_machine = (Elf64_Half)arch->target.elf_machine,
        .e_version = EV_CURRENT,
    };
    struct naming naming = {.arch = arch, .item = item};
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *module = dwfl_report_module(session, "header", 0, 1);
    dwfl_report_end(session, NULL, NULL);
    void **data = NULL;
    if (dwfl_module_info(module, &data, NULL, NULL, NULL, NULL, NULL, NULL)) {
        *data = &header;
        dwfl_module_register_names(module, compare_name, &naming);
    }
    dwfl_end(session);
    if (naming.compared == 0)
        WK_APPEND(&item->notes,
                  wk_strdup("this libdw has no register names for the machine, so DWARF "
                            "numbers were held against the emitter only"));
}

/* Code that sets one register must show where the emulator reads that register. */
static void check_id(struct wk_rig *rig, const struct wk_arch *arch, int32_t number,
                     struct wk_item *item)
{
    const struct wk_op op = {.kind = WK_OP_CONSTANT, .to = number, .amount = 0x12345670};
    struct wk_code code = {.origin = wk_rig_next_origin(rig)};
    arch->emit(&code, &op);
    const struct wk_trace *trace = wk_rig_run(rig, &code, &(struct wk_state){0});
    const char *name = wk_register_name(arch, number);
    if (trace->error)
        wk_add_gap(item, "code that sets %s does not run: %s", name, trace->error);
    else if (wk_state_get(arch, &trace->end, number) != (uint64_t)op.amount)
        wk_add_gap(item, "code sets register %d, but Unicorn shows no change in %s", number, name);
    wk_code_clear(&code);
}

static void check_ids(const struct wk_arch *arch, struct wk_item *item)
{
    struct wk_rig *rig = wk_rig_create(arch, item);
    if (!rig)
        return;
    const struct wk_register_list general = wk_general_registers(arch);
    for (uint32_t i = 0; i < general.count; i++)
        check_id(rig, arch, general.numbers[i], item);
    check_id(rig, arch, arch->target.sp, item);
    if (arch->target.link != WK_REG_NONE)
        check_id(rig, arch, arch->target.link, item);
    wk_rig_destroy(rig);
}

void wk_check_registers(const struct wk_arch *arch, struct wk_item *item)
{
    item->title = wk_strdup("The register table agrees with Unicorn and DWARF");
    item->unit = "registers";
    item->checked = arch->register_count;
    check_unique(arch, item);
    check_roles(arch, item);
    check_names(arch, item);
    check_ids(arch, item);
}
