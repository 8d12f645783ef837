/* In compiled code all ways to an instruction agree about its frame. Where two do not, a doubted
 * edge on one of them is banned. Where neither has one, both are real, and both are checked. */
#include "audit/explorer.h"

enum {
    MAX_FRAMES = 3,
    MAX_LOOP_STEPS = 20000, /* enough to probe the whole stack */
};

uint64_t wk_frame_pointer(const struct wk_explorer *explorer)
{
    const uint32_t mode = wk_mode_of(explorer->survey, explorer->path.pc);
    const uint64_t fp = explorer->sandbox->values[explorer->survey->modes[mode]->target.fp][0];
    return wk_points_into_frame(explorer->sandbox, fp) ? fp : 0;
}

struct wk_frame_shape wk_shape_now(const struct wk_explorer *explorer)
{
    const struct wk_sandbox *sandbox = explorer->sandbox;
    struct wk_frame_shape shape = {.sp = wk_sandbox_sp(sandbox),
                                   .slots = sandbox->slots_hash,
                                   .saved = sandbox->in_slots,
                                   .in_place = sandbox->in_place};
    /* x86 code pushes arguments, so there a chance pointer in fp must not excuse another sp. */
    const uint64_t fp = wk_frame_pointer(explorer);
    const bool is_record =
        sandbox->link != WK_REG_NONE || wk_heirloom_of(sandbox, wk_sandbox_load(sandbox, fp)) ==
                                            sandbox->heirloom_in[sandbox->target->fp];
    shape.anchor = is_record ? fp : 0;
    return shape;
}

bool wk_frames_agree(const struct wk_frame_shape *a, const struct wk_frame_shape *b)
{
    return a->sp == b->sp || (a->anchor && a->anchor == b->anchor);
}

/* The heirlooms that are neither saved on both of two ways, nor in place on both. */
static uint64_t misplaced(const struct wk_frame_shape *a, const struct wk_frame_shape *b)
{
    return (a->saved | a->in_place | b->saved | b->in_place) & ~(a->saved & b->saved) &
           ~(a->in_place & b->in_place);
}

static void spoil(struct wk_explorer *explorer, uint32_t node)
{
    explorer->is_spoilt = true;
    explorer->spoilt_from = wk_node(explorer, node)->trial;
}

void wk_ban_edge_of(struct wk_explorer *explorer, uint32_t node)
{
    wk_map_put(&explorer->banned, wk_node(explorer, node)->edge_key, explorer);
    spoil(explorer, node);
}

/* On ia32 a function that returns a structure removes the pointer to it. */
bool wk_blame_popping(struct wk_explorer *explorer, uint32_t node)
{
    while (node && !wk_node(explorer, node)->callee_may_pop)
        node = wk_node(explorer, node)->parent;
    const uint32_t call = wk_node(explorer, node)->parent;
    if (!call || wk_map_put(&explorer->popping, wk_node(explorer, call)->pc, explorer))
        return false;
    spoil(explorer, call);
    return true;
}

void wk_join_at(struct wk_explorer *explorer, uint32_t node)
{
    WK_APPEND(&explorer->joins, (struct wk_join){explorer->path.parent, node});
    explorer->is_confirmed |= wk_node(explorer, node)->trial + 1 < explorer->trials.count;
}

static uint32_t doubt_above(const struct wk_explorer *explorer, uint32_t edge)
{
    return wk_node(explorer, wk_node(explorer, edge)->parent)->nearest_doubt;
}

/* The calls that follow a false edge return well, and banning one of them would only hide the
 * clash. So the most doubted edge is sought, as far back as sp has been this low. Among slight
 * doubts it is the first, and so it is where x86 arguments may have been left on the stack. */
uint32_t wk_suspect_edge(const struct wk_explorer *explorer, uint32_t node, uint32_t other)
{
    const uint32_t nearest = wk_node(explorer, node)->nearest_doubt;
    const uint64_t sp =
        WK_MAX(wk_node(explorer, node)->shape.sp, wk_node(explorer, nearest)->shape.sp);
    uint32_t shared = wk_node(explorer, other)->nearest_doubt;
    const bool is_lower = wk_node(explorer, node)->shape.sp < wk_node(explorer, other)->shape.sp &&
                          explorer->sandbox->link == WK_REG_NONE;
    uint32_t suspect = 0;
    for (uint32_t edge = nearest; edge && wk_node(explorer, edge)->shape.sp <= sp;
         edge = doubt_above(explorer, edge)) {
        while (shared > edge)
            shared = doubt_above(explorer, shared);
        if (shared == edge)
            break;
        const enum wk_doubt most = wk_node(explorer, suspect)->doubt;
        if (wk_node(explorer, edge)->doubt > most || most == WK_DOUBT_SLIGHT || is_lower)
            suspect = edge;
    }
    return suspect;
}

/* Whether it has spoilt a trial, because `node` and the older `known` cannot both be real. */
static bool arbitrate(struct wk_explorer *explorer, uint32_t node, uint32_t known)
{
    const struct wk_frame_shape *mine = &wk_node(explorer, node)->shape;
    const struct wk_frame_shape *theirs = &wk_node(explorer, known)->shape;
    const uint32_t my_edge = wk_suspect_edge(explorer, node, known);
    const uint32_t their_edge = wk_suspect_edge(explorer, known, node);
    const enum wk_doubt my_doubt = wk_node(explorer, my_edge)->doubt;
    const enum wk_doubt their_doubt = wk_node(explorer, their_edge)->doubt;
    const bool clash =
        (!wk_frames_agree(mine, theirs) && !explorer->path.sp_varies) || misplaced(mine, theirs);
    const uint64_t word = explorer->sandbox->target->word_size;
    /* Code that follows a call, and that a jump leads to as well, is taken from the jump. */
    if (their_edge == known && their_doubt > my_doubt && mine->sp != theirs->sp + word) {
        wk_ban_edge_of(explorer, known);
        return true;
    }
    if ((mine->sp + word == theirs->sp && wk_blame_popping(explorer, node)) ||
        (mine->sp == theirs->sp + word && wk_blame_popping(explorer, known)))
        return true;
    if (my_edge && clash && my_doubt >= their_doubt)
        wk_ban_edge_of(explorer, my_edge);
    else if (their_edge && clash)
        wk_ban_edge_of(explorer, their_edge);
    return explorer->is_spoilt;
}

static uint32_t add_node(struct wk_explorer *explorer, uint32_t earlier_visit)
{
    const struct wk_path *path = &explorer->path;
    const uint32_t index = (uint32_t)explorer->trace.nodes.count;
    const struct wk_arrival node = {
        .pc = path->pc,
        .size = explorer->decoded.size,
        .state = explorer->sandbox->state,
        .parent = path->parent,
        .earlier_visit = earlier_visit,
        .trial = (uint32_t)explorer->trials.count - 1,
        .nearest_doubt = path->doubt ? index : wk_node(explorer, path->parent)->nearest_doubt,
        .edge_key = path->edge_key,
        .edge = path->edge,
        .doubt = path->doubt,
        .callee_may_pop = path->callee_may_pop,
        .shape = wk_shape_now(explorer),
    };
    WK_APPEND(&explorer->trace.nodes, node);
    *wk_visits_at(explorer, path->pc) = index;
    return index;
}

static bool keep_node(struct wk_explorer *explorer, uint32_t node)
{
    struct wk_path *path = &explorer->path;
    path->parent = node;
    path->edge = WK_EDGE_ONWARD;
    path->doubt = WK_DOUBT_NONE;
    path->callee_may_pop = false;
    return true;
}

static void drop_newest_node(struct wk_explorer *explorer)
{
    const struct wk_arrival *node = wk_node(explorer, (uint32_t)--explorer->trace.nodes.count);
    *wk_visits_at(explorer, node->pc) = node->earlier_visit;
}

/* The way out that was forced in the first round would have left sp too high. */
static void leave_loop(struct wk_explorer *explorer)
{
    size_t kept = explorer->queue.count;
    while (kept && explorer->queue.items[kept - 1].parent >= explorer->loop_head)
        kept--;
    for (size_t i = kept; i < explorer->queue.count; i++)
        if (explorer->queue.items[i].pc != explorer->path.pc)
            explorer->queue.items[kept++] = explorer->queue.items[i];
    explorer->queue.count = kept;
    explorer->loop_head = explorer->loop_steps = 0;
}

/* The second round is checked too, since a rule that counts from sp may be right in the first. */
static bool go_round(struct wk_explorer *explorer, uint32_t known)
{
    if (!explorer->loop_head) {
        explorer->loop_head = known;
        wk_join_at(explorer, known);
    }
    if (!explorer->loop_steps && !wk_node(explorer, known)->earlier_visit)
        return keep_node(explorer, add_node(explorer, known));
    return ++explorer->loop_steps < MAX_LOOP_STEPS;
}

static bool same_shape(const struct wk_frame_shape *a, const struct wk_frame_shape *b)
{
    return a->sp == b->sp && a->slots == b->slots && !misplaced(a, b);
}

/* Whatever the visits to an instruction differ in is 0. */
static struct wk_frame_shape common_shape(const struct wk_explorer *explorer, uint32_t known)
{
    struct wk_frame_shape common = wk_node(explorer, known)->shape;
    for (uint32_t at = known; at; at = wk_node(explorer, at)->earlier_visit) {
        const struct wk_frame_shape *earlier = &wk_node(explorer, at)->shape;
        common.in_place &= earlier->in_place;
        common.anchor = common.anchor == earlier->anchor ? common.anchor : 0;
        common.sp = common.sp == earlier->sp ? common.sp : 0;
    }
    return common;
}

/* A wrong rule may hold on all earlier ways, if it leans on what they had in common and this one
 * lacks: a saved register's being still in place, a frame pointer, or one sp. */
static bool is_harder_test(const struct wk_explorer *explorer, const struct wk_frame_shape *shape,
                           uint32_t known)
{
    const struct wk_frame_shape common = common_shape(explorer, known);
    return (common.in_place & ~shape->in_place) ||
           (common.anchor &&
            (common.anchor != shape->anchor || (common.sp && common.sp != shape->sp)));
}

bool wk_only_lacks_link(const struct wk_explorer *explorer, const struct wk_frame_shape *shape,
                        uint32_t known)
{
    return same_shape(shape, &wk_node(explorer, known)->shape) &&
           (common_shape(explorer, known).in_place & ~shape->in_place) == WK_BIT_PC;
}

static bool is_likely_real(const struct wk_explorer *explorer, uint32_t node, uint32_t known)
{
    return wk_node(explorer, wk_suspect_edge(explorer, node, known))->doubt < WK_DOUBT_CALLEE;
}

/* The newest node has the frame of `like`. */
static bool test_again(struct wk_explorer *explorer, uint32_t node, uint32_t like)
{
    struct wk_arrival *arrival = wk_node(explorer, node);
    wk_join_at(explorer, like);
    arrival->has_known_frame = true;
    /* An epilogue may restore fp before sp, and the two ways must not clash there. */
    explorer->path.sp_varies |= arrival->shape.sp != wk_node(explorer, like)->shape.sp;
    if (is_harder_test(explorer, &arrival->shape, arrival->earlier_visit) &&
        (is_likely_real(explorer, node, like) ||
         wk_only_lacks_link(explorer, &arrival->shape, arrival->earlier_visit)))
        return keep_node(explorer, node);
    drop_newest_node(explorer);
    return false;
}

static bool visit_again(struct wk_explorer *explorer, uint32_t known)
{
    const uint32_t node = add_node(explorer, known);
    const struct wk_frame_shape shape = wk_node(explorer, node)->shape;
    uint32_t frames = 0;
    for (uint32_t at = known; at; at = wk_node(explorer, at)->earlier_visit) {
        if (same_shape(&shape, &wk_node(explorer, at)->shape))
            return test_again(explorer, node, at);
        frames += !wk_node(explorer, at)->has_known_frame;
    }
    if (arbitrate(explorer, node, known))
        return false;
    const struct wk_frame_shape *other = &wk_node(explorer, known)->shape;
    const bool agree = wk_frames_agree(&shape, other) || explorer->path.sp_varies;
    const bool says_more = !agree || shape.slots != other->slots || misplaced(&shape, other);
    if (says_more && frames < MAX_FRAMES && is_likely_real(explorer, node, known))
        return keep_node(explorer, node);
    if (!says_more)
        return test_again(explorer, node, known);
    drop_newest_node(explorer);
    if (agree)
        wk_join_at(explorer, known);
    return false;
}

bool wk_visit(struct wk_explorer *explorer)
{
    const uint32_t known = *wk_visits_at(explorer, explorer->path.pc);
    if (explorer->loop_head && known < explorer->loop_head)
        leave_loop(explorer);
    if (!known || explorer->branch.is_pending)
        return keep_node(explorer, add_node(explorer, known));
    const bool moves_sp = known >= explorer->run_start &&
                          wk_node(explorer, known)->shape.sp != wk_sandbox_sp(explorer->sandbox);
    return explorer->loop_head || moves_sp ? go_round(explorer, known)
                                           : visit_again(explorer, known);
}
