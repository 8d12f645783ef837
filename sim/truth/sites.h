/* What is known about each instruction that has run, worked out once. */
#ifndef WK_TRUTH_SITES_H
#define WK_TRUTH_SITES_H

#include "base/map.h"
#include "machine/machine.h"

#define WK_NO_ADDRESS UINT64_MAX

struct wk_row;

/* What the layers above keep with an instruction. The truth never reads it. */
struct wk_site_usage {
    uint64_t checks;
    const struct wk_row *row;        /* the rule here... */
    bool spares_row;                 /* ...of whose registers the instruction writes none */
    const struct wk_row *return_row; /* the rule for a frame that is making this call */
    uint64_t partly_judged;          /* of those */
    bool in_anchor;                  /* inside the function that --within names */
    bool selected;                   /* by --only, and not left out */
    bool is_announcement;            /* of generated code: see wk_is_announcement */
    bool has_repeats;                /* some walker's fault here is likely to come again */
    const char *excluder; /* the option that leaves it out, with all that is blamed on it */
};

/* Where an instruction with WK_INSN_LOADS_SP gets its value. */
enum wk_sp_source {
    WK_SP_FROM_ELSEWHERE,
    WK_SP_FETCHED, /* from memory outside the frame, and so not made for this activation just now */
    WK_SP_COMPUTED, /* from a copy of sp or fp, as in alloca or a realignment */
    WK_SP_RELOADED, /* from a slot of the frame */
    WK_SP_KEPT,     /* from a callee-saved register, as at the end of a variable-length array */
};

/* What most steps read is in its first 64 bytes. */
struct wk_site {
    uint64_t address;
    /* Where it led last time, if that step needs no more than a check; else WK_NO_ADDRESS. */
    uint64_t onward_address;
    struct wk_site *onward;
    uint64_t preserved;       /* the instruction's */
    uint32_t maybe_writes;    /* wk_maybe_written_by */
    enum wk_flow simple_flow; /* a call or return with no flag or mark; otherwise WK_FLOW_PLAIN */
    struct wk_site_usage usage;
    struct wk_site *successors[2];     /* the last two; guesses that save a look-up */
    const struct wk_site *predecessor; /* when it first ran; may be NULL */
    enum wk_sp_source sp_source;
    const struct wk_arch *arch;
    uint64_t hash;  /* of `index` */
    bool plain;     /* the truth has nothing to do once it has run */
    bool unsettled; /* its memory is writable or was remapped, so the code may have changed */
    bool retired;   /* other code has taken its address */
    bool has_run;
    bool is_leading;    /* it is in wk_sites.leading */
    bool is_watched;    /* the look-ahead has decided on some of its steps */
    bool shows_learner; /* it may move sp or use the link register, or is a transfer */
    bool hides_store;   /* see wk_emulator_hides_store */
    bool was_followed;  /* a jump that the truth has looked at once */
    bool was_called;    /* only the look-ahead notes this */
    uint32_t index;
    struct wk_instruction instruction;
    uint64_t after; /* where a call from here returns */

    /* The activation in which it last made a call, and where that call returns. */
    uint64_t last_activation;
    uint64_t last_return;
    uint64_t last_sp;

    uint64_t never_restores; /* of a function's entry: see wk_foresight */

    struct wk_place place;
    enum wk_phase phase;
    uint32_t span_flags;
    const struct wk_mark *marks;
    size_t mark_count;
    uint8_t code[WK_LONGEST_INSTRUCTION];
} __attribute__((aligned(64)));

typedef WK_ARRAY(struct wk_site *) wk_site_list;

struct wk_sites {
    struct wk_machine *machine;
    const struct wk_arch *arch;
    const struct wk_annotations *annotations;
    /* Hears of each new site once it has its place, and may fill in what the truth cannot. */
    void (*created)(void *context, struct wk_site *site);
    void *context;
    bool are_for_learner;         /* which must see more instructions than a truth alone */
    const struct wk_map *watched; /* addresses; may be NULL */
    struct wk_map by_address;
    struct wk_map code_chunks; /* a wk_site_list for each page */
    wk_site_list leading;      /* those that may have an `onward_address` */
    wk_site_list all;          /* by index */
};

/* The site of the instruction that is about to run, after `from` if that is not NULL. A `size` of 0
 * says that it is not known: the site then serves as a place, and is decoded when it runs. */
struct wk_site *wk_sites_at(struct wk_sites *sites, const struct wk_site *from, uint64_t address,
                            uint32_t size);
void wk_sites_unsettle(struct wk_sites *sites, uint64_t start, uint64_t end);
/* The truth is to see every step of the instructions at these addresses. */
void wk_sites_watch(struct wk_sites *sites, const struct wk_map *addresses);
/* Sets `was_followed`. */
void wk_site_followed(struct wk_site *site);
void wk_sites_clear(struct wk_sites *sites);

/* Orders places by the names of their functions, and then of their modules. */
int wk_compare_names(const struct wk_place *a, const struct wk_place *b);

/* Only the values before and after it show whether such an instruction has changed stacks. */
static inline bool wk_site_may_keep_stack(const struct wk_site *site)
{
    return site->sp_source > WK_SP_FETCHED;
}

static inline void wk_site_lead_to(struct wk_sites *sites, struct wk_site *from, uint64_t address)
{
    from->onward_address = address;
    if (!from->is_leading)
        WK_APPEND(&sites->leading, from);
    from->is_leading = true;
}

static inline bool wk_site_starts_function(const struct wk_site *site)
{
    return site->place.is_function && site->place.start == site->address;
}

#endif
