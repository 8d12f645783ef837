/* What A32 and Thumb share: one machine, one register file, and the plan of each operation. */
#ifndef WK_ARCH_FAMILIES_ARM_H
#define WK_ARCH_FAMILIES_ARM_H

#include "arch/encode.h"

enum {
    WK_ARM_FP = 11,
    WK_ARM_IP = 12,
    WK_ARM_SP = 13,
    WK_ARM_LR = 14,
    WK_ARM_PC = 15,
};

/* The AAPCS, for descriptors. */
extern const struct wk_other_register wk_arm_others[8];
extern const struct wk_convention wk_arm_convention;
#define WK_ARM_SAVED WK_SAVED(4, 5, 6, 7, 8, 9, 10, 11), WK_OTHERS(wk_arm_others)

/* The flow of loading pc among the registers in `mask`. */
enum wk_flow wk_arm_flow_of_multiple_load(uint32_t base, uint32_t mask);
/* Adds the flag that every computed jump has here: `mov lr, pc` may come before it. */
struct wk_instruction wk_arm_classified(enum wk_flow flow, uint32_t size);

/* Each of these adds one instruction and states no effects; false means that no one instruction
 * does the job, and nothing was added. */
struct wk_arm_encoder {
    bool computes_into_sp; /* Thumb can only add to sp, or move to it */
    void (*move)(struct wk_code *code, uint32_t to, uint32_t from);
    /* movw, or with `top` movt. */
    void (*move_half)(struct wk_code *code, uint32_t to, uint32_t half, bool top);
    bool (*add)(struct wk_code *code, uint32_t to, uint32_t from, int64_t amount);
    void (*add_ip)(struct wk_code *code, uint32_t to, uint32_t from);
    void (*clear_bits)(struct wk_code *code, uint32_t reg, uint32_t mask);
    bool (*access)(struct wk_code *code, bool load, uint32_t reg, uint32_t base, int64_t offset);
    /* A push or pop of the registers in `mask`, on any base. */
    void (*multiple)(struct wk_code *code, bool load, uint32_t base, uint32_t mask);
    /* Any 32-bit instruction, as the manual writes it. */
    void (*wide)(struct wk_code *code, uint32_t bits);
    /* Branches and the other operations that need no plan, whole. */
    bool (*other)(struct wk_code *code, const struct wk_op *op);
};

bool wk_arm_family_emit(const struct wk_arm_encoder *encoder, struct wk_code *code,
                        const struct wk_op *op);

#endif
