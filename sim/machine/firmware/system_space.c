/* The registers of the NVIC, SysTick and the system control block, by their offset in the page at
 * WK_SYSTEM_SPACE. The others, such as the MPU's, keep what is written and do nothing. */
#include "machine/firmware/core.h"

enum {
    SYST_CSR = 0x010,
    SYST_RVR = 0x014,
    SYST_CVR = 0x018,
    NVIC_ISER = 0x100, /* then ICER, ISPR, ICPR and IABR, a bank each */
    NVIC_BANK = 0x080,
    NVIC_END = 0x380,
    NVIC_IPR = 0x400,
    CPUID = 0xd00,
    ICSR = 0xd04,
    VTOR = 0xd08,
    AIRCR = 0xd0c,
    CCR = 0xd14,
    SHPR1 = 0xd18,
    SHCSR = 0xd24,
    CFSR = 0xd28,
    HFSR = 0xd2c,
    BFAR = 0xd38,
    STIR = 0xf00,
    FPCCR = 0xf34,
};

enum {
    SYSTICK_ENABLE = 1 << 0,
    SYSTICK_TICKINT = 1 << 1,
    SYSTICK_COUNTFLAG = 1 << 16,
    SYSTICK_RANGE = 0xffffff,
    AIRCR_KEY = 0x05fa,
    AIRCR_SYSRESETREQ = 1 << 2,
    SHCSR_BUSFAULTENA = 1 << 17,
    SHCSR_USGFAULTENA = 1 << 18,
    CFSR_IBUSERR = 1 << 8,
    CFSR_PRECISERR = 1 << 9,
    CFSR_BFARVALID = 1 << 15,
    CFSR_UNDEFINSTR = 1 << 16,
    HFSR_FORCED = 1 << 30,
};

/* Bits of ICSR that make an exception pending, and that take that back. */
static const struct {
    uint32_t number, set, clear;
} requests[] = {
    {WK_NMI, 1U << 31, 0}, {WK_PENDSV, 1 << 28, 1 << 27}, {WK_SYSTICK, 1 << 26, 1 << 25}};

void wk_system_reset(struct wk_firmware *firmware)
{
    wk_nvic_reset(&firmware->nvic);
    firmware->system_words[CPUID / 4] = 0x411fc272; /* an M7, r1p2 */
    firmware->system_words[CCR / 4] = 1 << 9;       /* frames are aligned to 8 bytes */
    firmware->system_words[FPCCR / 4] = 3U << 30;   /* and hold floating-point registers */
}

bool wk_systick_interrupts(const struct wk_systick *systick)
{
    return systick->control & SYSTICK_ENABLE && systick->control & SYSTICK_TICKINT &&
           systick->reload;
}

void wk_systick_count(struct wk_firmware *firmware)
{
    struct wk_systick *systick = &firmware->systick;
    if (!(systick->control & SYSTICK_ENABLE))
        return;
    if (!systick->current) {
        systick->current = systick->reload;
    } else if (!--systick->current) {
        systick->control |= SYSTICK_COUNTFLAG;
        if (systick->control & SYSTICK_TICKINT)
            wk_nvic_put(&firmware->nvic, firmware->nvic.pending, WK_SYSTICK, true);
    }
}

/* The exception whose priority is the byte at `offset`; 0 if none has it. */
static uint32_t prioritised_at(uint32_t offset)
{
    if (offset >= SHPR1 && offset < SHCSR)
        return offset - SHPR1 + 4;
    return offset - NVIC_IPR < WK_EXCEPTIONS - WK_FIRST_IRQ ? offset - NVIC_IPR + WK_FIRST_IRQ : 0;
}

static uint32_t *set_at(struct wk_nvic *nvic, uint32_t offset)
{
    const uint32_t bank = (offset - NVIC_ISER) / NVIC_BANK;
    return bank < 2 ? nvic->enabled : bank < 4 ? nvic->pending : nvic->active;
}

static uint32_t first_exception_at(uint32_t offset)
{
    return WK_FIRST_IRQ + offset % NVIC_BANK * 8;
}

static uint32_t read_bank(struct wk_nvic *nvic, uint32_t offset)
{
    const uint32_t first = first_exception_at(offset);
    uint32_t value = 0;
    for (uint32_t bit = 0; bit < 32 && first + bit < WK_EXCEPTIONS; bit++)
        value |= (uint32_t)wk_set_has(set_at(nvic, offset), first + bit) << bit;
    return value;
}

static void write_bank(struct wk_nvic *nvic, uint32_t offset, uint32_t bits)
{
    const bool sets = (offset - NVIC_ISER) / NVIC_BANK % 2 == 0;
    for (; bits && set_at(nvic, offset) != nvic->active; bits &= bits - 1)
        wk_nvic_put(nvic, set_at(nvic, offset),
                    first_exception_at(offset) + (uint32_t)__builtin_ctz(bits), sets);
}

static uint32_t read_icsr(const struct wk_machine *machine)
{
    const struct wk_nvic *nvic = &machine->firmware->nvic;
    int active = 0;
    for (size_t i = 0; i < WK_COUNT(nvic->active); i++)
        active += __builtin_popcount(nvic->active[i]);
    uint32_t value =
        wk_running_exception(machine) | (uint32_t)(active <= 1) << 11 | wk_nvic_request(nvic) << 12;
    for (size_t i = 0; i < WK_COUNT(requests); i++)
        value |= wk_set_has(nvic->pending, requests[i].number) ? requests[i].set : 0;
    return value;
}

uint32_t wk_system_read(struct wk_machine *machine, uint32_t offset)
{
    struct wk_firmware *firmware = machine->firmware;
    uint32_t value = 0;
    if (prioritised_at(offset)) {
        memcpy(&value, &firmware->nvic.priorities[prioritised_at(offset)], sizeof value);
        return value;
    }
    switch (offset) {
    case SYST_CSR:
        value = firmware->systick.control;
        firmware->systick.control &= ~(uint32_t)SYSTICK_COUNTFLAG;
        return value;
    case SYST_RVR:
        return firmware->systick.reload;
    case SYST_CVR:
        return firmware->systick.current;
    case NVIC_ISER ... NVIC_END - 1:
        return read_bank(&firmware->nvic, offset);
    case ICSR:
        return read_icsr(machine);
    case VTOR:
        return (uint32_t)firmware->vectors;
    case AIRCR:
        return ~(uint32_t)AIRCR_KEY << 16 | (firmware->nvic.subpriority_bits - 1) << 8;
    default:
        return firmware->system_words[offset / 4];
    }
}

static void write_aircr(struct wk_machine *machine, uint32_t value)
{
    if (value >> 16 != AIRCR_KEY)
        return;
    machine->firmware->nvic.subpriority_bits = (value >> 8 & 7) + 1;
    if (value & AIRCR_SYSRESETREQ) {
        wk_machine_give_up(machine, machine->firmware->last_pc, "the firmware asked for a reset");
        wk_emulator_stop(machine->emulator);
    }
}

void wk_system_write(struct wk_machine *machine, uint32_t offset, uint32_t value, uint32_t mask)
{
    struct wk_firmware *firmware = machine->firmware;
    struct wk_nvic *nvic = &firmware->nvic;
    uint32_t *word = &firmware->system_words[offset / 4];
    value &= mask;
    for (uint32_t i = 0; i < 4 && prioritised_at(offset); i++)
        if (mask >> 8 * i & 1)
            nvic->priorities[prioritised_at(offset + i)] = (uint8_t)(value >> 8 * i);
    switch (offset) {
    case SYST_CSR:
        firmware->systick.control = (firmware->systick.control & SYSTICK_COUNTFLAG) | (value & 7);
        break;
    case SYST_RVR:
        firmware->systick.reload = value & SYSTICK_RANGE;
        break;
    case SYST_CVR:
        firmware->systick.current = 0;
        firmware->systick.control &= ~(uint32_t)SYSTICK_COUNTFLAG;
        break;
    case NVIC_ISER ... NVIC_END - 1:
        write_bank(nvic, offset, value);
        break;
    case ICSR:
        for (size_t i = 0; i < WK_COUNT(requests); i++)
            if (value & (requests[i].set | requests[i].clear))
                wk_nvic_put(nvic, nvic->pending, requests[i].number, value & requests[i].set);
        break;
    case VTOR:
        firmware->vectors = value & ~0x7fU;
        firmware->has_vectors |= firmware->is_program;
        break;
    case AIRCR:
        write_aircr(machine, value);
        break;
    case STIR:
        wk_nvic_put(nvic, nvic->pending, WK_FIRST_IRQ + (value & WK_XPSR_NUMBER), true);
        break;
    case CFSR:
    case HFSR:
        *word &= ~value;
        break;
    case CPUID:
        break;
    default:
        *word = (*word & ~mask) | value;
    }
}

uint32_t wk_system_record_fault(struct wk_machine *machine)
{
    const struct wk_trap *trap = &machine->trap;
    uint32_t *words = machine->firmware->system_words;
    const bool is_usage = trap->signal == SIGILL;
    const bool is_data = trap->kind == WK_TRAP_MEMORY && trap->access != WK_PROT_EXEC;
    words[CFSR / 4] |= is_usage  ? CFSR_UNDEFINSTR
                       : is_data ? CFSR_PRECISERR | CFSR_BFARVALID
                                 : CFSR_IBUSERR;
    if (is_data)
        words[BFAR / 4] = (uint32_t)trap->address;
    const uint32_t number = is_usage ? WK_USAGE_FAULT : WK_BUS_FAULT;
    if (words[SHCSR / 4] & (is_usage ? SHCSR_USGFAULTENA : SHCSR_BUSFAULTENA) &&
        wk_nvic_admits(machine, number))
        return number;
    words[HFSR / 4] |= HFSR_FORCED;
    return WK_HARD_FAULT;
}
