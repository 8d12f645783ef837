/* Hard transfers of control on every target, with symbols and stripped. Each expected stack, and
 * each function to blame, is read off the program's text. */
#include "builtin.h"
#include "result/run.h"
#include "support/guests.h"
#include "support/linux.h"
#include "support/walkers.h"

#include <regex.h>

struct kind {
    const char *name;
    const char *source;
    const char *flags;
    const char *stacks;  /* a regular expression */
    const char *blamed;  /* by `cfi`; NULL where a compiler wrote the tables */
    const char *targets; /* a regular expression; NULL for all */
    const char *symbol;  /* that the flags must have brought in, or NULL */
    bool by_clang;
    bool ends_badly;
    bool may_stay_open; /* nothing that runs shows what some transfer was */
};

#define WITH_FLOATS "arm.*|thumb|riscv.*|ppc32|mips32|s390x"
#define ROOT "<main<_start"

#define HANDLED "probe<perform<task<run_task" ROOT "; probe<handler" ROOT "; "
/* Once resumed, the side stack may be taken to end at its first call, or to hang beneath `root`. */
#define RESUMED(root)                                                                              \
    "probe<perform<task(<run_task(" root ")?)?; probe<task(<run_task(" root ")?)?; "
#define RESUMED_BY_HANDLER HANDLED RESUMED("<handler" ROOT) "probe<handler" ROOT "; probe" ROOT
#define RESUMED_BY_MAIN HANDLED "probe" ROOT "; " RESUMED(ROOT) "probe" ROOT
#define IN_HELPER "probe<helper" ROOT
#define IN_OPERATION "probe<operation" ROOT "; probe" ROOT
#define THROWN "probe<thrower<catcher" ROOT "; probe<after<catcher" ROOT "; probe" ROOT
#define JUMPED "probe<successor" ROOT "; probe" ROOT
#define DISPATCHED                                                                                 \
    "probe<by_table<by_table" ROOT "; probe<by_goto" ROOT "; probe<by_goto" ROOT                   \
    "; probe<pointee<by_pointer" ROOT "; probe" ROOT
#define PATCHED "probe<patch<between<victim" ROOT "; probe<between<victim" ROOT "; probe" ROOT
#define DEOPTIMISED "probe<optimised" ROOT "; probe<baseline" ROOT "; probe" ROOT
#define IN_INNER "probe<inner<outer<first" ROOT "; "
#define IN_OUTER IN_INNER IN_INNER "probe<outer<first" ROOT "; "
#define INTERPRETED IN_OUTER IN_OUTER "probe<first" ROOT
#define STEPPED_ASIDE "probe<aside" ROOT
#define IN_FIBER "probe<body<first; probe" ROOT
#define ON_SIDE "<outer<on_side_stack" ROOT "; "
#define MOVED "probe<inner" ON_SIDE "probe<inner" ON_SIDE "probe" ON_SIDE "probe" ROOT
#define ROUND "probe<first_body<first; probe<second_body<second; probe" ROOT
#define RING ROUND "; " ROUND
#define IN_CATCHER "probe<catcher" ROOT "; "
#define THUNKS "-mindirect-branch=thunk -mfunction-return=thunk -fjump-tables -fcf-protection=none"

static const struct kind kinds[] = {
    {"a handler entered directly", .source = "effect_handler.S", "", HANDLED "probe" ROOT, ""},
    {"a handler entered indirectly", .source = "effect_handler.S", "-DINDIRECT",
     HANDLED "probe" ROOT, ""},
    {"a handler that resumes", .source = "effect_handler.S", "-DRESUME=IN_HANDLER",
     RESUMED_BY_HANDLER, ""},
    {"a wrong table in frames resumed later", .source = "effect_handler.S",
     "-DINDIRECT -DRESUME=IN_MAIN -DBUGGY", RESUMED_BY_MAIN, "buggy"},
    {"an effect that passes an inner handler", .source = "nested_effects.S", "",
     "probe<inner_task(<inner_runner.*)?; probe" ROOT, ""},

    {"a helper's result", .source = "private_helper.S", "-DBEFORE=7 -DAFTER=0", IN_HELPER, ""},
    {"a helper's result that is the old value", .source = "private_helper.S",
     "-DBEFORE=7 -DAFTER=7", IN_HELPER, ""},
    {"a helper's result that is the old zero", .source = "private_helper.S", "-DBEFORE=0 -DAFTER=0",
     IN_HELPER, ""},
    {"a helper that restores zero with no rule", .source = "private_helper.S", "-DBEFORE=0",
     IN_HELPER, "helper"},
    {"a helper's float that is the old zero", .source = "private_helper.S",
     "-DFLOAT -DBEFORE=0 -DAFTER=0", IN_HELPER, "", WITH_FLOATS},
    {"a helper that restores a float with no rule", .source = "private_helper.S",
     "-DFLOAT -DBEFORE=7", IN_HELPER, "helper", WITH_FLOATS},

    {"no table after a jump in a large frame", .source = "big_frame_jump.S", "-DKILOBYTES=70",
     IN_OPERATION, "operation"},
    {"a right table after a jump in a large frame", .source = "big_frame_jump.S",
     "-DKILOBYTES=2 -DDESCRIBED", IN_OPERATION, ""},
    {"a near throw in two hops", .source = "two_hop_throw.S", "-DKILOBYTES=0", THROWN, "buggy"},
    {"a far throw in two hops", .source = "two_hop_throw.S", "-DKILOBYTES=8", THROWN, "buggy"},
    {"a throw from a foreign stack", .source = "foreign_throw.S", "",
     IN_CATCHER IN_CATCHER "probe<foreign<gate<catcher" ROOT "; " IN_CATCHER "probe" ROOT, ""},
    {"a landing pad at a return address", .source = "pad_after_call.S", "",
     "probe<switch_to_pad<thrower<catcher" ROOT "; " IN_CATCHER "probe" ROOT, ""},
    {"a fault, then a return to zero", .source = "bad_return.S", "", "probe" ROOT, "careless",
     .ends_badly = true, .may_stay_open = true},
    {"a fault, then a return to other code", .source = "bad_return.S", "-DELSEWHERE", "probe" ROOT,
     "careless(,elsewhere)?", .may_stay_open = true},

    {"a call by a jump", .source = "unclear_jump.S", "-DRETURNS", "probe<target<jumper" ROOT,
     "buggy"},
    {"a call by a jump that never returns", .source = "unclear_jump.S", "",
     "probe<target(<jumper" ROOT "|<[?])", "buggy", .may_stay_open = true},
    {"a jump that only seems to be a call", .source = "stray_link.S", "", STEPPED_ASIDE},
    {"a jump that only seems to be a call with padding", .source = "stray_link.S", "-DPADDING",
     STEPPED_ASIDE},
    {"an interpreter's calls", .source = "shared_return.S", "", INTERPRETED},
    {"an interpreter's calls through a stub that lowers sp", .source = "shared_return.S",
     "-DSHIFT=-16", INTERPRETED},
    {"an interpreter's calls through a stub that raises sp", .source = "shared_return.S",
     "-DSHIFT=16", INTERPRETED},
    {"lazy deoptimisation", .source = "replaced_return.S", "", PATCHED, ""},
    {"a return address replaced and put back", .source = "replaced_return.S", "-DUNDONE", PATCHED,
     "victim"},
    {"a return address replaced twice", .source = "replaced_return.S", "-DTWICE", PATCHED,
     "victim"},
    {"eager deoptimisation by a jump", .source = "eager_deoptimisation.S", "-DGROWTH=0",
     DEOPTIMISED, "buggy"},
    {"eager deoptimisation to a larger frame", .source = "eager_deoptimisation.S",
     "-DGROWTH=64 -DBY_RETURN", DEOPTIMISED, "buggy"},

    {"a fiber that ends the walk", .source = "fiber_end.S", "-DBY_RETURN", IN_FIBER, ""},
    {"a fiber that leads to its planted address", .source = "fiber_end.S", "-DBEYOND=planted",
     IN_FIBER, ""},
    {"a fiber that leads to code that never ran", .source = "fiber_end.S", "-DBEYOND=decoy",
     IN_FIBER, "first"},
    {"a fiber that starts in a trampoline", .source = "fiber_trampoline.S", "",
     "probe<first(<switch_to_first)?; probe" ROOT, ""},
    {"a stack copied nearby", .source = "moved_stack.S", "-DGAP=256", MOVED, "buggy"},
    {"a stack copied far away", .source = "moved_stack.S", "-DGAP=524288", MOVED, "buggy"},
    {"tiny stacks side by side", .source = "coroutines.S", "-DSIZE=128", RING, "buggy"},
    {"switches through a scheduler's stack", .source = "coroutines.S", "-DSIZE=4096 -DSCHEDULER",
     RING, "buggy"},

    {"r6, an argument that is also callee-saved", .source = "private_helper.S",
     "-DBEFORE=7 -DKEPT=%r6", IN_HELPER, "helper", "s390x"},

    {"plain indirect jumps", .source = "plain_jumps.S", "", JUMPED, ""},
    {"plain jumps through t0", .source = "plain_jumps.S", "-DT0=t0", JUMPED, "", "riscv.*"},
    {"__builtin_longjmp", .source = "builtin_longjmp.c", "",
     "probe<leave<descend<descend<descend" ROOT "; probe<descend" ROOT "; probe" ROOT},
    {"gcc's dispatch after alloca", .source = "dispatch.c", "", DISPATCHED},
    {"clang's dispatch after alloca", .source = "dispatch.c", "", DISPATCHED, .by_clang = true},
    {"gcc's retpolines and return thunks", .source = "dispatch.c", THUNKS, DISPATCHED, NULL,
     "x64|ia32", "__x86_return_thunk"},
    {"gcc's expolines", .source = "dispatch.c", THUNKS, DISPATCHED, NULL, "s390x",
     "__s390_indirect_jump_r14"},
    {"clang's retpolines", .source = "dispatch.c", "-mretpoline", DISPATCHED, NULL, "x64|ia32",
     "__llvm_retpoline_.*", .by_clang = true},
};

static const char *const targets[] = {"x64",     "ia32",    "arm",   "thumb",  "arm64",
                                      "riscv32", "riscv64", "ppc32", "mips32", "s390x"};

struct example {
    const struct kind *kind;
    const char *target;
};

static bool matches(const char *text, const char *pattern)
{
    regex_t compiled;
    assert_int_equal(regcomp(&compiled, text_of("^(%s)$", pattern), REG_EXTENDED | REG_NOSUB), 0);
    const bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return found;
}

static const char *build(const struct kind *kind, const char *target)
{
    const char *source = text_of(TRUTH_GUESTS "%s", kind->source);
    if (strstr(source, ".S"))
        return guest_from_file(target, source, kind->flags);
    const char *flags = text_of("-fno-stack-protector %s", kind->flags);
    if (kind->by_clang) {
        need_program("clang");
        source = compile_with(cross_compiler_for(target)->clang,
                              text_of("-c -O2 -fno-pic %s %s", flags, source));
        flags = "";
    }
    return guest_from_file(target, text_of(TRUTH_GUESTS "start.S %s", source), flags);
}

static void expect(const struct kind *kind, const char *path, const char *original)
{
    const char *form = path == original ? "with symbols" : "stripped";
    const char *stacks = named_stacks_at_probe(path, original);
    if (!matches(stacks, kind->stacks))
        fail_msg("%s, the stacks are\n%s\nand should be\n%s", form, stacks, kind->stacks);
    struct wk_run *run = check_guest(path, wk_builtin_named("cfi"), (struct wk_settings){0});
    if ((run->status != WK_RUN_COMPLETE) != kind->ends_badly)
        fail_msg("%s: %s", form, run->reason ? run->reason : "the run is complete");
    const char *blamed = blamed_functions(run, original);
    if (kind->blamed && !matches(blamed, kind->blamed))
        fail_msg("%s, \"%s\" is blamed, not \"%s\"", form, blamed, kind->blamed);
    if (run->partly_judged && !kind->may_stay_open)
        fail_msg("%s, %d walks are partly judged", form, (int)run->partly_judged);
    wk_run_destroy(run);
}

static void holds(void **state)
{
    const struct example *example = *state;
    const char *path = build(example->kind, example->target);
    if (example->kind->symbol)
        address_of(path, example->kind->symbol);
    expect(example->kind, path, path);
    expect(example->kind, stripped_copy(example->target, path), path);
}

int main(void)
{
    static struct example examples[WK_COUNT(kinds) * WK_COUNT(targets)];
    static struct CMUnitTest tests[WK_COUNT(examples)];
    size_t count = 0;
    for (const struct kind *kind = kinds; kind < kinds + WK_COUNT(kinds); kind++) {
        for (size_t i = 0; i < WK_COUNT(targets); i++) {
            if (kind->targets && !matches(targets[i], kind->targets))
                continue;
            examples[count] = (struct example){kind, targets[i]};
            tests[count] = (struct CMUnitTest){text_of("%s on %s", kind->name, targets[i]), holds,
                                               .initial_state = &examples[count]};
            count++;
        }
    }
    return _cmocka_run_group_tests("kinds", tests, count, NULL, NULL);
}
