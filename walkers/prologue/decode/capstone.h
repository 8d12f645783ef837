/* What the decoders that rest on capstone share. */
#ifndef WK_WALKERS_PROLOGUE_CAPSTONE_H
#define WK_WALKERS_PROLOGUE_CAPSTONE_H

#include "decode.h"

#include <capstone/capstone.h>

/* Sets out->size. The caller releases the result with cs_free; NULL if the bytes are unknown. */
cs_insn *wk_capstone_decode(const struct wk_decoder_input *input, cs_arch arch, cs_mode mode,
                            struct wk_decoded *out);

/* Clobbers each register that the instruction writes. `number_of` gives DWARF numbers. */
void wk_capstone_clobber(const struct wk_decoder_input *input, const cs_insn *instruction,
                         int32_t (*number_of)(uint32_t reg), struct wk_decoded *out);

#endif
