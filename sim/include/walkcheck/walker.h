/* The interface between walkcheck and a stack walker. It needs only libc, and a walker links
 * against nothing: every service arrives as a function pointer.
 *
 * A plug-in keeps working with later releases: structures that are array elements or members never
 * change, and the others grow only at the end. Those with `size` say how much of them exists.
 * Unless a comment says otherwise, walkcheck owns every pointer that it passes, and the pointer
 * stays valid until the walker's `close` returns. */
#ifndef WALKCHECK_WALKER_H
#define WALKCHECK_WALKER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WK_WALKER_ABI 1
#define WK_MAX_SAVED 20
#define WK_MAX_OTHERS 40
#define WK_MAX_ENTRY_FRAMES 16
#define WK_CACHED_REGISTERS 64

/* Registers go by DWARF number. These three have none. */
enum {
    WK_REG_NONE = -1,
    WK_REG_PC = -2,
    WK_REG_STATUS = -3, /* EFLAGS, CPSR and their like */
};

/* Cortex-M's two stack pointers and CONTROL, in the range that ARM leaves to vendors. They read as
 * mrs would, so unprivileged code sees zeros for the first two. */
enum {
    WK_REG_MSP = 8192,
    WK_REG_PSP,
    WK_REG_CONTROL,
};

/* A callee-saved floating-point, vector or condition register. */
struct wk_other_register {
    int32_t number;
    uint32_t size; /* in bytes */
};

/* Whose calling convention and file format a program has. */
enum wk_platform {
    WK_PLATFORM_LINUX,
    WK_PLATFORM_WINDOWS,
    WK_PLATFORM_APPLE,
};

struct wk_target {
    uint32_t size;
    uint32_t word_size;
    const char *name;     /* "x64", "thumb", ... */
    uint32_t elf_machine; /* EM_... */
    uint32_t big_endian;
    int32_t sp;
    int32_t fp;
    int32_t link;         /* WK_REG_NONE where a call pushes its return address */
    int32_t cfa_offset;   /* CFA minus the caller's sp: 160 on s390x, otherwise 0 */
    uint64_t code_mask;   /* clears mode and signature bits from a return address */
    uint32_t red_zone;    /* bytes below sp that an interrupt leaves alone */
    uint32_t saved_count; /* callee-saved integer registers, without sp */
    int32_t saved[WK_MAX_SAVED];
    uint32_t other_count; /* at most WK_MAX_OTHERS */
    const struct wk_other_register *others;
    uint32_t platform; /* enum wk_platform */
};

struct wk_section {
    const uint8_t *bytes; /* NULL if the module has no such section */
    uint64_t size;
    uint64_t address; /* in the guest; 0 for a section that is not loaded */
};

/* An ELF, PE or Mach-O file in the guest's memory. An object file has been linked, and of a COFF
 * or Mach-O one `file` holds only the sections. */
struct wk_module {
    uint32_t size;
    const char *name;
    const char *path; /* on the host; NULL if the module exists only in memory */
    const uint8_t *file;
    uint64_t file_size;
    uint64_t bias; /* guest address minus the file's address */
    uint64_t start;
    uint64_t end;
    struct wk_section eh_frame;
    struct wk_section eh_frame_hdr;
    struct wk_section debug_frame;
    struct wk_section exidx;
    /* Full rules for the vDSO's signal trampolines, in the format of .eh_frame, on targets where
     * the kernel gives none. No real vDSO has these: a walker for hardware must know the frames. */
    struct wk_section signal_frames;
    struct wk_section sframe;
    struct wk_section pdata;       /* PE's exception directory */
    struct wk_section unwind_info; /* Mach-O's __unwind_info */
    uint64_t base;                 /* the guest address from which offsets in those two count */
};

struct wk_function {
    const char *name;
    uint64_t start;
    uint64_t end;
};

struct wk_snapshot;
struct wk_walk;

/* Services behind the inline functions below. Other languages call them directly. */
struct wk_host {
    uint32_t size;
    /* False if the target has no such register. */
    bool (*reg)(struct wk_snapshot *snapshot, int32_t number, uint64_t *value);
    /* Checked reads: false if any byte is unmapped. */
    bool (*read)(struct wk_snapshot *snapshot, uint64_t address, void *bytes, size_t size);
    bool (*read_word)(struct wk_snapshot *snapshot, uint64_t address, uint64_t *value);
    /* A raw dereference. On unmapped memory it does not return: the verdict is `wild-read`. */
    uint64_t (*load_word)(struct wk_snapshot *snapshot, uint64_t address);
    /* The stack that sp points into, as [low, high). Both are 0 if sp is in unmapped memory. */
    void (*stack_bounds)(struct wk_snapshot *snapshot, uint64_t *low, uint64_t *high);
    /* Modules in load order; NULL past the last. */
    const struct wk_module *(*module)(struct wk_snapshot *snapshot, uint32_t index);
    const struct wk_module *(*module_at)(struct wk_snapshot *snapshot, uint64_t address);
    bool (*function_at)(struct wk_snapshot *snapshot, uint64_t address, struct wk_function *found);
    bool (*function_named)(struct wk_snapshot *snapshot, const char *name,
                           struct wk_function *found);
    bool (*is_code)(struct wk_snapshot *snapshot, uint64_t address);
    /* Does not return: the verdict is `hang`. */
    void (*out_of_frames)(struct wk_snapshot *snapshot);
    /* See wk_view_memory. */
    void (*view)(struct wk_snapshot *snapshot, uint64_t address, struct wk_section *view);
    /* These two do nothing. They remain for plug-ins that call them. */
    void (*hand_over)(struct wk_snapshot *snapshot, struct wk_walk *walk);
    void (*take_back)(struct wk_snapshot *snapshot, struct wk_walk *walk);
    /* A register of any kind as a zero-extended number, low half first. False if there is none. */
    bool (*reg_wide)(struct wk_snapshot *snapshot, int32_t number, uint64_t value[2]);
    /* Whether arm64's `autia` (key 0) or `autib` (key 1) would accept the pointer. It is slow. */
    bool (*authenticates)(struct wk_snapshot *snapshot, uint64_t pointer, uint64_t modifier,
                          uint32_t key);
};

enum wk_snapshot_flag {
    WK_GUARD_OFF = 1 << 0, /* walk as if the entry-stub guard did not exist */
};

/* The guest, stopped before the instruction at `pc`. Valid during one call of `walk`.
 *
 * A walk has a budget of reads. Past it checked reads fail and the verdict is `hang`; a walker that
 * still goes on reading is left by a long jump. */
struct wk_snapshot {
    uint32_t size;
    uint32_t flags;
    const struct wk_host *host;
    const struct wk_target *target; /* on ARM: "arm" or "thumb", as the instruction at pc is */
    uint64_t pc;
    uint64_t thread;     /* address of the runtime's thread state; 0 in native code */
    uint64_t generation; /* changes whenever modules come or go */

    /* Caches for the inline functions. A loop that must make no call may read `loaded`,
     * `registers` and `view`. */
    const uint8_t *window;
    uint64_t window_start;
    uint64_t window_size;
    uint64_t word_mask;
    int32_t reads_left;
    uint64_t loaded; /* bit n: registers[n] is up to date */
    uint64_t registers[WK_CACHED_REGISTERS];
    struct wk_section view; /* the last one of wk_view_memory, or empty */

    uint32_t thread_id; /* what gettid gives the thread that was interrupted */
};

enum wk_frame_flag {
    WK_FRAME_SP = 1 << 0,
    WK_FRAME_VALUE = 1 << 1,
};

/* `pc` is the interrupted address in frame 0 and under a signal, and otherwise the return address
 * without mode or signature bits. The rest is optional, and is checked only where it is claimed. */
struct wk_frame {
    uint64_t pc;
    uint32_t flags;
    uint32_t known;               /* bit i: saved[i] is claimed */
    uint64_t sp;                  /* as it was before the call that this frame is making */
    uint64_t value;               /* the runtime's own, such as Ruby's receiver */
    uint64_t saved[WK_MAX_SAVED]; /* in the order of wk_target.saved */
};

/* Claimed for sp or a register, this says that its unwind rule cannot be evaluated. That is always
 * wrong, whereas a register that is not claimed never is. */
#define WK_BAD_RULE UINT64_C(0xbadbadbadbadbadb)

/* From `frame` outwards, until its next claim, wk_target.others[index] has this value. */
struct wk_other_claim {
    uint32_t frame;
    uint16_t index;
    uint16_t known;    /* 0: it is unknown from here on */
    uint64_t value[2]; /* as from wk_host.reg_wide */
};

enum wk_guard_state {
    WK_GUARD_NOT_RUN,
    WK_GUARD_SILENT,
    WK_GUARD_FIRED_ON_SLOT,
    WK_GUARD_FIRED_ON_REGISTER,
};

/* A packed walk is a quicker form for a walker that recovers every register. It leaves out frame 0,
 * and gives each caller as a run of words in this order. A callee-saved register that a run does
 * not give is claimed to be as in the frame before, which for the first is the snapshot. */
enum wk_packed_word {
    WK_PACKED_PC,
    WK_PACKED_SP,
    WK_PACKED_FP,     /* the register that is fp in wk_setup.target */
    WK_PACKED_MASK,   /* as wk_frame.known */
    WK_PACKED_VALUES, /* one for each bit of the mask, lowest first */
    WK_PACKED_LONGEST = WK_PACKED_VALUES + WK_MAX_SAVED,
    WK_PACKED_PART = 1024, /* there is always room for this many words */
};

/* What a walker fills in. It arrives empty. */
struct wk_walk {
    struct wk_frame *frames; /* innermost first */
    uint32_t count;
    uint32_t capacity;  /* the budget of frames */
    const char *reason; /* the walker's; must last until its next call */
    uint32_t guard;     /* enum wk_guard_state */
    uint32_t entry_count;
    uint64_t guard_location; /* the slot's address, or the register's number */
    uint64_t entries[WK_MAX_ENTRY_FRAMES];

    /* For WK_WALK_PACKED. The longest run fits at any place below the limit. */
    uint64_t *packed;
    const uint64_t *packed_limit;
    uint64_t *packed_end; /* the walker moves it past its last run */
    uint32_t packed_fp;   /* the index of WK_PACKED_FP's register in wk_target.saved */

    /* A walk that claims nothing but pcs may go here instead of in `frames`, and is then checked
     * faster. There is room for `capacity`. */
    uint32_t pc_count;
    uint64_t *pcs;

    /* With any form of walk, in ascending order of frame. See wk_claim_other. */
    struct wk_other_claim *claims;
    uint32_t claim_count;
    uint32_t claim_capacity;
};

enum wk_walk_status {
    WK_WALK_DONE,
    WK_WALK_DECLINED,
    /* For adapters, which watch over a walker that runs elsewhere. */
    WK_WALK_CRASHED,
    WK_WALK_HUNG,
    WK_WALK_WILD_READ,
    WK_WALK_PACKED, /* done, with the callers in `packed` and nothing in `frames` */
};

/* A scenario that lacks what a walker needs is counted as not applicable. */
enum wk_need {
    WK_NEEDS_FRAME_POINTERS = 1 << 0, /* each function keeps the standard frame or is a bare leaf */
    WK_NEEDS_RIGHT_TABLES = 1 << 1,
};

enum wk_feature {
    WK_HAS_GUARD = 1 << 0,    /* reports its entry-stub guard and honours WK_GUARD_OFF */
    WK_READS_TABLES = 1 << 1, /* findings say whether the table or the walker is at fault */
    WK_IS_STRICT = 1 << 2,    /* is a format's reference, so that every finding is the table's */
    /* Claims that each of wk_target.others is as in the snapshot until its first claim. Without
     * this it is unknown until then. */
    WK_RECOVERS_OTHERS = 1 << 3,
};

/* One program is about to run. */
struct wk_setup {
    uint32_t size;
    const struct wk_target *target;
    const char *runtime;
    const char *options; /* as the user typed them; never NULL */
    const void *data;    /* wk_walker.data */
    const char *reason;  /* set by `open` when it refuses; must outlive the call */
    const struct wk_module
        *program; /* not yet loaded, so at its own addresses; only during `open` */
};

enum wk_open_status {
    WK_OPEN_READY,
    WK_OPEN_NOT_APPLICABLE,
    WK_OPEN_FAILED, /* bad options, say: exit status 2 */
};

struct wk_walker {
    uint32_t abi;  /* WK_WALKER_ABI */
    uint32_t size; /* sizeof(struct wk_walker) */
    const char *name;
    const char *summary;
    const char *runtimes; /* separated by commas; NULL means "native" */
    uint32_t needs;       /* enum wk_need */
    uint32_t features;    /* enum wk_feature */
    const void *data;
    /* `open` and `close` bracket each program, and may be NULL. */
    enum wk_open_status (*open)(struct wk_setup *setup, void **state);
    enum wk_walk_status (*walk)(void *state, struct wk_snapshot *snapshot, struct wk_walk *walk);
    void (*close)(void *state);
    /* With WK_READS_TABLES: "dwarf" (.eh_frame, .debug_frame), "exidx", "sframe", "pdata" or
     * "compact-unwind". Blame goes by that table. NULL means Windows' or Apple's own format there,
     * and on Linux the first of these that has an entry for the blamed address. */
    const char *table_format;
};

/* A plug-in defines this. */
__attribute__((visibility("default"))) const struct wk_walker *wk_plugin(void);

/* 0 if the target has no such register. */
static inline uint64_t wk_reg(struct wk_snapshot *snapshot, int32_t number)
{
    const bool is_cached =
        (uint32_t)number < WK_CACHED_REGISTERS && (snapshot->loaded >> number & 1);
    if (__builtin_expect(is_cached, 1))
        return snapshot->registers[number];
    uint64_t value = 0;
    snapshot->host->reg(snapshot, number, &value);
    return value;
}

/* Several registers at once. Bit n of `wanted` is register n, which also indexes the result. */
static inline const uint64_t *wk_regs(struct wk_snapshot *snapshot, uint64_t wanted)
{
    uint64_t value;
    for (wanted &= ~snapshot->loaded; wanted; wanted &= wanted - 1)
        snapshot->host->reg(snapshot, __builtin_ctzll(wanted), &value);
    return snapshot->registers;
}

static inline bool wk_read_cached(struct wk_snapshot *snapshot, uint64_t address, uint64_t *value)
{
    const uint64_t offset = address - snapshot->window_start;
    if (__builtin_expect(offset >= snapshot->window_size || --snapshot->reads_left < 0, 0))
        return false;
    uint64_t bytes;
    memcpy(&bytes, snapshot->window + offset, sizeof bytes);
    *value = bytes & snapshot->word_mask;
    return true;
}

/* Reads one word of the target's size and byte order; false if it is unmapped. */
static inline bool wk_read_word(struct wk_snapshot *snapshot, uint64_t address, uint64_t *value)
{
    if (wk_read_cached(snapshot, address, value))
        return true;
    uint64_t word = 0;
    const bool mapped = snapshot->host->read_word(snapshot, address, &word);
    *value = word;
    return mapped;
}

/* Reads one word as `*pointer` would: see wk_host.load_word. */
static inline uint64_t wk_load_word(struct wk_snapshot *snapshot, uint64_t address)
{
    uint64_t value;
    if (wk_read_cached(snapshot, address, &value))
        return value;
    return snapshot->host->load_word(snapshot, address);
}

/* Guest memory around an address, in the target's byte order, for a tight loop that checks its own
 * bounds. Eight bytes can be read at any offset below `size`, until this walk ends. It may be empty
 * even for mapped memory: read what lies outside it word by word. */
static inline struct wk_section wk_view_memory(struct wk_snapshot *snapshot, uint64_t address)
{
    if (__builtin_expect(address - snapshot->view.address < snapshot->view.size, 1))
        return snapshot->view;
    struct wk_section found = {NULL, 0, 0};
    snapshot->host->view(snapshot, address, &found);
    return found;
}

/* A walker with something to clean up tests this, and returns WK_WALK_HUNG. */
static inline bool wk_walk_is_full(const struct wk_walk *walk)
{
    return walk->count >= walk->capacity || walk->pc_count >= walk->capacity;
}

/* Appends a frame that claims only its pc. Does not return if the walk is full. */
static inline struct wk_frame *wk_add_frame(struct wk_snapshot *snapshot, struct wk_walk *walk,
                                            uint64_t pc)
{
    if (__builtin_expect(walk->count >= walk->capacity, 0))
        snapshot->host->out_of_frames(snapshot);
    struct wk_frame *frame = &walk->frames[walk->count++];
    frame->pc = pc;
    frame->flags = 0;
    frame->known = 0;
    return frame;
}

/* The same for a walk that goes in `pcs`. */
static inline void wk_add_pc(struct wk_snapshot *snapshot, struct wk_walk *walk, uint64_t pc)
{
    if (__builtin_expect(walk->pc_count >= walk->capacity, 0))
        snapshot->host->out_of_frames(snapshot);
    walk->pcs[walk->pc_count++] = pc;
}

static inline void wk_claim_sp(struct wk_frame *frame, uint64_t sp)
{
    frame->sp = sp;
    frame->flags |= WK_FRAME_SP;
}

static inline void wk_claim_value(struct wk_frame *frame, uint64_t value)
{
    frame->value = value;
    frame->flags |= WK_FRAME_VALUE;
}

/* Ignores a register that is not callee-saved. */
static inline void wk_claim_register(struct wk_frame *frame, const struct wk_target *target,
                                     int32_t number, uint64_t value)
{
    for (uint32_t i = 0; i < target->saved_count; i++) {
        if (target->saved[i] == number) {
            frame->saved[i] = value;
            frame->known |= 1U << i;
        }
    }
}

/* Whether this walkcheck has wk_target.others, wk_walk.claims, `reg_wide` and `authenticates`. The
 * first release does not. */
static inline bool wk_has_others(const struct wk_snapshot *snapshot)
{
    return snapshot->host->size > offsetof(struct wk_host, authenticates);
}

/* The position of a register in wk_target.others; -1 if it is not there. */
static inline int32_t wk_other_index(const struct wk_target *target, int32_t number)
{
    const uint32_t count =
        target->size > offsetof(struct wk_target, others) ? target->other_count : 0;
    for (uint32_t i = 0; i < count; i++)
        if (target->others[i].number == number)
            return (int32_t)i;
    return -1;
}

/* Claims a callee-saved floating-point, vector or condition register from the frame with this index
 * outwards. A NULL `value` makes it unknown. Ignores any other register. Does not return if there
 * are many more claims than the frames could need. */
static inline void wk_claim_other(struct wk_snapshot *snapshot, struct wk_walk *walk,
                                  uint32_t frame, int32_t number, const uint64_t value[2])
{
    const int32_t index = wk_other_index(snapshot->target, number);
    if (index < 0)
        return;
    if (walk->claim_count >= walk->claim_capacity)
        snapshot->host->out_of_frames(snapshot);
    struct wk_other_claim *claim = &walk->claims[walk->claim_count++];
    claim->frame = frame;
    claim->index = (uint16_t)index;
    claim->known = value != NULL;
    claim->value[0] = value ? value[0] : 0;
    claim->value[1] = value ? value[1] : 0;
}

/* Moves `pcs` to the end of `frames`, as many as there is room for. */
static inline void wk_unpack_pcs(struct wk_walk *walk)
{
    for (uint32_t i = 0; i < walk->pc_count && walk->count < walk->capacity; i++) {
        struct wk_frame *frame = &walk->frames[walk->count++];
        frame->pc = walk->pcs[i];
        frame->flags = 0;
        frame->known = 0;
    }
    walk->pc_count = 0;
}

/* Turns a packed walk into frames, as many as there is room for. False if its words are not whole
 * runs, or name a register that the target lacks. */
static inline bool wk_unpack_walk(struct wk_snapshot *snapshot, struct wk_walk *walk)
{
    const struct wk_target *target = snapshot->target;
    const uint32_t all = (1U << target->saved_count) - 1;
    walk->count = walk->pc_count = 0;
    struct wk_frame *frame = wk_add_frame(snapshot, walk, snapshot->pc);
    for (uint32_t i = 0; i < target->saved_count; i++)
        frame->saved[i] = wk_reg(snapshot, target->saved[i]);
    const uint64_t *run = walk->packed;
    while (run != walk->packed_end && !wk_walk_is_full(walk)) {
        if (run >= walk->packed_limit || run > walk->packed_end || run[WK_PACKED_MASK] > all)
            return false;
        frame = wk_add_frame(snapshot, walk, run[WK_PACKED_PC]);
        wk_claim_sp(frame, run[WK_PACKED_SP]);
        frame->known = all;
        memcpy(frame->saved, frame[-1].saved, sizeof frame->saved);
        frame->saved[walk->packed_fp] = run[WK_PACKED_FP];
        uint64_t mask = run[WK_PACKED_MASK];
        for (run += WK_PACKED_VALUES; mask; mask &= mask - 1)
            frame->saved[__builtin_ctzll(mask)] = *run++;
    }
    return true;
}

static inline enum wk_walk_status wk_decline(struct wk_walk *walk, const char *reason)
{
    walk->reason = reason;
    return WK_WALK_DECLINED;
}

/* The entry-stub guard looked, and let the walk go on. */
static inline void wk_guard_passed(struct wk_walk *walk)
{
    walk->guard = WK_GUARD_SILENT;
}

static inline enum wk_walk_status wk_guard_fired(struct wk_walk *walk, enum wk_guard_state on,
                                                 uint64_t slot_or_register)
{
    walk->guard = on;
    walk->guard_location = slot_or_register;
    return wk_decline(walk, "entry-stub guard");
}

/* The walk recognised an entry frame. `address` is its frame pointer, or any slot in it. */
static inline void wk_saw_entry_frame(struct wk_walk *walk, uint64_t address)
{
    if (walk->entry_count < WK_MAX_ENTRY_FRAMES)
        walk->entries[walk->entry_count++] = address;
}

#ifdef __cplusplus
}
#endif
#endif
