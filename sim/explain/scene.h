/* What the parts of a picture are drawn from. */
#ifndef WK_EXPLAIN_SCENE_H
#define WK_EXPLAIN_SCENE_H

#include "advice/rule_text.h"
#include "explain/picture.h"

struct wk_painter {
    struct wk_disassembler *disassembler;
    struct wk_rule_reader *rules;
};

/* Where a value is kept. */
struct wk_holder {
    enum {
        WK_NOWHERE,
        WK_IN_REGISTER,
        WK_IN_SLOT
    } kind;
    int32_t number;
    uint64_t address;
};

struct wk_scene {
    struct wk_painter *painter;
    struct wk_moment *moment;
    struct wk_machine *machine;
    const struct wk_arch *arch;
    const struct wk_review *review;
    struct wk_snapshot *snapshot;
    const struct wk_annotations *annotations; /* NULL for a real program */
    int32_t stack_register;                   /* the runtime's, which need not be the machine's */
    uint64_t sp;                              /* its value */
    struct wk_attempt attempt;                /* corrected by the review */
    const struct wk_true_frame *truth;
    size_t depth;
    /* At the first difference: the true return address, the walker's, and what the guard saw. */
    struct wk_holder right;
    struct wk_holder taken;
    struct wk_holder guarded;
    uint64_t wrong; /* if the pc there is right: the values that are not, as truth.h numbers them */
};

/* clues.c */
void wk_scene_find_clues(struct wk_scene *scene);
bool wk_scene_was_read(const struct wk_scene *scene, uint64_t address);

/* words.c. The caller frees each result. */
/* "main+0x1c", or the bare address. A return address belongs with the call before it. */
char *wk_scene_place(const struct wk_scene *scene, uint64_t address, bool is_return_address);
char *wk_scene_true_place(const struct wk_scene *scene, size_t frame);
char *wk_scene_walked_place(const struct wk_scene *scene, size_t frame);
/* "sp+8" on the stack, and otherwise the address. */
char *wk_scene_slot_name(const struct wk_scene *scene, uint64_t address);
char *wk_scene_slot_label(const struct wk_scene *scene, uint64_t address);
/* Frees `text`; NULL gives NULL, which json_pack's "o*" leaves out. */
json_t *wk_json_take(char *text);

char *wk_scene_cause(const struct wk_scene *scene);
json_t *wk_scene_code(const struct wk_scene *scene);
json_t *wk_scene_registers(const struct wk_scene *scene);
json_t *wk_scene_slots(const struct wk_scene *scene);

#endif
