// A C++ plug-in with state and an option: it follows frame pointers, at most `depth=N` deep.
//
//     c++ -O2 -shared -fPIC $(pkg-config --cflags walkcheck) fp_plugin.cc -o fp_plugin.so
//     walkcheck run --walker ./fp_plugin.so --walker-options depth=100 --expect-as fp
#include <cinttypes>
#include <cstdio>
#include <elf.h>
#include <walkcheck/walker.h>

namespace
{

class Walker
{
  public:
    explicit Walker(uint32_t depth) : depth_(depth) {}

    wk_walk_status walk(wk_snapshot *snapshot, wk_walk *walk) const
    {
        const wk_target &target = *snapshot->target;
        wk_add_frame(snapshot, walk, snapshot->pc);
        uint64_t record = wk_reg(snapshot, target.fp);
        uint64_t next = 0;
        uint64_t pc = 0;
        while (walk->count < depth_ && wk_read_word(snapshot, record, &next) &&
               wk_read_word(snapshot, record + target.word_size, &pc) && pc != 0) {
            // A full walk makes wk_add_frame leave by longjmp, which would skip destructors.
            if (wk_walk_is_full(walk))
                return WK_WALK_HUNG;
            wk_add_frame(snapshot, walk, pc & target.code_mask);
            if (next <= record)
                break;
            record = next;
        }
        return WK_WALK_DONE;
    }

  private:
    uint32_t depth_;
};

wk_open_status open_program(wk_setup *setup, void **state)
{
    uint32_t depth = UINT32_MAX;
    if (*setup->options && std::sscanf(setup->options, "depth=%" SCNu32, &depth) != 1) {
        setup->reason = "the only option is depth=N";
        return WK_OPEN_FAILED;
    }
    const uint32_t machine = setup->target->elf_machine;
    if (machine != EM_386 && machine != EM_X86_64 && machine != EM_ARM && machine != EM_AARCH64) {
        setup->reason = "knows only the frame records of x86 and Arm";
        return WK_OPEN_NOT_APPLICABLE;
    }
    *state = new Walker(depth);
    return WK_OPEN_READY;
}

} // namespace

// walker.h has declared it extern "C".
const wk_walker *wk_plugin()
{
    static wk_walker walker{};
    walker.abi = WK_WALKER_ABI;
    walker.size = sizeof walker;
    walker.name = "my-fp-cxx";
    walker.open = open_program;
    walker.walk = [](void *state, wk_snapshot *snapshot, wk_walk *walk) {
        return static_cast<const Walker *>(state)->walk(snapshot, walk);
    };
    walker.close = [](void *state) { delete static_cast<Walker *>(state); };
    return &walker;
}
