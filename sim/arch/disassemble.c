#include "arch/arch.h"

#include "arch/families/x86_read.h"
#include "base/map.h"

#include <capstone/capstone.h>
#include <stdio.h>

struct decoder {
    csh handle;
    cs_insn *instruction; /* NULL if capstone would not open */
};

struct wk_disassembler {
    struct wk_map decoders; /* by capstone's architecture and mode */
};

struct wk_disassembler *wk_disassembler_create(void)
{
    return WK_NEW(struct wk_disassembler);
}

static void destroy_decoder(void *value)
{
    struct decoder *decoder = value;
    if (decoder->instruction) {
        cs_free(decoder->instruction, 1);
        cs_close(&decoder->handle);
    }
    free(decoder);
}

void wk_disassembler_destroy(struct wk_disassembler *disassembler)
{
    if (!disassembler)
        return;
    wk_map_clear(&disassembler->decoders, destroy_decoder);
    free(disassembler);
}

static struct decoder *decoder_for(struct wk_disassembler *disassembler, const struct wk_arch *arch)
{
    const uint64_t key = (uint64_t)(uint32_t)arch->capstone_arch << 32 | arch->capstone_mode;
    struct decoder *decoder = wk_map_get(&disassembler->decoders, key);
    if (decoder)
        return decoder;
    decoder = WK_NEW(struct decoder);
    if (arch->capstone_arch >= 0 &&
        cs_open((cs_arch)arch->capstone_arch, (cs_mode)arch->capstone_mode, &decoder->handle) ==
            CS_ERR_OK)
        decoder->instruction = cs_malloc(decoder->handle);
    wk_map_put(&disassembler->decoders, key, decoder);
    return decoder;
}

/* As a directive that assembles to the same bytes. */
static uint32_t write_raw(const struct wk_arch *arch, const uint8_t *code, size_t available,
                          char *text, size_t text_size)
{
    uint32_t size = arch->classify(code, available, arch->instruction_alignment).size;
    if (size == 0 || size > available)
        size = 1;
    const uint32_t unit = size == 4 ? 4 : size % 2 == 0 ? 2 : 1;
    size_t used = (size_t)snprintf(text, text_size, "%s",
                                   unit == 4   ? ".4byte"
                                   : unit == 2 ? ".2byte"
                                               : ".byte");
    for (uint32_t at = 0; at < size && used < text_size; at += unit) {
        uint32_t value = 0;
        for (uint32_t i = 0; i < unit; i++)
            value = value << 8 | code[at + (arch->target.big_endian ? i : unit - 1 - i)];
        used += (size_t)snprintf(text + used, text_size - used, "%s 0x%0*x", at ? "," : "",
                                 (int)unit * 2, value);
    }
    return size;
}

/* Capstone 4 knows little of AVX-512 and what came with it, and misreads some of that. This gives
 * the size of such an instruction, in capstone's style, and 0 for any other. */
static uint32_t write_modern_x86(const struct wk_arch *arch, const uint8_t *code, size_t available,
                                 char *text, size_t text_size)
{
    struct wk_x86_instruction found;
    if (!wk_x86_read(arch->target.word_size == 8, code, available, &found) ||
        (found.info.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
         found.info.meta.isa_set != ZYDIS_ISA_SET_GFNI))
        return 0;
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_SIZE, ZYAN_TRUE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    char whole[160];
    ZydisFormatterFormatInstruction(&formatter, &found.info, found.operands,
                                    found.info.operand_count_visible, whole, sizeof whole,
                                    ZYDIS_RUNTIME_ADDRESS_NONE, NULL);
    snprintf(text, text_size, "%s", whole);
    return found.info.length;
}

uint32_t wk_disassemble(struct wk_disassembler *disassembler, const struct wk_arch *arch,
                        const uint8_t *code, size_t available, uint64_t address, char *text,
                        size_t text_size)
{
    if (available == 0) {
        snprintf(text, text_size, "(no code)");
        return 0;
    }
    const uint32_t size = arch->capstone_arch == CS_ARCH_X86
                              ? write_modern_x86(arch, code, available, text, text_size)
                              : 0;
    if (size)
        return size;
    const struct decoder *decoder = decoder_for(disassembler, arch);
    cs_insn *found = decoder->instruction;
    const uint8_t *cursor = code;
    size_t left = available;
    if (!found || !cs_disasm_iter(decoder->handle, &cursor, &left, &address, found))
        return write_raw(arch, code, available, text, text_size);
    snprintf(text, text_size, "%s%s%s", found->mnemonic, found->op_str[0] ? " " : "",
             found->op_str);
    return found->size;
}

const char *wk_disassembler_note(const struct wk_arch *arch)
{
    if (arch->capstone_arch >= 0 && cs_support(arch->capstone_arch))
        return NULL;
    return "Instructions are shown as raw words: this build's capstone cannot decode them "
           "(RISC-V needs capstone 5). Verdicts do not depend on it.";
}
