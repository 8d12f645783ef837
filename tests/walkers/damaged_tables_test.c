/* Random damage to a program's unwind tables gives findings, and never brings a walker down. */
#include "advice/advice.h"
#include "base/file.h"
#include "base/random.h"
#include "builtin.h"
#include "result/run.h"
#include "support/walkers.h"

enum {
    ROUNDS = 40,
    DAMAGED_BYTES = 4,
};

static uint64_t faults_in(const uint8_t *bytes, size_t size, const char *walker)
{
    struct wk_error error;
    struct wk_image *image = wk_image_from_bytes("damaged", bytes, size, &error);
    assert_non_null(image);
    const struct wk_walker_config config = {.walker = wk_builtin_named(walker), .name = walker};
    const struct wk_job job = {.input = "damaged",
                               .launch = {.image = image, .call = "shapes"},
                               .configs = &config,
                               .config_count = 1};
    struct wk_run *run;
    assert_true(wk_job_run(&job, NULL, &run, &error));
    assert_true(wk_advise(&job, &run, &error));
    assert_int_equal(run->status, WK_RUN_COMPLETE);
    assert_int_equal(run->verdicts[WK_CRASH] + run->verdicts[WK_HANG] + run->verdicts[WK_WILD_READ],
                     0);
    const uint64_t faults = wk_run_faults(run);
    wk_run_destroy(run);
    wk_image_destroy(image);
    return faults;
}

static void damage(const char *arch, const char *walker, const char *section)
{
    const char *program =
        compile_with(cross_compiler_for(arch)->gcc,
                     "-O2 -fasynchronous-unwind-tables -static -nostdlib -e shapes "
                     "-Wl,--defsym=__aeabi_unwind_cpp_pr0=shapes "
                     "-Wl,--defsym=__aeabi_unwind_cpp_pr1=shapes "
                     "tests/walkers/shapes.c");
    char *fields =
        must_run("readelf -SW %s | sed -n 's/.* %s  *[^ ]*  *[^ ]* //p'", program, section);
    const size_t start = strtoul(fields, &fields, 16);
    const size_t length = strtoul(fields, NULL, 16);
    assert_true(start > 0 && length > 0);

    struct wk_error error;
    size_t size;
    uint8_t *sound = wk_read_file(program, 1 << 24, &size, &error);
    const uint64_t usual = faults_in(sound, size, walker);
    struct wk_random random = {1};
    int noticed = 0;
    for (int round = 0; round < ROUNDS; round++) {
        uint8_t *bytes = wk_copy(sound, size);
        for (int i = 0; i < DAMAGED_BYTES; i++)
            bytes[start + wk_random_below(&random, length)] = (uint8_t)wk_random_next(&random);
        noticed += faults_in(bytes, size, walker) > usual;
        free(bytes);
    }
    free(sound);
    assert_true(noticed > ROUNDS / 2);
}

static void cfi_survives(void **state)
{
    damage("x64", "cfi", ".eh_frame");
    damage("arm64", "cfi", ".eh_frame");
}

static void exidx_survives(void **state)
{
    damage("thumb", "exidx", ".ARM.exidx");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cfi_survives),
        cmocka_unit_test(exidx_survives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
