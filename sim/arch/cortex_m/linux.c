/* No Linux program runs here. This is what linking an object and calling a function in it need. */
#include "arch/linux_abi.h"
#include "arch/ports.h"

const struct wk_linux_abi wk_cortex_m_linux = {
    .triple = "arm-none-eabi",
    .compiler = "arm-none-eabi-gcc -mcpu=cortex-m4 -mfloat-abi=hard",
    .libgcc_folder = "thumb/v6-m/nofp", /* every Cortex-M runs that one */
    .linker_emulation = "armelf",
    .entry_register = WK_REG_NONE,
};
