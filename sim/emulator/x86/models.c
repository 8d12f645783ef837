/* The processors that a guest can be told it has, and the one that the host has. */
#include "emulator/x86/x86.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

enum {
    EAX,
    EBX,
    ECX,
    EDX,
};

#define EXTENDED 0x80000000U
#define XSAVE_LEAF 0xdU
#define AVX_XCR0 0x07U
#define AVX512_XCR0 0xe7U

static const struct {
    const char *name;
    enum wk_x86_feature feature;
    uint32_t leaf, subleaf, output, bits;
} features[] = {
    {"SSE3", WK_X86_SSE3, 1, 0, ECX, 1 << 0},
    {"PCLMULQDQ", WK_X86_PCLMUL, 1, 0, ECX, 1 << 1},
    {"SSSE3", WK_X86_SSSE3, 1, 0, ECX, 1 << 9},
    {"FMA", WK_X86_FMA, 1, 0, ECX, 1 << 12},
    {"CMPXCHG16B", WK_X86_CX16, 1, 0, ECX, 1 << 13},
    {"SSE4.1", WK_X86_SSE41, 1, 0, ECX, 1 << 19},
    {"SSE4.2", WK_X86_SSE42, 1, 0, ECX, 1 << 20},
    {"MOVBE", WK_X86_MOVBE, 1, 0, ECX, 1 << 22},
    {"POPCNT", WK_X86_POPCNT, 1, 0, ECX, 1 << 23},
    {"AES", WK_X86_AES, 1, 0, ECX, 1 << 25},
    {"AVX", WK_X86_AVX, 1, 0, ECX, 7 << 26},
    {"F16C", WK_X86_F16C, 1, 0, ECX, 1 << 29},
    {"BMI1", WK_X86_BMI1, 7, 0, EBX, 1 << 3},
    {"AVX2", WK_X86_AVX2, 7, 0, EBX, 1 << 5},
    {"BMI2", WK_X86_BMI2, 7, 0, EBX, 1 << 8},
    {"AVX-512", WK_X86_AVX512, 7, 0, EBX, 3 << 16 | 1 << 28 | 3U << 30},
    {"ADX", WK_X86_ADX, 7, 0, EBX, 1 << 19},
    {"AVX512-IFMA", WK_X86_IFMA, 7, 0, EBX, 1 << 21},
    {"SHA", WK_X86_SHA, 7, 0, EBX, 1 << 29},
    {"AVX512-VBMI", WK_X86_VBMI, 7, 0, ECX, 1 << 1},
    {"AVX512-VBMI2", WK_X86_VBMI2, 7, 0, ECX, 1 << 6},
    {"GFNI", WK_X86_GFNI, 7, 0, ECX, 1 << 8},
    {"VAES", WK_X86_VAES, 7, 0, ECX, 1 << 9},
    {"VPCLMULQDQ", WK_X86_VPCLMUL, 7, 0, ECX, 1 << 10},
    {"AVX512-VNNI", WK_X86_VNNI, 7, 0, ECX, 1 << 11},
    {"AVX512-BITALG", WK_X86_BITALG, 7, 0, ECX, 1 << 12},
    {"AVX512-VPOPCNTDQ", WK_X86_VPOPCNT, 7, 0, ECX, 1 << 14},
    {"AVX-VNNI", WK_X86_AVX_VNNI, 7, 1, EAX, 1 << 4},
    {"AVX512-BF16", WK_X86_BF16, 7, 1, EAX, 1 << 5},
    {"LZCNT", WK_X86_LZCNT, EXTENDED + 1, 0, ECX, 1 << 5},
};

/* Unicorn and the routines in C serve V2 without the host. */
enum {
    V2 = WK_X86_SSE3 | WK_X86_SSSE3 | WK_X86_SSE41 | WK_X86_SSE42 | WK_X86_CX16 | WK_X86_POPCNT |
         WK_X86_AES,
    V3 = V2 | WK_X86_PCLMUL | WK_X86_MOVBE | WK_X86_LZCNT | WK_X86_BMI1 | WK_X86_BMI2 | WK_X86_AVX |
         WK_X86_AVX2 | WK_X86_F16C | WK_X86_FMA,
    V4 = V3 | WK_X86_AVX512,
    ZEN3 = V3 | WK_X86_ADX | WK_X86_SHA | WK_X86_VAES | WK_X86_VPCLMUL,
    ICELAKE = V4 | ZEN3 | WK_X86_GFNI | WK_X86_IFMA | WK_X86_VBMI | WK_X86_VBMI2 | WK_X86_VNNI |
              WK_X86_BITALG | WK_X86_VPOPCNT,
};

static const uint32_t models[WK_MODEL_COUNT] = {
    [WK_MODEL_DEFAULT] = V2, [WK_MODEL_V2] = V2,     [WK_MODEL_V3] = V3,
    [WK_MODEL_V4] = V4,      [WK_MODEL_ZEN3] = ZEN3, [WK_MODEL_ICELAKE] = ICELAKE,
};

const struct wk_x86_span wk_x86_component_places[WK_X86_COMPONENTS] = {
    [WK_X86_YMM_STATE] = {576, 832},
    [WK_X86_MASK_STATE] = {1088, 1152},
    [WK_X86_ZMM_STATE] = {1152, 1664},
    [WK_X86_HIGH_STATE] = {1664, 2688},
};

uint32_t wk_x86_hidden_features;

#ifdef __x86_64__
static uint32_t ask_host(void)
{
    uint32_t found = WK_X86_HOST;
    for (size_t i = 0; i < WK_COUNT(features); i++) {
        uint32_t out[4] = {0};
        __get_cpuid_count(features[i].leaf, features[i].subleaf, &out[EAX], &out[EBX], &out[ECX],
                          &out[EDX]);
        if ((out[features[i].output] & features[i].bits) == features[i].bits)
            found |= features[i].feature;
    }
    /* The kernel must keep the registers, too. */
    uint32_t xcr0 = 0;
    if (found & WK_X86_AVX)
        __asm__("xgetbv" : "=a"(xcr0) : "c"(0) : "edx");
    if ((xcr0 & AVX_XCR0) != AVX_XCR0)
        found &= ~(uint32_t)WK_X86_AVX;
    if ((xcr0 & AVX512_XCR0) != AVX512_XCR0)
        found &= ~(uint32_t)WK_X86_AVX512;
    return found;
}
#else
static uint32_t ask_host(void)
{
    return 0;
}
#endif

uint32_t wk_x86_host_features(void)
{
    /* In a virtual machine, asking takes as long as a small program runs. */
    static _Atomic uint32_t known;
    if (!known)
        known = ask_host();
    return known & ~wk_x86_hidden_features;
}

bool wk_x86_can_be(enum wk_model model, struct wk_error *error)
{
    const uint32_t needed = models[model] & ~(uint32_t)V2;
    const uint32_t lacking = needed ? needed & ~wk_x86_host_features() : 0;
    if (!lacking)
        return true;
    wk_fail(error, "--cpu: that model runs on this machine's own processor, which lacks");
    for (size_t i = 0; i < WK_COUNT(features); i++)
        if (lacking & features[i].feature)
            wk_fail(error, "%s %s", error->message, features[i].name);
    return false;
}

uint32_t wk_x86_xcr0(enum wk_model model)
{
    if (models[model] & WK_X86_AVX512)
        return AVX512_XCR0;
    return models[model] & WK_X86_AVX ? AVX_XCR0 : 0;
}

static void describe_xsave(uint32_t xcr0, uint32_t subleaf, uint32_t *out)
{
    if (subleaf == 0) {
        out[EAX] = xcr0;
        out[EBX] = out[ECX] = (uint32_t)wk_x86_component_places[31 - __builtin_clz(xcr0)].end;
    } else if (subleaf < WK_X86_COMPONENTS && xcr0 >> subleaf & 1) {
        const struct wk_x86_span place = wk_x86_component_places[subleaf];
        out[EAX] = (uint32_t)(place.end - place.start);
        out[EBX] = (uint32_t)place.start;
    }
}

/* Nothing here depends on the host, or on the version of Unicorn. */
static void describe(enum wk_model model, uint32_t leaf, uint32_t subleaf, uint32_t *out)
{
    static const struct {
        uint32_t leaf;
        uint32_t out[4];
    } common[] = {
        {0, {1, 0x68747541, 0x444d4163, 0x69746e65}}, /* "AuthenticAMD" */
        {1, {0x00100f00, 0x00010800, 0, 0x0788a179}},
        {EXTENDED, {EXTENDED + 6, 0, 0, 0}},
        {EXTENDED + 1, {0, 0, 0x00000001, 0x20100800}},
        {EXTENDED + 5, {0, 0, 0x40020140, 0x40020140}}, /* 64 KiB first-level caches */
        {EXTENDED + 6, {0, 0, 0x02008140, 0x00808140}}, /* 512 KiB and 16 MiB */
    };
    for (size_t i = 0; i < WK_COUNT(common); i++)
        if (common[i].leaf == leaf)
            memcpy(out, common[i].out, sizeof common[i].out);
    for (size_t i = 0; i < WK_COUNT(features); i++)
        if (models[model] & features[i].feature && features[i].leaf == leaf &&
            (leaf != 7 || features[i].subleaf == subleaf))
            out[features[i].output] |= features[i].bits;
    const uint32_t xcr0 = wk_x86_xcr0(model);
    if (xcr0 && leaf == 0)
        out[EAX] = XSAVE_LEAF;
    if (xcr0 && leaf == XSAVE_LEAF)
        describe_xsave(xcr0, subleaf, out);
}

static int answer_cpuid(uc_engine *engine, void *context)
{
    (void)engine;
    static const ZydisRegister outputs[] = {ZYDIS_REGISTER_EAX, ZYDIS_REGISTER_EBX,
                                            ZYDIS_REGISTER_ECX, ZYDIS_REGISTER_EDX};
    struct wk_emulator *emulator = context;
    uint32_t out[4] = {0};
    describe(emulator->model, (uint32_t)wk_x86_get(emulator, ZYDIS_REGISTER_EAX),
             (uint32_t)wk_x86_get(emulator, ZYDIS_REGISTER_ECX), out);
    for (size_t i = 0; i < WK_COUNT(outputs); i++)
        wk_x86_set(emulator, outputs[i], out[i]);
    return true;
}

void wk_x86_hook_cpuid(struct wk_emulator *emulator)
{
    uc_hook hook;
    uc_hook_add(emulator->engine, &hook, UC_HOOK_INSN, answer_cpuid, emulator, 1, 0,
                UC_X86_INS_CPUID);
}
