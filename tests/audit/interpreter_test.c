/* Micro-code does what the emulator does, for every form of instruction in a C library. */
#include "audit/interpreter.h"
#include "base/map.h"
#include "base/random.h"
#include "check/driver.h"
#include "machine/call.h"
#include "support/linux.h"
#include "support/walkers.h"

enum {
    SPREAD = 512, /* of the random words around sp */
    DRAWS = 4,
};

struct result {
    uint64_t pc;
    uint32_t flags;
    uint64_t registers[32];
    uint8_t stack[4 * SPREAD];
};

static struct wk_random dice;

static struct result result_in(struct wk_sandbox *sandbox, uint64_t pc)
{
    wk_sandbox_settle(sandbox, true);
    struct result result = {.pc = pc, .flags = wk_sandbox_flags(sandbox)};
    for (uint64_t left = sandbox->general; left; left &= left - 1)
        result.registers[__builtin_ctzll(left)] = sandbox->values[__builtin_ctzll(left)][0];
    memcpy(result.stack,
           sandbox->stack_bytes + (sandbox->entry_sp - sandbox->stack.start) - 2 * SPREAD,
           sizeof result.stack);
    return result;
}

struct stepper {
    struct wk_emulator *emulator;
    uint32_t steps;
    uint64_t pc;
};

static void stop_at_second(struct wk_engine *unused, uint64_t pc, uint32_t size, void *context)
{
    struct stepper *stepper = context;
    if (++stepper->steps == 2) {
        stepper->pc = pc;
        wk_emulator_stop(stepper->emulator);
    }
}

/* Registers that may make up an address point into the stack, or are small. */
static void scramble(struct wk_sandbox *sandbox, bool has_address)
{
    for (uint64_t left = sandbox->general; left; left &= left - 1) {
        const uint64_t bits = wk_random_next(&dice);
        const uint64_t near = (bits & 3 ? sandbox->entry_sp : 0) + (bits >> 8 & 0x30);
        const int32_t number = __builtin_ctzll(left);
        wk_sandbox_set(sandbox, number,
                       has_address || number == sandbox->target->sp ? near
                       : bits & 3                                   ? wk_random_next(&dice)
                                                                    : (bits >> 8 & 3) - 1);
    }
    wk_sandbox_set_flags(sandbox, (uint32_t)wk_random_below(&dice, 16));
}

/* x86's shifts, multiplications, inc and dec get only N and Z right. */
static bool has_exact_flags(const struct wk_micro_op *op)
{
    return !op->sets_flags ||
           (op->kind <= WK_MICRO_XOR && !(op->right == WK_REG_NONE && op->constant == 1));
}

static void compare(struct wk_sandbox *sandbox, uint64_t pc, const struct wk_course *course,
                    const struct wk_stand_in *stand_in, const char *text)
{
    static struct stepper stepper;
    bool has_address = false;
    bool compares_flags = true;
    for (uint32_t i = 0; i < stand_in->micro.count; i++) {
        const struct wk_micro_op *op = &stand_in->micro.ops[i];
        has_address |= op->kind == WK_MICRO_LOAD || op->kind == WK_MICRO_STORE ||
                       op->kind == WK_MICRO_LOAD_VECTOR || op->kind == WK_MICRO_STORE_VECTOR;
        compares_flags &= has_exact_flags(op);
    }
    const uint32_t first_state = sandbox->state;
    scramble(sandbox, has_address);
    const uint32_t state = sandbox->state;
    const uint32_t flags = wk_sandbox_flags(sandbox);
    bool is_taken;
    assert_true(wk_interpret(sandbox, stand_in, &is_taken));
    const struct result interpreted =
        result_in(sandbox, course->is_direct && is_taken ? course->target : pc + course->size);

    wk_sandbox_go_to(sandbox, state);
    wk_sandbox_set_flags(sandbox, flags);
    wk_sandbox_hand_over(sandbox, 0);
    stepper = (struct stepper){.emulator = sandbox->emulator};
    wk_emulator_on_instruction(sandbox->emulator, stop_at_second, &stepper);
    if (wk_emulator_run(sandbox->emulator, pc, 0).kind != WK_TRAP_STOPPED) {
        wk_sandbox_recover(sandbox);
    } else {
        wk_sandbox_read_back(sandbox, &(struct wk_instruction){.preserves_others = true},
                             WK_REG_NONE, &(struct wk_stand_in){0});
        const struct result emulated = result_in(sandbox, stepper.pc);
        if (emulated.pc != interpreted.pc ||
            (compares_flags && emulated.flags != interpreted.flags) ||
            memcmp(emulated.registers, interpreted.registers, sizeof emulated.registers) != 0 ||
            memcmp(emulated.stack, interpreted.stack, sizeof emulated.stack) != 0)
            fail_msg("the two differ on %s", text);
    }
    wk_sandbox_go_to(sandbox, first_state);
}

/* Whatever its constants, and whichever registers but sp it names. */
static uint64_t form_of(const struct wk_micro_code *code, int32_t sp)
{
    uint64_t form = 1;
    for (const struct wk_micro_op *op = code->ops; op < code->ops + code->count; op++) {
        const int32_t operands[] = {op->to, op->left, op->right};
        for (size_t i = 0; i < 3; i++)
            form = wk_hash(form, operands[i] < 0 ? 0 : operands[i] == sp ? 1 : 2);
        form = wk_hash(wk_hash(form, op->kind | op->size << 8 | op->sets_flags << 16),
                       op->unless | (op->constant < 0) << 16 | (op->constant > INT32_MAX) << 17);
    }
    return form;
}

static void micro_code_agrees_with_the_emulator(void **state)
{
    const char *path =
        must_run("%s -print-file-name=libc.so.6 | tr -d '\\n'", cross_compiler_for(*state)->gcc);
    struct wk_error error;
    struct wk_image *image = wk_image_for_audit(path, &error);
    assert_non_null(image);
    const struct wk_arch *arch = wk_image_arch(image);
    const struct wk_launch launch = {.image = image, .driver = &(struct wk_driver){0}};
    struct wk_machine *machine = wk_machine_create(&launch, &error);
    struct wk_sandbox *sandbox = wk_sandbox_create(
        machine, arch, (struct wk_entrance){.caller_sp = wk_idle_stack_top(arch) - 0x10000},
        &error);
    sandbox->invented = 0; /* so that it is the same in however many parts it is loaded */
    for (uint64_t at = 0; at < 2 * SPREAD; at += arch->target.word_size)
        wk_sandbox_store(sandbox, sandbox->entry_sp - SPREAD + at, wk_random_next(&dice));

    struct wk_disassembler *disassembler = wk_disassembler_create();
    wk_decoder *decode = wk_decoder_of(arch);
    struct wk_map forms = {0};
    size_t count;
    size_t instructions = 0;
    size_t interpreted = 0;
    for (const struct wk_symbol *function = wk_image_functions(image, &count); count--;
         function++) {
        struct wk_course course = {.size = 1};
        for (uint64_t at = function->start; course.size && at < function->end; at += course.size) {
            size_t available;
            const uint8_t *code = wk_image_bytes_at(image, at, &available);
            const uint64_t pc = at + wk_idle_bias(image);
            struct wk_stand_in stand_in = {0};
            course = available < WK_DECODED_BYTES ? wk_plain(0) : decode(code, pc, &stand_in);
            if (course.is_skipped || (course.control && !course.is_conditional))
                continue;
            instructions++;
            interpreted += stand_in.micro.is_whole;
            char text[160];
            if (!stand_in.micro.is_whole || stand_in.micro.vectors ||
                wk_map_put(&forms, form_of(&stand_in.micro, arch->target.sp), &forms))
                continue;
            wk_disassemble(disassembler, arch, code, available, pc, text, sizeof text);
            for (int draw = 0; draw < DRAWS; draw++)
                compare(sandbox, pc, &course, &stand_in, text);
        }
    }
    assert_in_range(forms.count, 150, SIZE_MAX);
    assert_in_range(100 * interpreted / instructions, 95, 100);
    wk_map_clear(&forms, NULL);
    wk_disassembler_destroy(disassembler);
    wk_sandbox_destroy(sandbox);
    wk_machine_destroy(machine);
    wk_image_destroy(image);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON("x64", micro_code_agrees_with_the_emulator),
        ON("ia32", micro_code_agrees_with_the_emulator),
        ON("arm64", micro_code_agrees_with_the_emulator),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
