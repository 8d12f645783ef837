/* A model of a process in Erlang's classic BEAM interpreter. docs/runtimes.md describes it. */
#ifndef WK_RUNTIME_BEAM_H
#define WK_RUNTIME_BEAM_H

#include "runtime/runtime.h"

extern const struct wk_runtime wk_beam_runtime;
extern const struct wk_vocabulary wk_beam_vocabulary;

enum wk_beam_setting {
    WK_BEAM_CLEAR_CP,
};

enum wk_beam_attribute {
    WK_BEAM_CODE, /* enum wk_beam_code */
    WK_BEAM_SLOTS,
};

enum wk_beam_code {
    WK_BEAM_ERLANG,
    WK_BEAM_BUILTIN,
};

/* Indexes of wk_beam_vocabulary.statements. A callee is the first field, and the slot of a catch
 * the second. */
enum wk_beam_statement {
    WK_BEAM_CALL,
    WK_BEAM_TAIL,
    WK_BEAM_CATCH,
    WK_BEAM_YIELD,
    WK_BEAM_RETURN,
};

enum wk_beam_stub {
    WK_BEAM_SENTINEL = WK_STUB(0),
};

#endif
