/* The inside of an exploration. paths.c runs one path; transfers.c decides where calls, jumps and
 * returns lead; visits.c compares paths that meet; explore.c tries the doubted edges. */
#ifndef WK_AUDIT_EXPLORER_H
#define WK_AUDIT_EXPLORER_H

#include "audit/explore.h"

/* A place to go on from, and how it was reached. */
struct wk_path {
    uint64_t pc;
    uint32_t parent;
    uint32_t state;
    enum wk_edge edge;
    enum wk_doubt doubt;
    uint64_t edge_key;
    bool callee_may_pop;
    bool had_frame;
    bool sp_varies;   /* it has been set from another register */
    bool was_aligned; /* sp, at the last call of an unknown callee */
    uint8_t if_then;  /* what is left of Thumb's IT block */
    uint8_t assumed;  /* the ARM condition that is taken to hold, or WK_ALWAYS */
    bool assumed_by_branch;
    bool has_flags; /* those under which its branch would have gone this way */
    uint8_t flags;
    uint64_t hidden; /* heirlooms that a skipped instruction may have copied */
};

/* An edge that waits until all surer ones have been followed. */
struct wk_doubted_edge {
    struct wk_path path;
    struct wk_frame_shape shape;
    uint32_t taken_in; /* a trial, or 0 */
};

/* An indirect jump, from which cases may be reached. */
struct wk_dispatch {
    struct wk_path path;
    struct wk_frame_shape shape;
    bool is_tail_call; /* most likely, since a frame has been taken down for it */
};

/* Where the search for code that nothing leads to has got to. */
struct wk_orphan_search {
    size_t piece;
    uint64_t address;
    size_t dispatches; /* as many as there were when this round began */
};

/* All that one guess leads to. It can be taken back, with every later one. */
struct wk_edge_trial {
    size_t nodes;
    size_t joins;
    size_t guesses;
    size_t dispatches;
    size_t entered;
    struct wk_orphan_search search;
};

struct wk_join {
    uint32_t from;
    uint32_t to;
};

/* What is to be done with the running path. */
enum wk_move {
    WK_MOVE_END,
    WK_MOVE_ADVANCE, /* it stands at a new pc */
    WK_MOVE_EXECUTE, /* the emulator is to run `decoded` */
};

struct wk_explorer {
    const struct wk_survey *survey;
    struct wk_sandbox *sandbox;
    struct wk_tables *rules;
    struct wk_snapshot *snapshot;
    struct wk_exploration trace;
    uint32_t *visits;      /* for each byte of code, its newest node */
    struct wk_map helpers; /* whether a callee is short and straight, and so is run */
    uint64_t steps_left;

    WK_ARRAY(struct wk_path) queue;
    WK_ARRAY(struct wk_doubted_edge) guesses;
    WK_ARRAY(struct wk_dispatch) dispatches;
    WK_ARRAY(struct wk_edge_trial) trials;
    WK_ARRAY(struct wk_join) joins;
    WK_ARRAY(const struct wk_piece *) entered;
    size_t next_guess[WK_DOUBT_GRAVE + 1];
    struct wk_orphan_search search;
    struct wk_map banned;  /* edges, by key */
    struct wk_map popping; /* calls whose callees remove a word, by where they return */

    /* Of the running trial. */
    bool is_spoilt;
    uint32_t spoilt_from; /* the trial to go back to */
    bool is_confirmed;    /* a way through it has returned, or has met older code in agreement */
    bool has_called;
    bool has_called_askew; /* with sp aligned as no compiler leaves it */

    /* Of the running path. */
    struct wk_path path;
    const struct wk_piece *piece;
    uint8_t code[WK_DECODED_BYTES];
    struct wk_course decoded;
    struct wk_stand_in stand_in;
    struct wk_instruction instruction;
    enum wk_move move;
    bool is_in_emulator; /* which runs to the end of the block that it has translated */
    bool is_starting;
    bool is_stopping;
    uint32_t run_start; /* the first node since it was queued, or made a call */
    uint32_t loop_head; /* of a loop that moves sp, and so runs to its end; or 0 */
    uint32_t loop_steps;
    struct {
        bool is_pending; /* its delay slot is running */
        uint64_t pc;
        uint64_t target;
        struct wk_course decoded;
    } branch;
    struct {
        bool is_running;
        struct wk_path path; /* at the call */
        uint64_t callee;
    } helper;
};

/* paths.c */

/* Runs the path until it ends. */
void wk_follow_path(struct wk_explorer *explorer, struct wk_path path);
/* The running path as it would be at another pc. */
struct wk_path wk_path_to(const struct wk_explorer *explorer, uint64_t pc, enum wk_edge edge);

/* transfers.c */

/* Carries out `branch`, whose delay slot has run. */
enum wk_move wk_transfer(struct wk_explorer *explorer);
/* Control goes to an address that came from a register or from memory. */
enum wk_move wk_leave_for(struct wk_explorer *explorer, uint64_t target, bool is_return);
/* The path is outside its piece. False if it ends there. */
bool wk_cross(struct wk_explorer *explorer);
/* Nothing follows the path's last instruction. */
enum wk_move wk_dead_end(struct wk_explorer *explorer);
/* The path ends as no function does. */
enum wk_move wk_stray(struct wk_explorer *explorer);

/* visits.c */

/* 0 unless fp points into the frame. */
uint64_t wk_frame_pointer(const struct wk_explorer *explorer);
struct wk_frame_shape wk_shape_now(const struct wk_explorer *explorer);
bool wk_frames_agree(const struct wk_frame_shape *a, const struct wk_frame_shape *b);
/* Gives the path's instruction a node, if it needs one. False if the path ends there. */
bool wk_visit(struct wk_explorer *explorer);
/* Whether a way after a call is like the visit `known`, but that all visits so far have had the
 * return address in the link register. */
bool wk_only_lacks_link(const struct wk_explorer *explorer, const struct wk_frame_shape *shape,
                        uint32_t known);
void wk_join_at(struct wk_explorer *explorer, uint32_t node);
/* The doubted edge above `node`, and not above `other`, that is likeliest to be false; or 0. */
uint32_t wk_suspect_edge(const struct wk_explorer *explorer, uint32_t node, uint32_t other);
/* These spoil the trial that holds the edge, and the first says whether it found one. */
bool wk_blame_popping(struct wk_explorer *explorer, uint32_t node);
void wk_ban_edge_of(struct wk_explorer *explorer, uint32_t node);

static inline bool wk_is_same_switch(const struct wk_dispatch *a, const struct wk_dispatch *b)
{
    return wk_frames_agree(&a->shape, &b->shape) && a->shape.slots == b->shape.slots;
}

static inline struct wk_arrival *wk_node(const struct wk_explorer *explorer, uint32_t index)
{
    return &explorer->trace.nodes.items[index];
}

/* The address must be in a piece. */
static inline uint32_t *wk_visits_at(const struct wk_explorer *explorer, uint64_t pc)
{
    return &explorer->visits[wk_code_address(explorer->survey, pc) - explorer->survey->span.start];
}

static inline bool wk_piece_holds(const struct wk_explorer *explorer, uint64_t pc)
{
    const uint64_t address = wk_code_address(explorer->survey, pc);
    return address >= explorer->piece->start && address < explorer->piece->end;
}

#endif
