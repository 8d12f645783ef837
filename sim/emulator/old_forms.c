/* The forms that emulator.h replaces, until their last users have moved. */
#include "emulator/cpu.h"

__attribute__((constructor)) static void fill_in_ids(void)
{
    for (size_t n = 0; n < wk_arch_count(); n++) {
        struct wk_register *reg = (struct wk_register *)wk_arch_at(n)->registers;
        for (const struct wk_id_run *run = wk_cpus[n]->ids; run->count; run++)
            for (int i = 0; i < run->count; i++)
                reg++->unicorn = run->first + i;
    }
}

uint64_t wk_arch_get(const struct wk_arch *arch, uc_engine *engine, int32_t dwarf)
{
    const struct wk_register *reg = wk_arch_register(arch, dwarf);
    uint64_t value = 0;
    if (reg)
        uc_reg_read(engine, reg->unicorn, &value);
    return arch->target.word_size == 4 ? (uint32_t)value : value;
}

void wk_arch_set(const struct wk_arch *arch, uc_engine *engine, int32_t dwarf, uint64_t value)
{
    const struct wk_register *reg = wk_arch_register(arch, dwarf);
    if (reg)
        uc_reg_write(engine, reg->unicorn, &value);
}

uc_err wk_arch_open(const struct wk_arch *arch, uc_engine **engine)
{
    size_t n = 0;
    while (strcmp(wk_arch_at(n)->target.name, arch->target.name) != 0)
        n++;
    const uc_err status = uc_open(wk_cpus[n]->arch, wk_cpus[n]->mode, engine);
    return status ? status : (arch->prepare ? arch->prepare : wk_cpus[n]->prepare)(*engine);
}

const struct wk_arch *wk_old_current(uc_engine *engine)
{
    return wk_arm_cpu.current_mode(engine);
}

bool wk_old_read(uc_engine *engine, int32_t dwarf, uint64_t *value)
{
    struct wk_emulator emulator = {.engine = engine, .arch = &wk_s390x_arch, .cpu = &wk_s390x_cpu};
    for (int i = 0; i < 16; i++)
        emulator.ids[i] = UC_S390X_REG_R0 + i;
    const int32_t number = wk_dense_number(emulator.arch, dwarf);
    *value = wk_emulator_get(&emulator, number);
    wk_checkpoint_destroy(emulator.scratch);
    return number != WK_REG_NONE;
}
