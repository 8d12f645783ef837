/* An architecture: one constant descriptor, from one folder, in one registry row. */
#ifndef WK_ARCH_ARCH_H
#define WK_ARCH_ARCH_H

#include "arch/emit.h"
#include "tables/words.h"

#include <walkcheck/walker.h>

/* Permissions of memory. */
#define WK_PROT_READ 1U
#define WK_PROT_WRITE 2U
#define WK_PROT_EXEC 4U
#define WK_PROT_ALL (WK_PROT_READ | WK_PROT_WRITE | WK_PROT_EXEC)

#define WK_MAX_REGISTERS 128

enum wk_register_class {
    WK_CLASS_GENERAL,
    WK_CLASS_SPECIAL, /* pc, the status, and link, count and segment registers */
    WK_CLASS_FLOAT,
    WK_CLASS_VECTOR,
    WK_CLASS_CONDITION,
};

/* A register's *dense number* is its index in wk_arch.registers. For a general register that is its
 * DWARF number too. */
struct wk_register {
    const char *name;
    int32_t dwarf; /* or WK_REG_PC, WK_REG_STATUS */
    uint32_t size; /* in bytes, up to 16 */
    enum wk_register_class kind;
};

/* What an ELF file may declare that changes the meaning of its code. */
enum wk_variant {
    WK_RISCV_SOFT_FLOAT = 1 << 0,
    WK_RISCV_SINGLE_FLOAT = 1 << 1,
    WK_RISCV_ZCM = 1 << 2, /* Zcmp or Zcmt */
    WK_RISCV_ZCLSD = 1 << 3,
    WK_RISCV_ZFINX = 1 << 4,
    WK_MIPS_FP64 = 1 << 5,
    WK_PPC_SPE = 1 << 6,
};

enum wk_float_rule {
    WK_FLOATS_AS_INTEGERS = 1 << 0,   /* once out of their own registers; otherwise on the stack */
    WK_FLOATS_BY_POSITION = 1 << 1,   /* argument n has register n of each kind */
    WK_FLOATS_LEADING = 1 << 2,       /* as integers, and in registers too before any integer */
    WK_FLOATS_IN_EVEN_PAIRS = 1 << 3, /* of integer registers, for a double */
    WK_FLOATS_PACKED = 1 << 4,        /* a double on the stack is aligned only as a word is */
    WK_FLOATS_ONLY_SINGLE = 1 << 5,   /* go in registers */
    WK_FLOATS_WIDENED = 1 << 6,       /* a register holds a single as a double */
    WK_FLOATS_HIGH = 1 << 7,          /* or in its high half */
    WK_FLOATS_COUNTED = 1 << 8,       /* the result register says how many are in registers */
};

/* A double takes two of the registers if they are too small for it. */
struct wk_float_arguments {
    int32_t first;
    uint32_t count;
    uint32_t rules;
};

/* What a call promises and where it puts things, by DWARF number. */
struct wk_convention {
    uint32_t saved_count; /* callee-saved general registers, with fp, and without sp and link */
    int32_t saved[WK_MAX_SAVED];
    uint32_t other_count; /* callee-saved floating-point, vector and condition registers */
    const struct wk_other_register *others;
    struct {
        int32_t dwarf;
        uint64_t bits;    /* 0 if there is no such register */
    } partly_saved;       /* one of `others` of which only these bits are promised */
    int32_t arguments[8]; /* integer ones */
    uint32_t argument_count;
    uint32_t argument_offset; /* from sp before a call to the first argument on the stack */
    struct wk_float_arguments floats;
    int32_t result;
    /* A chain of conventions that each apply to files of one variant. Their `others` are the first
     * of the default's, perhaps narrower. */
    const struct wk_convention *alternative;
    enum wk_variant variant;
};

/* What the opcode alone says. Whether a transfer was taken shows at the next instruction. */
enum wk_flow {
    WK_FLOW_PLAIN, /* direct branches too, and pushes or links that only look like calls */
    WK_FLOW_CALL,
    WK_FLOW_RETURN,
    WK_FLOW_INDIRECT_JUMP,
};

enum wk_instruction_flag {
    WK_INSN_DELAY_SLOT = 1 << 0,  /* takes effect after the next instruction; any branch */
    WK_INSN_REPEATS = 1 << 1,     /* the hook fires once for each round, as for x86's `rep` */
    WK_INSN_MAY_LINK = 1 << 2,    /* a jump that is a call if the link register points after it */
    WK_INSN_MAY_BE_JUMP = 1 << 3, /* a call that compilers also use as a far jump */
    WK_INSN_JUMPS = 1 << 4,       /* an unconditional direct jump; its flow is plain */
    /* It may set sp to a value that is not computed from, or loaded through, sp or fp. */
    WK_INSN_LOADS_SP = 1 << 5,
    /* A retpoline's call. The next instruction replaces what it pushed, for a return to jump to. */
    WK_INSN_RETPOLINE = 1 << 6,
    WK_INSN_SETS_LINK = 1 << 7, /* only where that is no general register */
    WK_INSN_SETS_PSP = 1 << 8,  /* which is how a Cortex-M handler switches tasks */
};

/* What the result of a move, addition, subtraction, mask or load comes from. Only the forms that
 * compilers use on copies of sp need be known. */
struct wk_operands {
    uint32_t
        registers; /* bit n: it is computed from, or loaded through, register n; 0 if unknown */
    bool loads;
};

struct wk_instruction {
    enum wk_flow flow;
    uint32_t flags;
    uint32_t size;
    uint32_t popped; /* bytes of arguments that a return removes */
    /* Bit n: it certainly leaves register n as it is, so the simulator need not read that again.
     * 0 promises nothing. */
    uint64_t preserved;
    /* The same for every callee-saved floating-point, vector and condition register. */
    bool preserves_others;
    struct wk_operands operands;
};

/* Whether it puts an address in the link register, other than by a call or from the frame. One that
 * may write sp too is an epilogue's, or one of which little is known. */
static inline bool wk_plants_link(const struct wk_target *target,
                                  const struct wk_instruction *instruction)
{
    if (target->link < 0 || target->link >= 32)
        return instruction->flags & WK_INSN_SETS_LINK;
    const struct wk_operands *operands = &instruction->operands;
    return instruction->flow == WK_FLOW_PLAIN && !(instruction->preserved >> target->link & 1) &&
           (instruction->preserved >> target->sp & 1) &&
           !(operands->loads && (operands->registers & (1U << target->sp | 1U << target->fp)));
}

/* Assembler output, and what `classify` must say of its first instruction. */
struct wk_sample {
    const char *assembly;
    const char *hex;
    struct {
        enum wk_flow flow;
        uint32_t flags, size, popped;
    } expected;
};

struct wk_linux_abi;

struct wk_arch {
    struct wk_target target;
    const char *aliases; /* separated by commas */
    uint32_t elf_flags;
    uint32_t stack_alignment;
    uint32_t instruction_alignment;
    uint32_t mode_bit;     /* set in pointers to this code: 1 for Thumb */
    int32_t return_column; /* of the unwind tables */

    const struct wk_register *registers;
    uint32_t register_count; /* the first rows: every integer register, pc and status */
    uint32_t register_total; /* with the rest, which are read only where a table may name them */
    const struct wk_convention *convention; /* C's, whose lists are also target's */
    int32_t temporaries[3]; /* caller-saved, and never touched by an emit operation on its own */
    int32_t scratch;        /* the one that emit operations do touch, or WK_REG_NONE */

    int32_t capstone_arch; /* -1 if the linked capstone lacks it */
    uint32_t capstone_mode;

    /* `size` is the emulator's. `available` bytes can be read at `code`, so it may look ahead. */
    struct wk_instruction (*classify)(const uint8_t *code, size_t available, uint32_t size);
    const struct wk_sample *samples; /* each form of transfer, and look-alikes; ends with zeros */
    /* False, with nothing emitted, if the architecture has no such operation. */
    bool (*emit)(struct wk_code *code, const struct wk_op *op);

    const struct wk_linux_abi *linux_abi; /* NULL if no compiled code runs */
    /* Its files run on a bare Cortex-M. Only their build attributes tell them from Thumb's. */
    bool runs_firmware;
};

size_t wk_arch_count(void);
const struct wk_arch *wk_arch_at(size_t index);
/* Takes any usual spelling; NULL if unknown. */
const struct wk_arch *wk_arch_named(const char *name);
/* `entry` tells Thumb from ARM. NULL if unsupported. */
const struct wk_arch *wk_arch_for_elf(uint32_t machine, uint32_t word_size, bool big_endian,
                                      uint64_t entry);
/* The same machine's instruction set for code with this mode bit. Mode 0 names the machine. */
const struct wk_arch *wk_arch_in_mode(const struct wk_arch *arch, uint64_t mode_bit);

/* The descriptor with a platform's calling convention; NULL if that is not known for the machine.
 * It has the same name. */
const struct wk_arch *wk_arch_on(uint32_t elf_machine, enum wk_platform platform);

/* For a file that declares this set of `enum wk_variant`. */
const struct wk_convention *wk_arch_convention(const struct wk_arch *arch, uint32_t variants);
/* Which of the low 64 bits of others[index] a callee must keep. Any above them it keeps whole. */
uint64_t wk_promised_bits(const struct wk_convention *convention, uint32_t index);

/* Of any register; WK_REG_NONE if there is none with that DWARF number. */
int32_t wk_dense_number(const struct wk_arch *arch, int32_t dwarf);
/* One of the first `register_count`, or NULL. */
const struct wk_register *wk_arch_register(const struct wk_arch *arch, int32_t dwarf);

struct wk_disassembler;
struct wk_disassembler *wk_disassembler_create(void);
void wk_disassembler_destroy(struct wk_disassembler *disassembler);
/* Writes one instruction as text, or as raw words if capstone cannot decode it. Returns its size,
 * which is above zero if `available` is. */
uint32_t wk_disassemble(struct wk_disassembler *disassembler, const struct wk_arch *arch,
                        const uint8_t *code, size_t available, uint64_t address, char *text,
                        size_t text_size);
/* A line for listings that says why they show raw words; NULL if they do not. */
const char *wk_disassembler_note(const struct wk_arch *arch);

#endif
