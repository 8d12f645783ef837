/* A plug-in that follows frame pointers.
 *
 *     cc -O2 -shared -fPIC $(pkg-config --cflags walkcheck) fp_plugin.c -o fp_plugin.so
 *     walkcheck run --walker ./fp_plugin.so --expect-as fp
 */
#include <elf.h>
#include <walkcheck/walker.h>

static enum wk_open_status open_program(struct wk_setup *setup, void **state)
{
    (void)state;
    const uint32_t machine = setup->target->elf_machine;
    if (machine == EM_386 || machine == EM_X86_64 || machine == EM_ARM || machine == EM_AARCH64)
        return WK_OPEN_READY;
    setup->reason = "knows only the frame records of x86 and Arm";
    return WK_OPEN_NOT_APPLICABLE;
}

/* A frame record is the caller's frame pointer, and then the return address. */
static enum wk_walk_status walk_stack(void *state, struct wk_snapshot *snapshot,
                                      struct wk_walk *walk)
{
    (void)state;
    const struct wk_target *target = snapshot->target;
    wk_add_pc(snapshot, walk, snapshot->pc);
    uint64_t record = wk_reg(snapshot, target->fp);
    uint64_t next;
    uint64_t pc;
    while (wk_read_word(snapshot, record, &next) &&
           wk_read_word(snapshot, record + target->word_size, &pc) && pc != 0) {
        wk_add_pc(snapshot, walk, pc & target->code_mask);
        if (next <= record)
            break;
        record = next;
    }
    return WK_WALK_DONE;
}

const struct wk_walker *wk_plugin(void)
{
    static const struct wk_walker walker = {
        .abi = WK_WALKER_ABI,
        .size = sizeof walker,
        .name = "my-fp",
        .open = open_program,
        .walk = walk_stack,
    };
    return &walker;
}
