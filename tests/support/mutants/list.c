#include "mutants.h"

const struct mutant mutants[] = {
    {&cfi_family, CFI_NO_PC_MINUS_ONE, "x64", "looks callers up at pc, not pc - 1"},
    {&cfi_family, CFI_ALWAYS_PC_MINUS_ONE, "x64", "looks the interrupted frame up at pc - 1 too"},
    {&cfi_family, CFI_KEEPS_SIGNATURE, "arm64", "does not strip signatures"},
    {&cfi_family, CFI_KEEPS_THUMB_BIT, "thumb", "keeps the Thumb bit"},
    {&cfi_family, CFI_RESTORES_ONLY_FP, "x64", "restores no saved register but fp"},
    {&cfi_family, CFI_CFA_IS_SP, "s390x", "reports the CFA as the caller's sp"},
    {&cfi_family, CFI_NO_EXPRESSIONS, "x64", "stops at a DWARF expression"},
    {&cfi_family, CFI_RETURN_REGISTER_IS_LINK, "arm64",
     "reads LR for a return address in any register"},
    {&cfi_family, CFI_COARSE_KEY, "riscv64", "drops the low two bits of pc for look-ups"},
    {&cfi_family, CFI_SHORT_OFFSET, "x64", "keeps the CFA's offset in 16 bits"},
    {&cfi_family, CFI_SP_MUST_RISE, "arm64", "stops unless sp rises"},
    {&cfi_family, CFI_PC_MUST_CHANGE, "x64", "stops when a pc repeats"},
    {&cfi_family, CFI_BASE_IS_SP_OR_FP, "ia32", "takes any CFA register but sp for fp"},
    {&cfi_family, CFI_ONE_STACK, "x64", "keeps the bounds of the first stack that it sees"},
    {&cfi_family, CFI_SMALL_BUFFER, "x64", "has room for 16 frames"},
    {&cfi_family, CFI_CHAIN_AFTER_THE_END, "x64", "tries fp where the return address is undefined"},

    {&fp_family, FP_ONE_LAYOUT, "riscv64", "uses x86's slot offsets everywhere"},
    {&fp_family, FP_STARTS_AT_SP, "arm64", "takes sp for the first record"},
    {&fp_family, FP_DEMANDS_ALIGNMENT, "arm", "demands records aligned to 16 bytes"},
    {&fp_family, FP_UNCHECKED_READS, "x64", "reads records unchecked"},
    {&fp_family, FP_NEED_NOT_RISE, "x64", "follows a chain that does not rise"},
    {&fp_family, FP_TRUSTS_LINK, "arm64", "trusts a stale LR that points into code"},

    {&dart_family, DART_EXIT_LINK_OFF, "x64", "has the exit link off by a word"},
    {&dart_family, DART_GUARDS_ONE_WORD, "x64", "guard tests only word 0"},
    {&dart_family, DART_GUARDS_THREE_WORDS, "ia32", "guard tests word 2 as well"},
    {&dart_family, DART_NO_LINK_GUARD, "arm", "guard tests the stack in place of LR"},
    {&dart_family, DART_IGNORES_TAG, "x64", "samples while tag and exit info disagree"},
    {&dart_family, DART_SAMPLES_JUMP_STUB, "x64", "samples the jump to an exception handler"},
    {&dart_family, DART_NO_REPAIR_AT_RETURN, "x64", "does not repair a sample at `ret`"},
    {&dart_family, DART_ONE_ENTRY_FRAME, "riscv64", "stops at the first entry frame"},
    {&dart_family, DART_FP_FOR_SP, "x64", "takes fp for sp"},
    {&dart_family, DART_CAP_OFF_BY_ONE, "arm64", "records one frame past the cap"},
    {&dart_family, DART_IGNORES_SKIP, "x64", "ignores the skip count"},

    {&ruby_family, RUBY_SHOWS_DUMMY, "x64", "shows the dummy frame"},
    {&ruby_family, RUBY_STALE_EVENT, "x64", "adds a c-call event's method under any newer frame"},
    {&ruby_family, RUBY_CALLERS_RECEIVER, "x64", "gives a c-call event its caller's receiver"},

    {&beam_family, BEAM_CATCH_IS_FRAME, "x64", "takes catch markers for return addresses"},
    {&beam_family, BEAM_ALWAYS_CP, "x64", "always trusts CP"},
    {&beam_family, BEAM_SCANS_UNFINISHED_FRAME, "x64", "scans a frame that is half built"},

    {&cfi_family, CFI_IGNORES_PADDING, "cortex-m", "ignores an exception frame's padding word"},
    {&cfi_family, CFI_ONLY_MAIN_STACK, "cortex-m",
     "looks for each exception frame on the main stack"},
    {&cfi_family, CFI_ONLY_BASIC_FRAMES, "cortex-m", "takes an extended frame for a basic one"},
    {&cfi_family, CFI_KEEPS_PSP, "cortex-m", "keeps the psp that a handler was entered with"},
};

const size_t mutant_count = sizeof mutants / sizeof mutants[0];

struct wk_walker mutant_walker(const struct mutant *mutant)
{
    struct wk_walker walker = *mutant->family;
    walker.name = "mutant";
    walker.data = (const void *)(uintptr_t)mutant->slip;
    return walker;
}
