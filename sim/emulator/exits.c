/* Where a run ends. Unicorn translates a block before any hook sees it, and crashes on translating
 * a few instructions. An exit keeps it from doing so, and costs nothing where the bytes never run.
 */
#include "emulator/cpu.h"

static void find_untranslatable(struct wk_emulator *emulator, const struct wk_mapping *mapping)
{
    const size_t size = mapping->end - mapping->start;
    for (const char *const *opcode = emulator->cpu->untranslatable; *opcode; opcode++) {
        const uint8_t *found;
        for (size_t at = 0;
             (found = memmem(mapping->host + at, size - at, *opcode, strlen(*opcode))); at++) {
            at = (size_t)(found - mapping->host);
            WK_APPEND(&emulator->exits, mapping->start + at);
        }
    }
}

void wk_set_exits(struct wk_emulator *emulator, uint64_t until)
{
    if (emulator->cpu->untranslatable && emulator->has_new_code) {
        emulator->exits.count = 0;
        WK_EACH (mapping, &emulator->mappings.list)
            if (mapping->permissions & WK_PROT_EXEC)
                find_untranslatable(emulator, mapping);
    }
    emulator->has_new_code = false;
    /* An empty list of exits replaces `until`, or Unicorn would take a jump to 0 for the end. */
    const bool uses_list = until == 0 || emulator->exits.count;
    uc_ctl(emulator->engine, UC_CTL_WRITE(UC_CTL_UC_USE_EXITS, 1), uses_list);
    if (!uses_list || !emulator->cpu->untranslatable)
        return;
    WK_APPEND(&emulator->exits, until);
    uc_ctl_set_exits(emulator->engine, emulator->exits.items, emulator->exits.count - !until);
    emulator->exits.count--;
}

bool wk_is_untranslatable(const struct wk_emulator *emulator, uint64_t pc)
{
    WK_EACH (address, &emulator->exits)
        if (*address == pc)
            return true;
    return false;
}
