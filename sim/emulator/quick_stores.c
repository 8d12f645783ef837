/* Unicorn 2.0.1 treats every store as if it might change translated code, which takes it two
 * allocations and over half of a call-heavy guest's time. It has kept QEMU's function that clears a
 * page of that suspicion, and exports it, but never calls it. That is no public interface, so it is
 * used in that one version only. The page is suspect again once it leaves the TLB, as it does
 * whenever mappings or permissions change. */
#include "emulator/cpu.h"

#include <dlfcn.h>
#include <stdio.h>

#define UNICORN_2_0_1 0x020001U

static void *find(const struct wk_emulator *emulator, const char *function)
{
    char name[64];
    snprintf(name, sizeof name, "%s_%s", function, emulator->cpu->qemu_name);
    return dlsym(RTLD_DEFAULT, name);
}

static void look_for_functions(struct wk_emulator *emulator)
{
    emulator->quick_stores.looked = true;
    if (wk_emulator_version() != UNICORN_2_0_1 || !emulator->cpu->qemu_name)
        return;
    void *(*get_cpu)(uc_engine * engine, int index) = find(emulator, "qemu_get_cpu");
    emulator->quick_stores.set_dirty = find(emulator, "tlb_set_dirty");
    if (!get_cpu || !emulator->quick_stores.set_dirty)
        return;
    /* The one processor is number -1, or on s390x number 0. */
    for (int index = -1; index <= 0 && !emulator->quick_stores.cpu; index++)
        emulator->quick_stores.cpu = get_cpu(emulator->engine, index);
}

bool wk_emulator_quicken_stores(struct wk_emulator *emulator, uint64_t address)
{
    if (!emulator->quick_stores.looked)
        look_for_functions(emulator);
    /* In code that was translated before there was a hook, a quickened store would not call it. */
    if (!emulator->quick_stores.cpu || emulator->was_watched_late)
        return false;
    emulator->quick_stores.set_dirty(emulator->quick_stores.cpu, address);
    return true;
}

static void pass_to_guard(void *context, bool writing, uint64_t address, uint32_t size,
                          uint64_t stored)
{
    (void)writing, (void)stored;
    const struct wk_emulator *emulator = context;
    emulator->guard(emulator->guard_context, address, size);
}

/* With any memory hook, that version sends every load and store down its slow path. But only that
 * path checks permissions, and it carries out a store once the hook for faults has allowed it. */
void wk_emulator_guard_stores(struct wk_emulator *emulator, wk_store_guard *guard, void *context)
{
    emulator->guard = guard;
    emulator->guard_context = context;
    look_for_functions(emulator);
    emulator->maps_read_only = emulator->quick_stores.cpu;
    if (!emulator->maps_read_only)
        wk_emulator_watch(emulator, WK_PROT_WRITE, pass_to_guard, emulator);
}
