/* Substitutes for x86. Most run the guest's instruction on the host, in a stub that is encoded
 * afresh from its operands. No address of the guest's reaches a stub: it works on a frame, into
 * which a memory operand is copied once it has been checked. */
#ifndef WK_EMULATOR_X86_X86_H
#define WK_EMULATOR_X86_X86_H

#include "arch/families/x86_read.h"
#include "emulator/cpu.h"

/* Features: what cpuid reports, and what a host needs. */

enum wk_x86_feature {
    WK_X86_HOST = 1 << 0, /* any x86-64 processor */
    WK_X86_SSE3 = 1 << 1,
    WK_X86_SSSE3 = 1 << 2,
    WK_X86_SSE41 = 1 << 3,
    WK_X86_SSE42 = 1 << 4,
    WK_X86_CX16 = 1 << 5,
    WK_X86_POPCNT = 1 << 6,
    WK_X86_AES = 1 << 7,
    WK_X86_PCLMUL = 1 << 8,
    WK_X86_MOVBE = 1 << 9,
    WK_X86_LZCNT = 1 << 10,
    WK_X86_BMI1 = 1 << 11,
    WK_X86_BMI2 = 1 << 12,
    WK_X86_ADX = 1 << 13,
    WK_X86_AVX = 1 << 14, /* with xsave */
    WK_X86_AVX2 = 1 << 15,
    WK_X86_F16C = 1 << 16,
    WK_X86_FMA = 1 << 17,
    WK_X86_AVX512 = 1 << 18, /* F, BW, CD, DQ and VL */
    WK_X86_SHA = 1 << 19,
    WK_X86_VAES = 1 << 20,
    WK_X86_VPCLMUL = 1 << 21,
    WK_X86_GFNI = 1 << 22,
    WK_X86_IFMA = 1 << 23,
    WK_X86_VBMI = 1 << 24,
    WK_X86_VBMI2 = 1 << 25,
    WK_X86_VNNI = 1 << 26,
    WK_X86_BITALG = 1 << 27,
    WK_X86_VPOPCNT = 1 << 28,
    WK_X86_AVX_VNNI = 1 << 29,
    WK_X86_BF16 = 1 << 30,
};

/* None where the host is not x86-64. */
uint32_t wk_x86_host_features(void);
/* Tests put features here that the host is to seem to lack. */
extern uint32_t wk_x86_hidden_features;
bool wk_x86_can_be(enum wk_model model, struct wk_error *error);
void wk_x86_hook_cpuid(struct wk_emulator *emulator);

/* The parts of an xsave area, as bits of XCR0. */
enum wk_x86_component {
    WK_X86_X87_STATE,
    WK_X86_SSE_STATE,
    WK_X86_YMM_STATE,
    WK_X86_MASK_STATE = 5,
    WK_X86_ZMM_STATE,
    WK_X86_HIGH_STATE,
    WK_X86_COMPONENTS,
};

struct wk_x86_span {
    uint64_t start, end;
};

/* Offsets in an xsave area; empty for the first two, which share the layout of fxsave. */
extern const struct wk_x86_span wk_x86_component_places[WK_X86_COMPONENTS];
/* 0 if the model has no xsave. */
uint32_t wk_x86_xcr0(enum wk_model model);

#define WK_X86_NO_XSAVE " (it needs --cpu x86-64-v3 or later)"
#define WK_X86_MISALIGNED "a misaligned address"

/* Registers. */

#define WK_XMM_SIZE 16
#define WK_ZMM_SIZE 64
#define WK_UNICORN_VECTORS 16

/* The emulator's `extra`. Unicorn has the true low 16 bytes of the first 16 vectors. */
struct wk_x86_vectors {
    uint8_t vectors[32][WK_ZMM_SIZE];
    uint64_t masks[8];
};

static inline struct wk_x86_vectors *wk_x86_vectors(struct wk_emulator *emulator)
{
    if (!emulator->extra)
        emulator->extra = WK_NEW(struct wk_x86_vectors);
    return emulator->extra;
}

static inline bool wk_x86_is_64_bit(const struct wk_emulator *emulator)
{
    return emulator->cpu->mode == UC_MODE_64;
}

/* Of those that instructions without EVEX can name. */
static inline int32_t wk_x86_vector_count(const struct wk_emulator *emulator)
{
    return wk_x86_is_64_bit(emulator) ? WK_UNICORN_VECTORS : 8;
}

/* The top bit of each of `count` elements. */
static inline uint64_t wk_x86_sign_bits(const uint8_t *vector, size_t element_size, size_t count)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= (uint64_t)(vector[(i + 1) * element_size - 1] >> 7) << i;
    return bits;
}

/* Unicorn's id for the general register that holds this one. */
int wk_x86_general_id(const struct wk_emulator *emulator, ZydisRegister reg);
/* The whole of that register. */
uint64_t wk_x86_get(struct wk_emulator *emulator, ZydisRegister reg);
/* As an instruction writes it: 32 bits clear the rest, and 16 keep it. */
void wk_x86_set(struct wk_emulator *emulator, ZydisRegister reg, uint64_t value);
/* All of a vector register, brought up to date. After a change to it, wk_x86_vector_changed. */
uint8_t *wk_x86_vector(struct wk_emulator *emulator, int32_t number);
void wk_x86_vector_changed(struct wk_emulator *emulator, int32_t number);
/* Sets the arithmetic flags among `changed`. */
void wk_x86_set_flags(struct wk_emulator *emulator, uint32_t changed, uint32_t values);

#define WK_X86_ARITHMETIC_FLAGS 0x8d5U

/* Instructions. */

/* A memory operand, with Unicorn's ids. An id of 0 adds nothing. */
struct wk_x86_address {
    int base, index, segment;
    uint8_t scale;
    bool is_relative; /* to the next instruction */
    uint64_t displacement;
    uint64_t mask; /* of the offset's width */
};

struct wk_x86_address wk_x86_address_of(const struct wk_emulator *emulator,
                                        const struct wk_x86_instruction *instruction,
                                        const ZydisDecodedOperand *operand);
/* `index` stands in for a vector's element; it is 0 otherwise. */
uint64_t wk_x86_resolve(struct wk_emulator *emulator, const struct wk_substitute *substitute,
                        const struct wk_x86_address *address, uint64_t index);

extern const struct wk_decoder wk_x86_decoder;
/* Outside a Linux process nothing is substituted, so what would be is refused. */
const char *wk_x86_vet(struct wk_emulator *emulator, const uint8_t *code, uint32_t variants);
/* What the host needs in order to run it; 0 if it is not on the allow-list. */
uint32_t wk_x86_needs(const struct wk_x86_instruction *instruction);

/* A substitute that is written in C. */
struct wk_x86_routine {
    struct wk_substitute substitute;
    ZydisMnemonic mnemonic;
    ZydisDecodedOperand operands[3]; /* the first of the instruction's */
    struct wk_x86_address address;   /* of the one in memory */
};

typedef bool wk_x86_run(struct wk_emulator *emulator, struct wk_substitute *routine);
wk_x86_run wk_x86_read_counter, wk_x86_read_random, wk_x86_read_processor, wk_x86_count_bits,
    wk_x86_zero_vectors, wk_x86_gather_or_scatter, wk_x86_get_xcr0, wk_x86_save_state,
    wk_x86_restore_state;

/* A substitute that runs on the host. NULL if its operands are not all of a kind that a frame has.
 */
struct wk_substitute *wk_x86_on_host(struct wk_emulator *emulator,
                                     const struct wk_x86_instruction *instruction);

#endif
