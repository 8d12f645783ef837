/* A truth that lost its frames would pass any walker. So a walker that gives only frame 0 must fail
 * at every instruction of real programs, other than in the few functions that a stack begins with.
 */
#include "result/run.h"
#include "support/guests.h"
#include "support/linux.h"
#include "support/walkers.h"

#include "base/names.h"

#include <fnmatch.h>
#include <glob.h>

/* The process's entry; the first functions of the programs' own stacks; and what switches to those,
 * or runs when they return. On PowerPC `_start` jumps to the C library instead of calling it. */
static bool may_be_outermost(const char *name, const struct wk_target *target)
{
    static const char *const patterns[] = {"_start",
                                           "__start",
                                           "run",
                                           "run.*",
                                           "fiber",
                                           "fiber.*",
                                           "switch_stack",
                                           "*clone",
                                           "*clone3",
                                           "*context",
                                           "__makecontext_ret",
                                           "__x86_return_thunk"};
    for (size_t i = 0; i < WK_COUNT(patterns); i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return strcmp(target->name, "ppc32") == 0 && strstr(name, "__libc_start_main");
}

struct build {
    const char *name;
    const char *target;
    const char *flags;
    const char *sign;     /* a symbol that the flags must bring into indirect.c, or NULL */
    const char *programs; /* separated by commas; NULL for all */
    bool by_clang;
};

#define NON_LOCAL "longjmp.c,signals.c"
#define SWITCHING NON_LOCAL ",coroutines.c"

static const struct build builds[] = {
    {"x64", "x64", .flags = ""},
    {"gcc's retpolines", "x64",
     "-mindirect-branch=thunk -mfunction-return=thunk -fjump-tables -fcf-protection=none",
     .sign = "__x86_return_thunk"},
    {"clang's retpolines", "x64", "-mretpoline", "__llvm_retpoline_", .by_clang = true},
    {"a section for each basic block", "x64", "-fbasic-block-sections=all", ".__part.",
     .by_clang = true},
    {"ia32", "ia32", "", .programs = SWITCHING},
    {"arm", "arm", "", .programs = SWITCHING},
    {"thumb", "thumb", "", .programs = SWITCHING},
    {"arm64", "arm64", "", .programs = SWITCHING},
    {"riscv64", "riscv64", "", .programs = SWITCHING},
    {"ppc32", "ppc32", "", .programs = NON_LOCAL},
    {"mips32", "mips32", "", .programs = SWITCHING},
    {"s390x", "s390x", "", .programs = SWITCHING},
};

/* Declining keeps those functions out of the count of exact walks. */
static enum wk_walk_status give_first_frame(void *names, struct wk_snapshot *snapshot,
                                            struct wk_walk *walk)
{
    const uint64_t bias = snapshot->host->module(snapshot, 0)->bias;
    const struct wk_symbol *function = wk_image_function_at(names, snapshot->pc - bias);
    if (function && may_be_outermost(function->name, snapshot->target))
        return wk_decline(walk, "a stack may begin here");
    wk_add_pc(snapshot, walk, snapshot->pc);
    return WK_WALK_DONE;
}

static enum wk_open_status open_names(struct wk_setup *setup, void **names)
{
    struct wk_error error;
    *names = wk_image_from_file(setup->data, &error);
    return *names ? WK_OPEN_READY : WK_OPEN_FAILED;
}

static void close_names(void *names)
{
    wk_image_destroy(names);
}

static void expect_faults(const char *source, const char *path, const char *original)
{
    const struct wk_walker walker = {.abi = WK_WALKER_ABI,
                                     .size = sizeof walker,
                                     .name = "first-frame",
                                     .data = original,
                                     .open = open_names,
                                     .walk = give_first_frame,
                                     .close = close_names};
    struct wk_run *run = check_guest(path, &walker, (struct wk_settings){.max_visits = 2});
    const char *what = text_of("%s, %s", source, path == original ? "with symbols" : "stripped");
    if (run->status != WK_RUN_COMPLETE)
        fail_msg("%s: %s", what, run->reason);
    /* These programs leave no transfer unsettled, so nothing passes as partly judged either. */
    if (run->verdicts[WK_EXACT] || run->partly_judged)
        fail_msg("%s: of %d walks, %d are exact and %d partly judged", what, (int)run->checked,
                 (int)run->verdicts[WK_EXACT], (int)run->partly_judged);
    assert_true(run->verdicts[WK_TRUNCATED] > run->checked / 10 * 9);
    wk_run_destroy(run);
}

static const char *compile(const struct build *build, const char *source)
{
    /* Without PIE, the first throw spends millions of steps on sorting the tables. */
    const char *linking = strstr(source, ".cc") ? "-static-pie -lstdc++" : "-static";
    const char *flags = text_of("-w -DROUNDS=10 %s", build->flags);
    if (build->by_clang) {
        need_program("clang");
        source = compile_with(cross_compiler_for(build->target)->clang,
                              text_of("-c -O2 -fPIE %s %s", flags, source));
        flags = "";
    }
    return cross_compile(build->target, source, text_of("%s %s", flags, linking));
}

static bool includes(const struct build *build, const char *source)
{
    const char *name = strrchr(source, '/') + 1;
    /* Two are for ARM alone. jit.c copies functions, which cannot reach a thunk from there. */
    if (wk_list_has("thumb1.c,firmware.c", name) ||
        (strcmp(name, "jit.c") == 0 && strstr(build->flags, "thunk")))
        return false;
    return !build->programs || wk_list_has(build->programs, name);
}

static void frame_0_alone_is_never_exact(void **state)
{
    const struct build *build = *state;
    glob_t sources;
    assert_int_equal(glob(PROGRAMS "*.c*", 0, NULL, &sources), 0);
    for (size_t i = 0; i < sources.gl_pathc; i++) {
        const char *source = sources.gl_pathv[i];
        if (!includes(build, source))
            continue;
        const char *path = compile(build, source);
        if (build->sign && strstr(source, "indirect.c"))
            assert_contains(must_run("nm %s", path), build->sign);
        expect_faults(source, path, path);
        expect_faults(source, stripped_copy(build->target, path), path);
    }
    globfree(&sources);
}

int main(void)
{
    struct CMUnitTest tests[WK_COUNT(builds)];
    for (size_t i = 0; i < WK_COUNT(builds); i++)
        tests[i] = (struct CMUnitTest){builds[i].name, frame_0_alone_is_never_exact,
                                       .initial_state = (void *)&builds[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
