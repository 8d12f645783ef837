/* A model of the control frames of Ruby's MRI. docs/runtimes.md describes it. */
#ifndef WK_RUNTIME_RUBY_H
#define WK_RUNTIME_RUBY_H

#include "runtime/runtime.h"

extern const struct wk_runtime wk_ruby_runtime;
extern const struct wk_vocabulary wk_ruby_vocabulary;

enum wk_ruby_attribute {
    WK_RUBY_CODE, /* enum wk_ruby_code */
    WK_RUBY_RECEIVER,
    WK_RUBY_HOOK,
};

enum wk_ruby_code {
    WK_RUBY_METHOD,
    WK_RUBY_C_METHOD,
};

/* Indexes of wk_ruby_vocabulary.statements. */
enum wk_ruby_statement {
    WK_RUBY_CALL,
    WK_RUBY_RETURN,
};

enum wk_ruby_stub {
    WK_RUBY_CALL_HOOK = WK_STUB(0),
    WK_RUBY_C_CALL_HOOK = WK_STUB(1),
};

#endif
