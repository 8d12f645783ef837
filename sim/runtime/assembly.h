/* What one pass of a builder has produced. Runtimes do not include this. */
#ifndef WK_RUNTIME_ASSEMBLY_H
#define WK_RUNTIME_ASSEMBLY_H

#include "image/eh_frame_writer.h"
#include "image/elf_writer.h"
#include "image/exidx_writer.h"
#include "image/sframe_writer.h"
#include "runtime/builder.h"

#define WK_RODATA_ADDRESS 0x500000U
#define WK_DATA_ADDRESS 0xa00000U
#define WK_BSS_ADDRESS 0xc00000U
#define WK_MAX_CODE_BYTES 1000000U /* so that every architecture's direct call reaches */
#define WK_MAX_DATA_BYTES (2U << 20)
#define WK_MAX_RESERVED_BYTES (256U << 20)

/* Instructions go by their index in wk_code.instructions. */
struct wk_procedure {
    size_t symbol;
    uint32_t flags; /* enum wk_code_flag */
    int32_t link;   /* where it finds its return address; WK_REG_NONE for the stack */
    size_t first;
    size_t end;
};

/* What is known of an instruction, besides its effects. */
struct wk_step {
    uint64_t target;  /* where else control goes after it with the same frame; or 0 */
    bool ends_flow;   /* the next instruction does not follow it */
    bool restarts;    /* see wk_assume_entry */
    bool steps_aside; /* see wk_place_return_from_fragment */
    int32_t link;
    enum wk_table_fault fault;
    enum wk_event_kind event;
    uint64_t event_value;
};

typedef WK_ARRAY(uint64_t) wk_addresses;

struct wk_assembly {
    enum wk_build_status status;
    struct wk_error *error;
    wk_addresses labels;            /* 0 until placed */
    const wk_addresses *first_pass; /* the first pass's labels; NULL in that pass */

    struct wk_code code;
    WK_ARRAY(struct wk_step) steps; /* one for each instruction */
    WK_ARRAY(struct wk_procedure) procedures;
    WK_ARRAY(struct wk_elf_symbol) symbols;
    wk_exidx_writer exidx; /* on ARM, from wk_derive_tables */
    wk_bytes rodata;
    wk_bytes data;
    uint64_t reserved;
    uint64_t entry;
    uint64_t last_double; /* where wk_emit_change_doubles keeps the value that it gave last */

    /* Of the function being emitted. */
    bool is_open;
    bool has_inside;
    wk_label inside;
    uint64_t first_return_address;
    enum wk_phase phase;
    enum wk_table_fault fault;
    uint64_t last_branch; /* the last instruction, or the one whose delay slot that is */
};

/* Makes the labels that every program has. */
void wk_reserve_labels(struct wk_builder *b);

/* Derives an entry for each function that has one. False if a value cannot be found. */
bool wk_derive_tables(struct wk_builder *b, struct wk_eh_frame *frame,
                      struct wk_sframe_writer *sframe);

#endif
