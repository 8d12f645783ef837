/* Forced execution of one function: every way through it, as a tree of states. */
#ifndef WK_AUDIT_EXPLORE_H
#define WK_AUDIT_EXPLORE_H

#include "audit/sandbox.h"
#include "audit/survey.h"
#include "tables/tables.h"

/* How control came to an instruction. */
enum wk_edge {
    WK_EDGE_ONWARD,
    WK_EDGE_TAKEN,
    WK_EDGE_NOT_TAKEN,
    WK_EDGE_AFTER_CALL,
    WK_EDGE_CASE,
    WK_EDGE_EXCEPTION,
};

/* How likely it is that no run ever takes an edge. */
enum wk_doubt {
    WK_DOUBT_NONE,
    WK_DOUBT_SLIGHT,      /* after a callee that returns elsewhere, where a case may start */
    WK_DOUBT_SHARED_CODE, /* after such a callee, into code that a jump leads to as well */
    WK_DOUBT_CALLEE,      /* after a callee of which nothing is known */
    WK_DOUBT_CASE,        /* from an indirect jump, to code that nothing else leads to */
    WK_DOUBT_BOTH,        /* after an unknown callee, into shared code */
    WK_DOUBT_GRAVE,       /* after a callee that seems never to return */
};

/* What a rule could depend on. */
struct wk_frame_shape {
    uint64_t sp;
    uint64_t anchor;   /* fp, if it is in use as a frame pointer */
    uint64_t slots;    /* a hash of where heirlooms are saved */
    uint64_t saved;    /* which those are */
    uint64_t in_place; /* the heirlooms that are in their own registers */
};

enum wk_fate {
    WK_FATE_RETURNS = 1 << 0, /* a way from here gets back to the caller, or to a tail call */
    WK_FATE_STRAYS = 1 << 1,  /* a way from here ends as no function does */
};

/* An instruction that is about to run. Index 0 stands for no node. */
struct wk_arrival {
    uint64_t pc; /* with its mode bit */
    uint32_t size;
    uint32_t state;
    uint32_t parent;
    uint32_t earlier_visit;
    uint32_t trial;
    uint32_t nearest_doubt; /* this node or an ancestor, whose edge is doubted */
    uint64_t edge_key;      /* by which that edge can be banned */
    enum wk_edge edge;
    enum wk_doubt doubt;
    bool callee_may_pop;  /* after a call: nothing shows whether it removes an argument */
    bool has_known_frame; /* an earlier visit had the same, and this one is only a harder test */
    bool is_return;
    bool is_trusted;
    uint32_t fate;
    uint64_t changed; /* where a way ends: the registers that it does not hand back */
    struct wk_frame_shape shape;
};

struct wk_exploration {
    WK_ARRAY(struct wk_arrival) nodes;
    WK_ARRAY(const struct wk_piece *) tail_callees;
    bool was_cut_off;
    bool has_return; /* and not only tail calls */
    /* It behaves as a function does. A fragment that is entered as one does not. */
    bool is_plausible;
    uint64_t unrestored; /* registers that no rule is required to recover */
    uint64_t handed_back_changed;
    uint32_t changing_return; /* a node that does that */
};

struct wk_explorer;

/* `rules` and `snapshot` say only how far an exception moves sp. */
struct wk_explorer *wk_explorer_create(const struct wk_survey *survey, struct wk_sandbox *sandbox,
                                       struct wk_tables *rules, struct wk_snapshot *snapshot);
void wk_explorer_destroy(struct wk_explorer *explorer);

/* `entry` is in the piece, and has its mode bit. The trace, and the sandbox's history, last until
 * the next call. */
const struct wk_exploration *wk_explore_function(struct wk_explorer *explorer,
                                                 const struct wk_piece *piece, uint64_t entry,
                                                 uint64_t most_steps);

#endif
