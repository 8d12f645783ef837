/* What runtimes are written over.
 *
 * A runtime's `emit` runs twice, and must make the same calls both times. In the first pass a label
 * that is not yet placed has a made-up address, so an address must never decide what is emitted:
 * load one with wk_emit_address, not wk_emit_constant. Nothing here returns an error. The first
 * failure is kept, and ends the build when `emit` returns. */
#ifndef WK_RUNTIME_BUILDER_H
#define WK_RUNTIME_BUILDER_H

#include "runtime/runtime.h"

struct wk_assembly;

struct wk_builder {
    const struct wk_scenario *scenario;
    const struct wk_arch *arch;
    int64_t word; /* bytes */
    int32_t sp;   /* the machine's; these three are from arch->target */
    int32_t fp;
    int32_t link;
    /* From arch->temporaries. `loop`, `after` and `times` overwrite t0 and t1; `work`, t0. A
     * runtime that needs those registers for itself may name others here. */
    int32_t t0;
    int32_t t1;
    int32_t t2;
    int64_t doubles; /* see wk_use_doubles */
    /* The runtime sets `provides`, `thread`, `view` and, if they are not the machine's,
     * `stack_register` and `link_register`. WK_NEEDS_RIGHT_TABLES is taken out of `provides` if
     * any function's table is missing or wrong. */
    struct wk_notes *notes;
    struct wk_assembly *assembly;
};

__attribute__((format(printf, 2, 3))) void wk_not_applicable(struct wk_builder *b,
                                                             const char *reason, ...);
__attribute__((format(printf, 3, 4))) void
wk_build_fail(struct wk_builder *b, struct wk_position position, const char *format, ...);

/* Labels. Addresses have no mode bit: add arch->mode_bit to make a pointer to code. */
typedef uint32_t wk_label;
wk_label wk_new_label(struct wk_builder *b);
void wk_place(struct wk_builder *b, wk_label label);
/* The same, just after a jump to code that shares the frame and comes back here. */
void wk_place_return_from_fragment(struct wk_builder *b, wk_label label);
/* For a label on data, which may be wanted before the data is laid out. */
void wk_place_at(struct wk_builder *b, wk_label label, uint64_t address);
uint64_t wk_address_of(const struct wk_builder *b, wk_label label);
uint64_t wk_here(const struct wk_builder *b);
/* The entry of a scenario's function or a WK_STUB; wk_begin_function places it. */
wk_label wk_function_label(const struct wk_builder *b, int32_t function);
/* What `inside:f` means, without a mode bit; wk_end_function works it out. */
uint64_t wk_address_inside(const struct wk_builder *b, int32_t function);

/* Functions follow one another with no gap. The low bits of `flags` are enum wk_span_flag. */
enum wk_code_flag {
    WK_CODE_NO_TABLE = 1 << 8,   /* needed for code that breaks the C convention */
    WK_CODE_FP_BASED = 1 << 9,   /* the table counts from fp while that points into the frame */
    WK_CODE_OUTERMOST = 1 << 10, /* its return address is undefined */
    WK_CODE_FRAGMENT = 1 << 11,  /* entered by a jump, with another function's frame built */
};
void wk_begin_function(struct wk_builder *b, int32_t function, uint32_t flags);
/* A function that scenarios cannot take the address of. */
void wk_begin_symbol(struct wk_builder *b, const char *name, uint32_t flags);
void wk_end_function(struct wk_builder *b);
/* The function just begun is called with its return address in this register. */
void wk_set_entry_link(struct wk_builder *b, int32_t reg);
/* Of what follows. A function begins in WK_PHASE_BODY. */
void wk_set_phase(struct wk_builder *b, enum wk_phase phase);

/* The start stub. The first begins `_start` and gives each callee-saved register but fp a value of
 * its own; the runtime then sets itself up and calls its first function; the second places the
 * label at which the run ends, and ends the stub. */
void wk_begin_start(struct wk_builder *b, uint32_t flags);
void wk_end_start(struct wk_builder *b);
wk_label wk_stop_label(const struct wk_builder *b);

/* Operations; see arch/emit.h. One that the architecture lacks makes the scenario not applicable,
 * except in wk_try_emit, which returns false. */
void wk_emit(struct wk_builder *b, const struct wk_op *op);
bool wk_try_emit(struct wk_builder *b, const struct wk_op *op);
void wk_emit_plain(struct wk_builder *b, enum wk_op_kind kind); /* NOP, RETURN, TRAP, SIGN, ... */
void wk_emit_move(struct wk_builder *b, int32_t to, int32_t from);
void wk_emit_constant(struct wk_builder *b, int32_t to, int64_t value);
void wk_emit_address(struct wk_builder *b, int32_t to, uint64_t address);
void wk_emit_code_pointer(struct wk_builder *b, int32_t to, wk_label label);
/* to -= from, and to >>= bits. Not on sp. */
void wk_emit_subtract(struct wk_builder *b, int32_t to, int32_t from);
void wk_emit_shift_right(struct wk_builder *b, int32_t to, int64_t bits);
/* Emits nothing where it would change nothing. */
void wk_emit_add(struct wk_builder *b, int32_t to, int32_t from, int64_t amount);
void wk_emit_load(struct wk_builder *b, int32_t to, int32_t base, int64_t offset);
void wk_emit_store(struct wk_builder *b, int32_t from, int32_t base, int64_t offset);
/* list[0] is at the lowest address. An empty list emits nothing. */
void wk_emit_push(struct wk_builder *b, int32_t base, const int32_t *list, size_t count);
void wk_emit_pop(struct wk_builder *b, int32_t base, const int32_t *list, size_t count);
void wk_emit_call(struct wk_builder *b, wk_label target);
void wk_emit_call_register(struct wk_builder *b, int32_t reg);
void wk_emit_jump(struct wk_builder *b, wk_label target);
void wk_emit_jump_register(struct wk_builder *b, int32_t reg);
/* A call without a call instruction: puts the return address in place, and jumps to `target`, or to
 * `reg` unless that is WK_REG_NONE. Overwrites t0. */
void wk_emit_call_by_jump(struct wk_builder *b, wk_label target, int32_t reg);
/* Jumps to `reg` with a return instruction. Overwrites the link register. */
void wk_emit_return_to(struct wk_builder *b, int32_t reg);
/* Places `landing`, where control arrives as if it returned. A walker looks up the rule just before
 * such an address, so an instruction that never runs comes first: give wk_assume_path `padding`. */
void wk_emit_landing(struct wk_builder *b, wk_label padding, wk_label landing);
/* These two reach 32 KB. */
void wk_emit_jump_if_zero(struct wk_builder *b, int32_t reg, wk_label target);
void wk_emit_jump_if_not_zero(struct wk_builder *b, int32_t reg, wk_label target);
/* Loads a WK_FIELD_VALUE. Pointers to code get the mode bit. */
void wk_emit_value(struct wk_builder *b, int32_t to, const struct wk_value *value);

/* Callee-saved floating-point registers. The first call, before the start stub, sets `doubles` to
 * `count` or to all that there are. The others work on the first `count` of those. */
#define WK_DOUBLE_BYTES 8
void wk_use_doubles(struct wk_builder *b, int64_t count);
void wk_emit_store_doubles(struct wk_builder *b, int64_t count, int32_t base, int64_t offset);
void wk_emit_load_doubles(struct wk_builder *b, int64_t count, int32_t base, int64_t offset);
/* Gives each a value that no register has had. Overwrites t0 and t1. */
void wk_emit_change_doubles(struct wk_builder *b, int64_t count);

/* Emits `work`, `loop`, `after` and `times`, and hands every other statement to `emit`, which
 * calls this again for a block of its own. */
typedef void wk_statement_emitter(struct wk_builder *b, const struct wk_statement *statement,
                                  void *context);
void wk_emit_block(struct wk_builder *b, const struct wk_block *block, wk_statement_emitter *emit,
                   void *context);

/* Marks the last instruction emitted; for a mark on the call stack, the branch and not its delay
 * slot. `label` is copied, and may be NULL. */
void wk_mark(struct wk_builder *b, enum wk_mark_kind kind, uint64_t pc, uint64_t value,
             const char *label);

/* Data, aligned to a word. Each returns its address, which is the same in both passes. `name` makes
 * an object symbol, and may be NULL; `words` may be NULL for zeros. */
uint64_t wk_add_data(struct wk_builder *b, const char *name, const uint64_t *words, size_t count);
uint64_t wk_add_table(struct wk_builder *b, const char *name, const uint64_t *words, size_t count);
/* Zeros that take no room in the file, aligned to 16 bytes. */
uint64_t wk_reserve(struct wk_builder *b, const char *name, size_t bytes);
/* The same, listed in the notes as a stack. */
struct wk_range wk_add_stack(struct wk_builder *b, const char *name, size_t bytes);

/* Unwind tables are derived from the instructions' effects. This tells the derivation of one more,
 * on the last instruction, which it could not know: a callee's popping of arguments, say. */
void wk_assume(struct wk_builder *b, enum wk_effect_kind kind, int32_t reg, int32_t base,
               int64_t offset);

/* The frame as it is after the last instruction is also the frame at `label`, which is reached in
 * some way that the derivation cannot see. */
void wk_assume_path(struct wk_builder *b, wk_label label);
/* After the last instruction there is no frame: sp and the callee-saved registers are those of the
 * code that `link` points to. For WK_REG_NONE that address is on top of the stack. */
void wk_assume_entry(struct wk_builder *b, int32_t link);

/* Says what the last instruction means, in place of what its operation implies. */
void wk_set_event(struct wk_builder *b, enum wk_event_kind kind, uint64_t value);

/* Ways to get a table wrong on purpose. */
enum wk_table_fault {
    WK_TABLE_RIGHT,
    WK_TABLE_FROZEN,           /* the previous instruction's rules stay */
    WK_TABLE_FROZEN_REGISTERS, /* the same, but for the CFA */
    WK_TABLE_LATE,             /* each rule comes one instruction late */
    WK_TABLE_ENTRY,            /* the rules of a function's first instruction */
    WK_TABLE_FP_FOR_SP,        /* the CFA counts from fp, with the offset that is right for sp */
};
/* For the instructions that follow, to the end of the function. */
void wk_set_table_fault(struct wk_builder *b, enum wk_table_fault fault);

#endif
