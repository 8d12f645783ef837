/* The quick loops of `cfi` and `fp` against the plain steps that they stand in for. */
#include "builtin.h"
#include "check/moment.h"
#include "fp/chain.h"
#include "result/run.h"
#include "support/test.h"
#include "tables/strict.h"

struct comparison {
    const struct wk_walker *builtin;
    void *state;
    struct wk_tables *tables;
    const struct wk_chain_layout *layout;
};

static uint64_t compared;
static uint64_t differing;

static enum wk_open_status open_both(struct wk_setup *setup, void **state)
{
    struct comparison *comparison = *state = WK_NEW(struct comparison);
    comparison->builtin = wk_builtin_named(setup->options);
    comparison->layout = wk_chain_layout_for(setup);
    comparison->tables = wk_tables_create(&wk_dwarf_format);
    return comparison->builtin->open(setup, &comparison->state);
}

static void close_both(void *state)
{
    struct comparison *comparison = state;
    if (comparison->builtin->close)
        comparison->builtin->close(comparison->state);
    wk_tables_destroy(comparison->tables);
    free(comparison);
}

static bool same_frame(const struct wk_frame *one, const struct wk_frame *other)
{
    bool same = one->pc == other->pc && one->flags == other->flags && one->known == other->known &&
                (!(one->flags & WK_FRAME_SP) || one->sp == other->sp);
    for (uint32_t i = 0; i < WK_MAX_SAVED; i++)
        same &= !(one->known >> i & 1) || one->saved[i] == other->saved[i];
    return same;
}

/* Within a frame the order is free. */
static bool same_claims(const struct wk_walk *one, const struct wk_walk *other)
{
    uint32_t matches = 0;
    for (uint32_t i = 0; i < one->claim_count; i++)
        for (uint32_t j = 0; j < other->claim_count; j++)
            matches += memcmp(&one->claims[i], &other->claims[j], sizeof *one->claims) == 0;
    return matches == one->claim_count && matches == other->claim_count;
}

static enum wk_walk_status walk_both(void *state, struct wk_snapshot *snapshot,
                                     struct wk_walk *walk)
{
    static struct wk_frame frames[1024];
    static uint64_t pcs[WK_COUNT(frames)];
    static struct wk_other_claim claims[4096];
    struct comparison *comparison = state;
    struct wk_walk plain = {.claims = claims,
                            .claim_capacity = WK_COUNT(claims),
                            .frames = frames,
                            .pcs = pcs,
                            .capacity = WK_COUNT(frames)};
    if (comparison->builtin == wk_builtin_named("cfi")) {
        struct wk_unwind_state first;
        wk_unwind_start(&first, snapshot);
        wk_walk_strictly(comparison->tables, &first, &plain);
    } else {
        wk_add_pc(snapshot, &plain, snapshot->pc);
        wk_chain_follow(comparison->layout, snapshot, &plain,
                        wk_reg(snapshot, wk_chain_register(comparison->layout, snapshot->target)));
    }
    const enum wk_walk_status status = comparison->builtin->walk(comparison->state, snapshot, walk);
    differing += status == WK_WALK_PACKED && !wk_unpack_walk(snapshot, walk);
    wk_unpack_pcs(walk);
    wk_unpack_pcs(&plain);
    bool same = walk->count == plain.count && same_claims(walk, &plain);
    for (uint32_t i = 0; same && i < plain.count; i++)
        same = same_frame(&walk->frames[i], &frames[i]);
    compared++;
    differing += !same;
    return status;
}

static void compare_on(const char *path, uint64_t corruption)
{
    static const struct wk_walker both = {.abi = WK_WALKER_ABI,
                                          .size = sizeof both,
                                          .name = "both",
                                          .open = open_both,
                                          .walk = walk_both,
                                          .close = close_both};
    const struct wk_walker_config configs[] = {{&both, "cfi", "cfi", NULL, 0},
                                               {&both, "fp", "fp", NULL, 0}};
    struct wk_error error;
    struct wk_image *image = wk_image_from_file(path, &error);
    assert_non_null(image);
    const struct wk_job job = {.input = path,
                               .launch.image = image,
                               .settings.corruption = corruption,
                               .configs = configs,
                               .config_count = WK_COUNT(configs)};
    struct wk_run *runs[WK_COUNT(configs)];
    compared = differing = 0;
    assert_true(wk_job_run(&job, NULL, runs, &error));
    assert_true(compared > 0);
    assert_int_equal(differing, 0);
    for (size_t i = 0; i < WK_COUNT(runs); i++) {
        assert_int_equal(runs[i]->verdicts[WK_HANG] + runs[i]->verdicts[WK_WILD_READ], 0);
        wk_run_destroy(runs[i]);
    }
    wk_image_destroy(image);
}

static void both_ways_agree_on_sound_and_damaged_stacks(void **state)
{
    static const char *const scenarios[] = {"native/every-register", "native/recursion",
                                            "native/no-frame-pointers", "native/tail-calls"};
    const char *path = scratch_path("image");
    for (size_t arch = 0; arch < wk_arch_count(); arch++) {
        for (size_t i = 0; i < WK_COUNT(scenarios); i++) {
            must_run(WALKCHECK " build corpora/%s.wk --arch %s --output %s", scenarios[i],
                     wk_arch_at(arch)->target.name, path);
            for (uint64_t seed = 0; seed < 4; seed++)
                compare_on(path, seed);
        }
    }
    /* These two change from the compact way to the general one in the middle of a walk. */
    must_run(WALKCHECK " build corpora/shapes/realigned-stack.wk --arch x64 --output %s", path);
    compare_on(path, 0);
    must_run(WALKCHECK " build corpora/shapes/return-in-register.wk --arch arm --output %s", path);
    compare_on(path, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_ways_agree_on_sound_and_damaged_stacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
