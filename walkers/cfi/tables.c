#include "tables.h"

#include "../common/words.h"

#include <dwarf.h>
#include <stdlib.h>

enum {
    PPC_DEBUG_LINK = 108,
};

/* libdw starts each table from defaults of its own for the file's machine, and does not tell a
 * register that is left at "undefined" from one that the table declares so. */
struct dialect {
    uint32_t elf_machine;
    uint16_t read_as;   /* a machine whose defaults suit better */
    int32_t foreign_sp; /* that machine's sp, which it presets to the CFA */
    uint32_t forgotten; /* bit n: the defaults leave callee-saved register n undefined */
    int32_t pc_column;
};

static const struct dialect dialects[] = {
    {EM_386, EM_386, WK_REG_NONE, 0, 8},
    /* libdw 0.188 forgets rbx and r9. Under SPARC's defaults every register keeps its value. */
    {EM_X86_64, EM_SPARC, WK_REG_NONE, 0, 16},
    {EM_ARM, EM_SPARC, WK_REG_NONE, 0, 15},
    /* It has no defaults for MIPS, where gas names the CFA's register and never its offset of 0. */
    {EM_MIPS, EM_AARCH64, 31, 7 << 16, WK_REG_NONE},
};

struct wk_cfi_module {
    struct wk_cfi_module *next;
    const struct wk_module *module;
    struct dialect dialect;
    char *file;
    Elf *elf;
    Dwarf *dwarf;
    Dwarf_CFI *eh_frame;
    Dwarf_CFI *debug_frame;
};

static struct dialect dialect_of(uint32_t machine)
{
    for (size_t i = 0; i < sizeof dialects / sizeof dialects[0]; i++)
        if (dialects[i].elf_machine == machine)
            return dialects[i];
    return (struct dialect){machine, (uint16_t)machine, WK_REG_NONE, 0, WK_REG_NONE};
}

/* libelf gets a copy of the file, since it writes there when it decompresses a section. */
static void open_module(struct wk_cfi_module *tables, const struct wk_target *target)
{
    const struct wk_module *module = tables->module;
    tables->dialect = dialect_of(target->elf_machine);
    if (module->file_size < sizeof(Elf32_Ehdr))
        return;
    tables->file = memcpy(wk_walker_alloc(module->file_size, 1), module->file, module->file_size);
    char *machine = tables->file + offsetof(Elf32_Ehdr, e_machine);
    machine[target->big_endian ? 1 : 0] = (char)(tables->dialect.read_as & 0xff);
    machine[target->big_endian ? 0 : 1] = (char)(tables->dialect.read_as >> 8);

    elf_version(EV_CURRENT);
    tables->elf = elf_memory(tables->file, module->file_size);
    tables->eh_frame = tables->elf ? dwarf_getcfi_elf(tables->elf) : NULL;
    if (tables->elf && module->debug_frame.bytes) {
        tables->dwarf = dwarf_begin_elf(tables->elf, DWARF_C_READ, NULL);
        tables->debug_frame = dwarf_getcfi(tables->dwarf);
    }
}

static struct wk_cfi_module *module_at(struct wk_cfi_tables *tables, struct wk_snapshot *snapshot,
                                       uint64_t address)
{
    const struct wk_module *module = snapshot->host->module_at(snapshot, address);
    if (!module)
        return NULL;
    for (struct wk_cfi_module *open = tables->modules; open; open = open->next)
        if (open->module == module)
            return open;
    struct wk_cfi_module *added = wk_cache_alloc(&tables->memory, sizeof *added);
    *added = (struct wk_cfi_module){.next = tables->modules, .module = module};
    open_module(added, snapshot->target);
    return tables->modules = added;
}

/* The caller frees the result. */
static Dwarf_Frame *find_row(const struct wk_cfi_module *tables, uint64_t address)
{
    Dwarf_CFI *const sections[] = {tables->eh_frame, tables->debug_frame};
    for (size_t i = 0; i < sizeof sections / sizeof sections[0]; i++) {
        Dwarf_Frame *row = NULL;
        if (sections[i] &&
            dwarf_cfi_addrframe(sections[i], address - tables->module->bias, &row) == 0)
            return row;
    }
    return NULL;
}

static struct wk_cfi_location expression(struct wk_cache *memory, enum wk_cfi_kind kind,
                                         const Dwarf_Op *ops, size_t count)
{
    Dwarf_Op *copy = memcpy(wk_cache_alloc(memory, count * sizeof *ops), ops, count * sizeof *ops);
    return (struct wk_cfi_location){.kind = kind, .ops = copy, .op_count = (uint32_t)count};
}

static struct wk_cfi_location in_register(uint64_t number, uint64_t offset)
{
    if (number > INT32_MAX)
        return (struct wk_cfi_location){.kind = WK_CFI_UNDEFINED};
    return (struct wk_cfi_location){
        .kind = WK_CFI_REGISTER, .reg = (int32_t)number, .offset = (int64_t)offset};
}

static struct wk_cfi_location read_cfa(struct wk_cache *memory, Dwarf_Frame *row)
{
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_frame_cfa(row, &ops, &count) != 0 || count == 0)
        return (struct wk_cfi_location){.kind = WK_CFI_UNDEFINED};
    if (count == 1 && ops[0].atom == DW_OP_bregx)
        return in_register(ops[0].number, ops[0].number2);
    return expression(memory, WK_CFI_IS_EXPRESSION, ops, count);
}

/* libdw gives every rule as an expression; the simple ones get their own kinds back. */
static struct wk_cfi_location read_column(struct wk_cache *memory, Dwarf_Frame *row, int32_t column)
{
    Dwarf_Op room[3];
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_frame_register(row, column, room, &ops, &count) != 0 || (count == 0 && ops))
        return (struct wk_cfi_location){.kind = WK_CFI_UNDEFINED};
    if (count == 0)
        return in_register((uint64_t)column, 0);
    if (count == 1 && ops[0].atom == DW_OP_regx)
        return in_register(ops[0].number, 0);

    const bool is_value = ops[count - 1].atom == DW_OP_stack_value;
    count -= is_value;
    if (ops[0].atom == DW_OP_call_frame_cfa &&
        (count == 1 || (count == 2 && ops[1].atom == DW_OP_plus_uconst)))
        return (struct wk_cfi_location){.kind = is_value ? WK_CFI_IS_CFA : WK_CFI_AT_CFA,
                                        .offset = count == 2 ? (int64_t)ops[1].number : 0};
    return expression(memory, is_value ? WK_CFI_IS_EXPRESSION : WK_CFI_AT_EXPRESSION, ops, count);
}

/* Whether the location says anything beyond "the register keeps its value", or for sp "it follows
 * from the CFA". Unwinders in use carry scratch registers across calls too, and tables rely on it.
 */
static bool is_change(const struct wk_cfi_location *location, const struct dialect *dialect,
                      const struct wk_target *target)
{
    const int32_t column = location->column;
    if (location->kind == WK_CFI_UNDEFINED)
        return wk_saved_index(target, column) >= 0 && !(dialect->forgotten >> column & 1);
    if (location->kind == WK_CFI_IS_CFA && location->offset == 0)
        return column != target->sp && column != dialect->foreign_sp;
    return location->kind != WK_CFI_REGISTER || location->reg != column;
}

static struct wk_cfi_location read_return_address(struct wk_cache *memory, Dwarf_Frame *row,
                                                  const struct dialect *dialect,
                                                  const struct wk_target *target, int32_t column)
{
    struct wk_cfi_location location = read_column(memory, row, column);
    /* A scratch register, such as RISC-V's t0, that stands in for the link register. */
    if (location.kind == WK_CFI_UNDEFINED && target->link != WK_REG_NONE && column != target->link)
        location = in_register((uint64_t)column, 0);
    if (location.kind == WK_CFI_IS_CFA && column == dialect->foreign_sp)
        location = in_register((uint64_t)column, 0);
    location.column = column;
    /* gcc's own .debug_frame for PowerPC has another number for the link register. */
    if (target->elf_machine == EM_PPC && column == PPC_DEBUG_LINK) {
        location.column = target->link;
        location.reg = location.reg == column ? target->link : location.reg;
    }
    return location;
}

static const struct wk_cfi_rule *read_rule(struct wk_cache *memory,
                                           const struct wk_cfi_module *tables, Dwarf_Frame *row,
                                           const struct wk_target *target)
{
    bool signal_frame = false;
    const int32_t return_column = dwarf_frame_info(row, NULL, NULL, &signal_frame);
    if (return_column < 0)
        return NULL;

    struct wk_cfi_location changed[WK_CFI_COLUMNS + 1];
    uint32_t count = 0;
    for (int32_t i = 0; i < WK_CFI_COLUMNS + (target->link >= WK_CFI_COLUMNS); i++) {
        const int32_t column = i < WK_CFI_COLUMNS ? i : target->link;
        if (column == return_column)
            continue;
        changed[count] = read_column(memory, row, column);
        changed[count].column = column;
        count += is_change(&changed[count], &tables->dialect, target);
    }

    struct wk_cfi_rule *rule = wk_cache_alloc(memory, sizeof *rule + count * sizeof *changed);
    rule->cfa = read_cfa(memory, row);
    rule->cfa.column = WK_CFI_CFA_COLUMN;
    rule->return_address =
        read_return_address(memory, row, &tables->dialect, target, return_column);
    rule->signal_frame = signal_frame;
    rule->pc_column = tables->dialect.pc_column;
    rule->bias = tables->module->bias;
    rule->count = count;
    memcpy(rule->changed, changed, count * sizeof *changed);
    return rule;
}

const struct wk_cfi_rule *wk_cfi_rule_at(struct wk_cfi_tables *tables, struct wk_snapshot *snapshot,
                                         uint64_t address)
{
    if (address >= tables->newest_start && address < tables->newest_end)
        return tables->newest;
    const struct wk_cfi_module *module = module_at(tables, snapshot, address);
    Dwarf_Frame *row = module ? find_row(module, address) : NULL;
    if (!row)
        return NULL;
    /* libdw's start of the row is too early after DW_CFA_restore_state, so it is not used. */
    Dwarf_Addr end = 0;
    dwarf_frame_info(row, NULL, &end, NULL);
    tables->newest = read_rule(&tables->memory, module, row, snapshot->target);
    tables->newest_start = address;
    tables->newest_end = end + module->module->bias;
    free(row);
    return tables->newest;
}

bool wk_cfi_has_entry(struct wk_cfi_tables *tables, struct wk_snapshot *snapshot, uint64_t address)
{
    const struct wk_cfi_module *module = module_at(tables, snapshot, address);
    Dwarf_Frame *row = module ? find_row(module, address) : NULL;
    const bool found = row != NULL;
    free(row);
    return found;
}

void wk_cfi_tables_clear(struct wk_cfi_tables *tables)
{
    for (struct wk_cfi_module *module = tables->modules; module; module = module->next) {
        if (module->eh_frame)
            dwarf_cfi_end(module->eh_frame);
        dwarf_end(module->dwarf);
        elf_end(module->elf);
        free(module->file);
    }
    wk_cache_clear(&tables->memory);
    *tables = (struct wk_cfi_tables){0};
}
