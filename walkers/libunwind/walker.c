/* `libunwind`: its remote interface over a snapshot. Built in only where the library is found. */
#include "../common/cache.h"
#include "tables/words.h"

#include <elf.h>
#include <stdlib.h>

#ifdef WK_HAVE_LIBUNWIND

#include <dwarf.h>
#include <libunwind-x86_64.h>

/* Exported for libunwind's own ptrace and core-file adapters, but in no installed header. */
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t space, unw_word_t address,
                                       unw_dyn_info_t *table, unw_proc_info_t *found,
                                       int need_unwind_info, void *argument);

struct libunwind_walker {
    unw_addr_space_t space;
    uint64_t generation;
    struct wk_snapshot *snapshot;
    const struct wk_module *searched; /* the module of the last look-up */
};

/* The start of .eh_frame_hdr, in the one encoding that linkers write. */
struct index_header {
    uint8_t version;
    uint8_t pointer_encoding;
    uint8_t count_encoding;
    uint8_t table_encoding;
    int32_t eh_frame;
    uint32_t count;
};

static int find_procedure(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *found,
                          int need_unwind_info, void *state)
{
    struct libunwind_walker *walker = state;
    const struct wk_module *module = walker->snapshot->host->module_at(walker->snapshot, address);
    struct index_header header;
    if (!module || !module->eh_frame_hdr.bytes || module->eh_frame_hdr.size < sizeof header)
        return -UNW_ENOINFO;
    memcpy(&header, module->eh_frame_hdr.bytes, sizeof header);
    if (header.count_encoding != DW_EH_PE_udata4 ||
        header.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return -UNW_ENOINFO;
    unw_dyn_info_t table = {
        .start_ip = module->start,
        .end_ip = module->end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = module->eh_frame_hdr.address,
                  .table_len = header.count,
                  .table_data = module->eh_frame_hdr.address + sizeof header},
    };
    walker->searched = module;
    return UNW_OBJ(dwarf_search_unwind_table)(space, address, &table, found, need_unwind_info,
                                              state);
}

/* libunwind itself releases what the search above allocates. */
static void release_procedure(unw_addr_space_t space, unw_proc_info_t *found, void *state)
{
    (void)space, (void)found, (void)state;
}

static int find_no_dynamic_list(unw_addr_space_t space, unw_word_t *address, void *state)
{
    (void)space, (void)address, (void)state;
    return -UNW_ENOINFO;
}

static bool read_section(const struct wk_section *section, uint64_t address, unw_word_t *value)
{
    if (!section->bytes || section->size < sizeof *value ||
        address - section->address > section->size - sizeof *value)
        return false;
    memcpy(value, section->bytes + (address - section->address), sizeof *value);
    return true;
}

/* libunwind reads tables a byte at a time, which must not use up the walk's budget. */
static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                         void *state)
{
    (void)space;
    const struct libunwind_walker *walker = state;
    const struct wk_module *module = walker->searched;
    if (write)
        return -UNW_EINVAL;
    if (module && (read_section(&module->eh_frame, address, value) ||
                   read_section(&module->eh_frame_hdr, address, value)))
        return 0;
    return wk_read_word(walker->snapshot, address, value) ? 0 : -UNW_EINVAL;
}

static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
                           int write, void *state)
{
    (void)space;
    if (write || number < 0 || number > UNW_X86_64_RIP)
        return -UNW_EBADREG;
    struct wk_snapshot *snapshot = ((struct libunwind_walker *)state)->snapshot;
    *value = number == UNW_X86_64_RIP ? snapshot->pc : wk_reg(snapshot, number);
    return 0;
}

static enum wk_open_status open_libunwind(struct wk_setup *setup, void **state)
{
    if (setup->target->elf_machine != EM_X86_64) {
        setup->reason = "the linked libunwind unwinds only x64";
        return WK_OPEN_NOT_APPLICABLE;
    }
    if (setup->program && setup->program->eh_frame.bytes && !setup->program->eh_frame_hdr.bytes) {
        setup->reason = "libunwind needs .eh_frame_hdr: link with -Wl,--eh-frame-hdr";
        return WK_OPEN_NOT_APPLICABLE;
    }
    unw_accessors_t accessors = {.find_proc_info = find_procedure,
                                 .put_unwind_info = release_procedure,
                                 .get_dyn_info_list_addr = find_no_dynamic_list,
                                 .access_mem = access_memory,
                                 .access_reg = access_register};
    unw_addr_space_t space = unw_create_addr_space(&accessors, 0);
    if (!space) {
        setup->reason = "libunwind cannot create an address space";
        return WK_OPEN_FAILED;
    }
    unw_set_caching_policy(space, UNW_CACHE_GLOBAL);
    struct libunwind_walker *walker = wk_walker_alloc(1, sizeof *walker);
    walker->space = space;
    *state = walker;
    return WK_OPEN_READY;
}

static enum wk_walk_status walk_libunwind(void *state, struct wk_snapshot *snapshot,
                                          struct wk_walk *walk)
{
    struct libunwind_walker *walker = state;
    if (walker->generation != snapshot->generation) {
        unw_flush_cache(walker->space, 0, 0);
        walker->generation = snapshot->generation;
        walker->searched = NULL;
    }
    walker->snapshot = snapshot;
    unw_cursor_t cursor;
    if (unw_init_remote(&cursor, walker->space, walker) < 0)
        return wk_decline(walk, "unw_init_remote failed");
    unw_word_t pc;
    while (unw_get_reg(&cursor, UNW_REG_IP, &pc) == 0) {
        wk_add_frame(snapshot, walk, pc);
        if (unw_step(&cursor) <= 0)
            break;
    }
    return WK_WALK_DONE;
}

static void close_libunwind(void *state)
{
    unw_destroy_addr_space(((struct libunwind_walker *)state)->space);
    free(state);
}

#else

static enum wk_open_status open_libunwind(struct wk_setup *setup, void **state)
{
    (void)state;
    setup->reason = "walkcheck was built without libunwind (libunwind-dev, on an x86-64 host)";
    return WK_OPEN_NOT_APPLICABLE;
}

static enum wk_walk_status walk_libunwind(void *state, struct wk_snapshot *snapshot,
                                          struct wk_walk *walk)
{
    (void)state, (void)snapshot;
    return wk_decline(walk, "built without libunwind");
}

static void close_libunwind(void *state)
{
    (void)state;
}

#endif

const struct wk_walker wk_libunwind_walker = {
    .abi = WK_WALKER_ABI,
    .size = sizeof(struct wk_walker),
    .name = "libunwind",
    .summary = "libunwind, unchanged, through its remote interface (x64)",
    .features = WK_READS_TABLES,
    .table_format = "dwarf",
    .open = open_libunwind,
    .walk = walk_libunwind,
    .close = close_libunwind,
};
