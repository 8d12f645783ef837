#include "arch/families/x86.h"

enum {
    CR4_OSFXSR = 1 << 9,
    CR4_OSXMMEXCPT = 1 << 10,
};

uc_err wk_x86_prepare(uc_engine *engine)
{
    /* Unicorn 2.1's default CPU has nothing past SSE3. */
    const uc_err status = uc_ctl_set_cpu_model(engine, UC_CPU_X86_HASWELL);
    if (status)
        return status;

    /* Without these bits fxsave skips the XMM registers, and lazy binding loses arguments. */
    uint64_t cr4 = 0;
    uc_reg_read(engine, UC_X86_REG_CR4, &cr4);
    cr4 |= CR4_OSFXSR | CR4_OSXMMEXCPT;

    /* The floating-point state that a process starts in: all masked, an empty x87 stack. */
    const uint64_t control = 0x37f;
    const uint64_t tags = 0xffff;
    const uint64_t mxcsr = 0x1f80;
    uc_reg_write(engine, UC_X86_REG_FPCW, &control);
    uc_reg_write(engine, UC_X86_REG_FPTAG, &tags);
    uc_reg_write(engine, UC_X86_REG_MXCSR, &mxcsr);
    return uc_reg_write(engine, UC_X86_REG_CR4, &cr4);
}
