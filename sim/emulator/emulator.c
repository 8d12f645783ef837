/* An emulator's life, and its memory. */
#include "base/exhaustion.h"
#include "emulator/cpu.h"

#include <sys/mman.h>

#define PAGE 0x1000
/* Unicorn's buffer for translated code, and its tables. */
#define ENGINE_ADDRESS_SPACE ((size_t)1040 << 20)

_Static_assert(WK_PROT_READ == UC_PROT_READ && WK_PROT_WRITE == UC_PROT_WRITE &&
                   WK_PROT_EXEC == UC_PROT_EXEC,
               "permissions are passed on as they are");

#define CPU(name) &wk_##name##_cpu,
const struct wk_cpu *wk_cpus[] = {WK_PORTS(CPU)};

static const struct wk_cpu *cpu_for(const struct wk_arch *arch)
{
    for (size_t i = 0; i < WK_COUNT(wk_cpus); i++)
        if (strcmp(wk_arch_at(i)->target.name, arch->target.name) == 0)
            return wk_cpus[i];
    return NULL;
}

struct wk_emulator *wk_emulator_open(const struct wk_arch *arch, struct wk_error *error)
{
    const struct wk_cpu *cpu = cpu_for(arch);
    wk_require_address_space(ENGINE_ADDRESS_SPACE);
    uc_engine *engine = NULL;
    uc_err status = cpu ? uc_open(cpu->arch, cpu->mode, &engine) : UC_ERR_ARCH;
    if (!status && (status = cpu->prepare(engine)))
        uc_close(engine);
    if (status) {
        wk_fail(error, "Unicorn cannot emulate %s: %s", arch->target.name, uc_strerror(status));
        return NULL;
    }
    struct wk_emulator *emulator = WK_NEW(struct wk_emulator);
    *emulator = (struct wk_emulator){.engine = engine, .arch = arch, .cpu = cpu};
    int *id = emulator->ids;
    for (const struct wk_id_run *run = cpu->ids; run->count; run++)
        for (int i = 0; i < run->count; i++)
            *id++ = run->first ? run->first + i : 0;
    while (emulator->ids[emulator->first_unnamed])
        emulator->first_unnamed++;
    emulator->pc_number = wk_dense_number(arch, WK_REG_PC);
    wk_emulator_hook_traps(emulator);
    return emulator;
}

void wk_emulator_adapt(struct wk_emulator *emulator, uint32_t variants)
{
    if (emulator->cpu->adapt)
        emulator->cpu->adapt(emulator, variants);
}

bool wk_emulator_set_model(struct wk_emulator *emulator, enum wk_model model,
                           struct wk_error *error)
{
    emulator->model = model;
    return !emulator->cpu->can_be || emulator->cpu->can_be(model, error);
}

void wk_emulator_close(struct wk_emulator *emulator)
{
    if (!emulator)
        return;
    /* A checkpoint holds pointers, and uc_close must free this engine's own. */
    if (emulator->own_state)
        wk_emulator_restore(emulator, emulator->own_state);
    wk_checkpoint_destroy(emulator->own_state);
    wk_checkpoint_destroy(emulator->at_fault);
    wk_checkpoint_destroy(emulator->copy);
    wk_emulator_close(emulator->spare);
    /* uc_close leaks what it keeps about pages that were both run and written. */
    WK_EACH (mapping, &emulator->mappings.list)
        if (mapping->permissions == WK_PROT_ALL)
            wk_emulator_forget_code(emulator, mapping->start, mapping->end);
    uc_close(emulator->engine);
    wk_mappings_remove(&emulator->mappings, 0, UINT64_MAX);
    free(emulator->mappings.list.items);
    if (emulator->substitutes) {
        wk_substitutes_forget(emulator);
        wk_map_clear(&emulator->substitutes->all_screened, NULL);
        wk_map_clear(&emulator->substitutes->hooked_chunks, NULL);
    }
    free(emulator->substitutes);
    free(emulator->extra);
    free(emulator->exits.items);
    WK_EACH (watch, &emulator->watches)
        free(*watch);
    free(emulator->watches.items);
    free(emulator);
}

uint32_t wk_emulator_version(void)
{
    return uc_version(NULL, NULL) >> 8;
}

uc_err wk_run_setup_code(uc_engine *engine, uint64_t page, const void *code, size_t size,
                         size_t entry)
{
    uc_err status = uc_mem_map(engine, page, PAGE, UC_PROT_ALL);
    if (status)
        return status;
    uc_mem_write(engine, page, code, size);
    uc_ctl_exits_disable(engine);
    status = uc_emu_start(engine, page + entry, page + size, 0, 0);
    uc_ctl_remove_cache(engine, page, page + PAGE);
    uc_mem_unmap(engine, page, PAGE);
    return status;
}

bool wk_emulator_map(struct wk_emulator *emulator, uint64_t start, uint64_t size,
                     uint32_t permissions, void *host)
{
    const uint32_t withheld = emulator->maps_read_only ? WK_PROT_WRITE : 0;
    const bool is_owned = !host;
    if (is_owned)
        host = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (host == MAP_FAILED)
        return false;
    const bool mapped =
        uc_mem_map_ptr(emulator->engine, start, size, permissions & ~withheld, host) == UC_ERR_OK;
    emulator->has_new_code |= (permissions & WK_PROT_EXEC) != 0;
    if (mapped)
        wk_mappings_add(&emulator->mappings,
                        (struct wk_mapping){start, start + size, host, permissions, is_owned});
    else if (is_owned)
        munmap(host, size);
    return mapped;
}

void wk_emulator_unmap(struct wk_emulator *emulator, uint64_t start, uint64_t size)
{
    uc_mem_unmap(emulator->engine, start, size);
    wk_mappings_remove(&emulator->mappings, start, start + size);
    if (emulator->substitutes)
        emulator->substitutes->code_span = 0;
}

bool wk_emulator_read(struct wk_emulator *emulator, uint64_t address, void *bytes, size_t size)
{
    return uc_mem_read(emulator->engine, address, bytes, size) == UC_ERR_OK;
}

bool wk_emulator_write(struct wk_emulator *emulator, uint64_t address, const void *bytes,
                       size_t size)
{
    return uc_mem_write(emulator->engine, address, bytes, size) == UC_ERR_OK;
}

void wk_emulator_forget_code(struct wk_emulator *emulator, uint64_t start, uint64_t end)
{
    if (emulator->hook_is_coarse && emulator->substitutes) {
        memset(emulator->substitutes->screened, 0, sizeof emulator->substitutes->screened);
        wk_map_clear(&emulator->substitutes->all_screened, NULL);
    }
    emulator->has_new_code = true;
    uc_ctl_remove_cache(emulator->engine, start, end);
}

static void on_access(uc_engine *engine, uc_mem_type type, uint64_t address, int size,
                      int64_t stored, void *context)
{
    (void)engine;
    const struct wk_memory_watch *watch = context;
    watch->hook(watch->context, type == UC_MEM_WRITE, address, (uint32_t)size, (uint64_t)stored);
}

void wk_emulator_watch(struct wk_emulator *emulator, uint32_t accesses, wk_access_hook *hook,
                       void *context)
{
    struct wk_memory_watch *watch = WK_NEW(struct wk_memory_watch);
    emulator->was_watched_late |= emulator->has_run;
    *watch = (struct wk_memory_watch){accesses, hook, context};
    WK_APPEND(&emulator->watches, watch);
    const int types = (accesses & WK_PROT_READ ? UC_HOOK_MEM_READ : 0) |
                      (accesses & WK_PROT_WRITE ? UC_HOOK_MEM_WRITE : 0);
    uc_hook handle;
    uc_hook_add(emulator->engine, &handle, types, on_access, watch, 1, 0);
}

bool wk_emulator_hides_stores(const struct wk_emulator *emulator)
{
    return emulator->cpu->hides_store && !emulator->cpu->hides_only_quick_stores;
}

bool wk_emulator_hides_store(const struct wk_emulator *emulator, const uint8_t *code)
{
    return emulator->cpu->hides_store && emulator->cpu->hides_store(code);
}

static uint64_t load_from_device(uc_engine *engine, uint64_t offset, unsigned size, void *context)
{
    (void)engine;
    const struct wk_device *device = context;
    return device->load(device->context, device->start + offset, size);
}

static void store_to_device(uc_engine *engine, uint64_t offset, unsigned size, uint64_t value,
                            void *context)
{
    (void)engine;
    const struct wk_device *device = context;
    device->store(device->context, device->start + offset, size, value);
}

bool wk_emulator_map_device(struct wk_emulator *emulator, struct wk_device *device)
{
    return uc_mmio_map(emulator->engine, device->start, device->size, load_from_device, device,
                       store_to_device, device) == UC_ERR_OK;
}
