#include "arch/families/arm_classify.h"

/* Whether `count` double registers from `first` on leave out d8 to d15. */
static bool are_caller_saved(uint32_t first, uint32_t count)
{
    return first >= 16 || first + count <= 8;
}

/* A register is named by four bits and one more, which is the highest of a double register's number
 * and the lowest of a single's. Two singles make a double. */
static bool operand_is_caller_saved(uint32_t four, uint32_t one, bool is_double, uint32_t count)
{
    return is_double ? are_caller_saved(one << 4 | four, count)
                     : are_caller_saved(four, (one + count + 1) / 2);
}

static bool result_is_caller_saved(uint32_t word, bool is_double, uint32_t count)
{
    return operand_is_caller_saved(wk_bits(word, 15, 12), word >> 22 & 1, is_double, count);
}

static bool vfp_preserves_others(uint32_t word)
{
    const bool is_double = word >> 8 & 1;
    const bool loads = word >> 20 & 1;       /* from memory, or into a general register */
    if ((word & 0x0f000010) == 0x0e000000) { /* arithmetic */
        const bool converts = (word & 0x00b00040) == 0x00b00040 && wk_bits(word, 19, 17) != 0;
        const bool compares = converts && wk_bits(word, 19, 17) == 2 && word >> 28 != 0xf;
        return compares || result_is_caller_saved(word, is_double && !converts, 1);
    }
    if ((word & 0x0f000000) == 0x0e000000) /* to or from one general register */
        return loads || operand_is_caller_saved(wk_bits(word, 19, 16), word >> 7 & 1, is_double, 1);
    if ((word & 0x0fe00000) == 0x0c400000) /* to or from two */
        return loads ||
               operand_is_caller_saved(word & 15, word >> 5 & 1, is_double, is_double ? 1 : 2);
    const bool is_one_register = (word & 0x01200000) == 0x01000000; /* vldr, not vldm */
    return !loads || result_is_caller_saved(word, is_double,
                                            is_one_register ? 1 : (word & 0xff) >> is_double);
}

/* msr, cps, and returns from exceptions, which may change the mode. */
static bool is_privileged(uint32_t word)
{
    if (word >> 28 == 0xf) /* but for preloads, barriers and blx */
        return !(word >> 26 & 1) && wk_bits(word, 27, 25) != 5;
    const bool is_msr = (word & 0x0db00000) == 0x01200000 &&
                        (word >> 25 & 1 ? wk_bits(word, 19, 16) != 0 : wk_bits(word, 7, 4) == 0);
    const bool is_monitor_call = (word & 0x0f9000e0) == 0x01000060; /* eret, bkpt, hvc, smc */
    const bool restores_status =
        (word & 0x0c10f000) == 0x0010f000 || (word & 0x0e400000) == 0x08400000;
    return is_msr || is_monitor_call || restores_status;
}

bool wk_arm_preserves_others(uint32_t word)
{
    if (word >> 25 == 0x79) { /* NEON arithmetic; vswp, vtrn, vuzp and vzip write both operands */
        const bool permutes = (word & 0x01b30e10) == 0x01b20000;
        return result_is_caller_saved(word, true, 1) &&
               (!permutes || operand_is_caller_saved(word & 15, word >> 5 & 1, true, 1));
    }
    if ((word & 0xff100000) == 0xf4000000) /* NEON stores, and loads of up to four, a gap apart */
        return !(word >> 21 & 1) || result_is_caller_saved(word, true, 7);
    if (wk_bits(word, 27, 26) != 3)
        return !is_privileged(word);
    if (wk_bits(word, 27, 24) == 0xf) /* svc */
        return false;
    /* Coprocessors 10 and 11 are floating point, and `mrc p15` reads the thread pointer. */
    return wk_bits(word, 11, 9) == 5 ? vfp_preserves_others(word)
                                     : (word & 0x0f100f10) == 0x0e100f10;
}

int32_t wk_arm_float_copy(uint32_t word)
{
    enum {
        FIRST_SINGLE = 64,
        FIRST_DOUBLE = 256,
    };
    const uint32_t vorr = word & 0xffb00f10;
    if ((word & 0x0fbf0fd0) == 0x0eb00b40 || vorr == 0xf2200110 || vorr == 0xef200110)
        return FIRST_DOUBLE + (int32_t)((word >> 22 & 1) << 4 | wk_bits(word, 15, 12));
    if ((word & 0x0ff00fd0) == 0x0c400b10) /* from two general registers */
        return FIRST_DOUBLE + (int32_t)((word >> 5 & 1) << 4 | (word & 15));
    return (word & 0x0ff00f7f) == 0x0e000a10
               ? FIRST_SINGLE + (int32_t)(wk_bits(word, 19, 16) << 1 | (word >> 7 & 1))
               : WK_REG_NONE;
}
