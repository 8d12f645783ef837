/* `libdw`: the unwinder of elfutils, as eu-stack and perf use it, over a snapshot. */
#include "../common/cache.h"
#include "tables/unwind.h"

#include <elfutils/libdwfl.h>
#include <elfutils/version.h>
#include <stdlib.h>
#include <walkcheck/walker.h>

enum {
    THREAD_ID = 1,
    INTEGER_REGISTERS = 32,
};

/* libelf gets a copy of the file, since it writes there when it decompresses a section. */
struct module_file {
    struct module_file *next;
    Elf *elf;
    char bytes[];
};

struct libdw_walker {
    Dwfl *session;
    struct module_file *files;
    uint64_t generation;
    struct wk_snapshot *snapshot;
    struct wk_walk *walk;
    bool overflowed;
};

static int find_elf(Dwfl_Module *module, void **file, const char *name, Dwarf_Addr base,
                    char **path, Elf **elf)
{
    (void)module, (void)name, (void)base, (void)path;
    /* One more reference, for libdwfl to release. */
    *elf = elf_begin(-1, ELF_C_READ, ((struct module_file *)*file)->elf);
    return -1;
}

/* The standard search would look at the host's files, and could ask a server. */
static int find_no_debuginfo(Dwfl_Module *module, void **file, const char *name, Dwarf_Addr base,
                             const char *path, const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)file, (void)name, (void)base, (void)path, (void)link, (void)checksum;
    (void)found;
    return -1;
}

static pid_t next_thread(Dwfl *session, void *walker, void **thread)
{
    (void)session;
    const bool first = *thread == NULL;
    *thread = walker;
    return first ? THREAD_ID : 0;
}

static bool read_memory(Dwfl *session, Dwarf_Addr address, Dwarf_Word *result, void *walker)
{
    (void)session;
    return wk_read_word(((struct libdw_walker *)walker)->snapshot, address, result);
}

static void copy_register(Dwfl_Thread *thread, struct wk_snapshot *snapshot, int32_t number)
{
    Dwarf_Word value;
    if (number >= 0 && snapshot->host->reg(snapshot, number, &value))
        dwfl_thread_state_registers(thread, number, 1, &value);
}

static bool set_registers(Dwfl_Thread *thread, void *walker)
{
    struct wk_snapshot *snapshot = ((struct libdw_walker *)walker)->snapshot;
    for (int32_t i = 0; i < INTEGER_REGISTERS; i++)
        copy_register(thread, snapshot, i);
    copy_register(thread, snapshot, snapshot->target->link);
    const int32_t pc_column = wk_pc_column(snapshot->target);
    if (pc_column != WK_REG_PC)
        dwfl_thread_state_registers(thread, pc_column, 1, &snapshot->pc);
    dwfl_thread_state_register_pc(thread, snapshot->pc);
    return true;
}

static const Dwfl_Callbacks file_callbacks = {.find_elf = find_elf,
                                              .find_debuginfo = find_no_debuginfo};
static const Dwfl_Thread_Callbacks thread_callbacks = {
    .next_thread = next_thread, .memory_read = read_memory, .set_initial_registers = set_registers};

/* libdwfl works out the bias by taking a module to start here. */
static uint64_t first_aligned_address(Elf *elf)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            return segment.p_vaddr & -segment.p_align;
    return 0;
}

static void report_module(struct libdw_walker *walker, const struct wk_module *module)
{
    struct module_file *file = wk_walker_alloc(1, sizeof *file + module->file_size);
    file->next = walker->files;
    walker->files = file;
    file->elf = elf_memory(memcpy(file->bytes, module->file, module->file_size), module->file_size);
    Dwfl_Module *reported =
        dwfl_report_module(walker->session, module->name,
                           module->bias + first_aligned_address(file->elf), module->end);
    void **data;
    if (reported && dwfl_module_info(reported, &data, NULL, NULL, NULL, NULL, NULL, NULL))
        *data = file;
}

static void end_session(struct libdw_walker *walker)
{
    dwfl_end(walker->session);
    walker->session = NULL;
    while (walker->files) {
        struct module_file *next = walker->files->next;
        elf_end(walker->files->elf);
        free(walker->files);
        walker->files = next;
    }
}

static bool begin_session(struct libdw_walker *walker, struct wk_snapshot *snapshot)
{
    end_session(walker);
    walker->generation = snapshot->generation;
    walker->session = dwfl_begin(&file_callbacks);
    if (!walker->session)
        return false;
    const struct wk_module *module;
    for (uint32_t i = 0; (module = snapshot->host->module(snapshot, i)); i++)
        if (module->file)
            report_module(walker, module);
    dwfl_report_end(walker->session, NULL, NULL);
    return dwfl_attach_state(walker->session, NULL, THREAD_ID, &thread_callbacks, walker);
}

static int add_frame(Dwfl_Frame *frame, void *state)
{
    struct libdw_walker *walker = state;
    Dwarf_Addr pc;
    walker->overflowed = wk_walk_is_full(walker->walk);
    if (walker->overflowed || !dwfl_frame_pc(frame, &pc, NULL))
        return DWARF_CB_ABORT;
    wk_add_frame(walker->snapshot, walker->walk, pc & walker->snapshot->target->code_mask);
    return DWARF_CB_OK;
}

static enum wk_walk_status walk_libdw(void *state, struct wk_snapshot *snapshot,
                                      struct wk_walk *walk)
{
    struct libdw_walker *walker = state;
    if (!walker->session || walker->generation != snapshot->generation)
        begin_session(walker, snapshot);
    if (!walker->session || dwfl_pid(walker->session) != THREAD_ID)
        return wk_decline(walk, "libdwfl cannot attach to this program");
    walker->snapshot = snapshot;
    walker->walk = walk;
    walker->overflowed = false;
    /* Its result says nothing: on some targets every walk ends in an error. */
    dwfl_getthread_frames(walker->session, THREAD_ID, add_frame, walker);
    return walker->overflowed ? WK_WALK_HUNG : WK_WALK_DONE;
}

static enum wk_open_status open_libdw(struct wk_setup *setup, void **state)
{
    if (setup->target->elf_machine == EM_MIPS && !_ELFUTILS_PREREQ(0, 192)) {
        setup->reason = "this version of libdw cannot unwind MIPS";
        return WK_OPEN_NOT_APPLICABLE;
    }
    *state = wk_walker_alloc(1, sizeof(struct libdw_walker));
    return WK_OPEN_READY;
}

static void close_libdw(void *state)
{
    end_session(state);
    free(state);
}

const struct wk_walker wk_libdw_walker = {
    .abi = WK_WALKER_ABI,
    .size = sizeof(struct wk_walker),
    .name = "libdw",
    .summary = "the unwinder of elfutils (libdwfl), unchanged",
    .features = WK_READS_TABLES,
    .table_format = "dwarf",
    .open = open_libdw,
    .walk = walk_libdw,
    .close = close_libdw,
};
