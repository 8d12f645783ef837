#include "support/command.h"

#define WORK "run ruby --arch x64,arm --ignore-expectations"

static const char *shard(const char *name, const char *options)
{
    const char *path = scratch_path(name);
    shell(WALKCHECK " " WORK " %s --format json --output %s", options, path);
    return path;
}

static void merged_shards_are_the_whole_run(void **state)
{
    const char *shards = text_of("%s %s %s", shard("3", "--shard 3/3"),
                                 shard("1", "--shard 1/3 -j1"), shard("2", "--shard 2/3"));
    const char *formats[] = {"text", "json", "junit"};
    for (size_t i = 0; i < 3; i++) {
        const struct shell_result whole = shell(WALKCHECK " " WORK " -j3 --format %s", formats[i]);
        const struct shell_result merged =
            shell(WALKCHECK " merge %s --format %s", shards, formats[i]);
        assert_int_equal(whole.status, 1);
        assert_int_equal(merged.status, 1);
        assert_string_equal(merged.out, whole.out);
    }
    const char *known = scratch_path("known");
    assert_command(text_of("merge %s --write-baseline %s", shards, known), 0, "in the baseline");
    assert_command(text_of(WORK " --baseline %s", known), 0, "in the baseline");
}

static void wrong_sets_of_shards_are_refused(void **state)
{
    const char *first = shard("1", "--shard 1/2");
    const char *second = shard("2", "--shard 2/2");
    assert_command(text_of("merge %s", first), 2, "shard 2/2 is missing");
    assert_command(text_of("merge %s", second), 2, "shard 1/2 is missing");
    assert_command(text_of("merge %s %s %s", first, second, first), 2, "shard 1/2 is repeated");
    const char *others[] = {"--shard 2/3", "--shard 2/2 --every 2", "--shard 2/2 beam", ""};
    for (size_t i = 0; i < 4; i++)
        assert_command(text_of("merge %s %s", first, shard("other", others[i])), 2, "mismatched");
}

static void an_edited_input_is_a_mismatch(void **state)
{
    const char *first = shard("1", text_of("--shard 1/2 %s", two_frames("a.wk", "")));
    const char *second = shard("2", text_of("--shard 2/2 %s", two_frames("a.wk", "  work 1\n")));
    assert_command(text_of("merge %s %s", first, second), 2, "mismatched");
}

static void other_files_are_refused(void **state)
{
    const char *whole = shard("whole", "");
    const char *cases[][2] = {
        {"head -c 300", "not a JSON report"},
        {"sed 's/\"format\": 1/\"format\": 2/'", "format 2 is newer"},
        {"sed /shard/d", "no valid \"shard\" key"},
        {"sed s/complete/fine/", "run 1: \"status\" has an invalid value"},
    };
    for (size_t i = 0; i < 4; i++) {
        must_run("%s %s >%s", cases[i][0], whole, scratch_path("bad"));
        assert_command(text_of("merge %s", scratch_path("bad")), 2, cases[i][1]);
    }
}

static void the_parallel_recipe_gives_the_whole_run(void **state)
{
    need_program("parallel");
    const struct shell_result split =
        shell("HOME=%s tools/shards/parallel 3 '%s' " WALKCHECK " " WORK, scratch_path(""),
              scratch_path("my shards"));
    assert_int_equal(split.status, 1);
    assert_string_equal(split.out, shell(WALKCHECK " " WORK).out);
}

static void the_slurm_recipe_gives_the_whole_run(void **state)
{
    scratch_file("sbatch",
                 "#!/bin/sh\n"
                 "while [ \"$1\" != /dev/stdin ]; do\n"
                 "    [ \"$1\" != --array ] || last=${2#1-}; shift\n"
                 "done\n"
                 "shift; cat >$0.job\n"
                 "for i in $(seq $last); do SLURM_ARRAY_TASK_ID=$i sh $0.job \"$@\"; done\n");
    const struct shell_result split =
        shell("PATH=%s:$PATH tools/shards/slurm 3 '%s' " WALKCHECK " " WORK, scratch_path(""),
              scratch_path("my array"));
    assert_int_equal(split.status, 1);
    assert_string_equal(split.out, shell(WALKCHECK " " WORK).out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merged_shards_are_the_whole_run),
        cmocka_unit_test(wrong_sets_of_shards_are_refused),
        cmocka_unit_test(an_edited_input_is_a_mismatch),
        cmocka_unit_test(other_files_are_refused),
        cmocka_unit_test(the_parallel_recipe_gives_the_whole_run),
        cmocka_unit_test(the_slurm_recipe_gives_the_whole_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
