/* Unicorn 2.0.1 treats every store as if it might change translated code, which takes it two
 * allocations and over half of a call-heavy guest's time. It has kept QEMU's function that clears a
 * page of that suspicion, and exports it, but never calls it. That is no public interface, so it is
 * used in that one version only. The page is suspect again once it leaves the TLB, as it does
 * whenever mappings or permissions change. */
#include "machine/state.h"

#include <dlfcn.h>
#include <stdio.h>

#define UNICORN_2_0_1 0x020001U

static void *find(const struct wk_machine *machine, const char *function)
{
    char name[64];
    snprintf(name, sizeof name, "%s_%s", function, machine->arch->qemu_name);
    return dlsym(RTLD_DEFAULT, name);
}

static void look_for_functions(struct wk_machine *machine)
{
    struct wk_quick_stores *quick = &machine->quick_stores;
    quick->looked = true;
    if (uc_version(NULL, NULL) >> 8 != UNICORN_2_0_1 || !machine->arch->qemu_name)
        return;
    void *(*get_cpu)(uc_engine * engine, int index) = find(machine, "qemu_get_cpu");
    quick->set_dirty = find(machine, "tlb_set_dirty");
    /* The one processor is number -1, or on s390x number 0. */
    for (int index = -1; index <= 0 && get_cpu && quick->set_dirty && !quick->cpu; index++)
        quick->cpu = get_cpu(machine->engine, index);
}

bool wk_machine_quicken_stores(struct wk_machine *machine, uint64_t address)
{
    const struct wk_quick_stores *quick = &machine->quick_stores;
    if (!quick->looked)
        look_for_functions(machine);
    const struct wk_region *region = quick->cpu ? wk_memory_find(&machine->memory, address) : NULL;
    if (!region || region->permissions != WK_READ_WRITE)
        return false;
    quick->set_dirty(quick->cpu, address);
    return true;
}
