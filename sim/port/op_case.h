/* One emit operation with chosen operands, and what emit.h specifies for it. */
#ifndef WK_PORT_OP_CASE_H
#define WK_PORT_OP_CASE_H

#include "base/random.h"
#include "port/rig.h"

struct wk_op_case {
    const struct wk_arch *arch;
    struct wk_op op;
    uint64_t landing; /* where a transfer goes */
    bool optional;    /* a port may refuse it */
    struct wk_state start;
};

#define WK_OP_KIND_COUNT (WK_OP_STORE_FLOAT + 1)

/* `arch`, `op.kind` and `landing` are given; this chooses the rest. */
void wk_op_case_choose(struct wk_op_case *trial, struct wk_random *random);
/* Such as "push {rbx, rbp} on rsp". The caller frees it. */
char *wk_op_case_describe(const struct wk_op_case *trial);

/* The state after the operation, pc included. `next` is the address after its code. */
void wk_op_case_predict(const struct wk_op_case *trial, uint64_t next, struct wk_state *state);
/* What the operation's one transfer must be classified as, if it has one. */
enum wk_flow wk_op_case_flow(const struct wk_op_case *trial);

#endif
