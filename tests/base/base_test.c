#include "base/file.h"
#include "base/map.h"
#include "base/names.h"
#include "base/random.h"
#include "support/test.h"

static void a_map_agrees_with_an_array(void **state)
{
    enum {
        KEYS = 300
    };
    void *model[KEYS] = {0};
    struct wk_map map = {0};
    struct wk_random random = {1};
    for (uintptr_t round = 1; round < 50000; round++) {
        const uint64_t key = wk_random_below(&random, KEYS);
        const bool takes = wk_random_below(&random, 2);
        assert_ptr_equal(wk_map_get(&map, key << 12), model[key]);
        assert_ptr_equal(takes ? wk_map_take(&map, key << 12)
                               : wk_map_put(&map, key << 12, (void *)round),
                         model[key]);
        model[key] = takes ? NULL : (void *)round;
    }
    wk_map_clear(&map, NULL);
}

static void files_are_read_up_to_a_limit(void **state)
{
    const char *path = scratch_file("five", "12345");
    struct wk_error error;
    size_t size;
    uint8_t *bytes = wk_read_file(path, 5, &size, &error);
    assert_string_equal(bytes, "12345");
    free(bytes);
    assert_null(wk_read_file(path, 4, &size, &error));
    assert_contains(error.message, "limit of 4 bytes");
    assert_null(wk_read_file("/dev/zero", 1000, &size, &error));
    assert_contains(error.message, "limit of 1000 bytes");
    assert_null(wk_read_file("tests", 1 << 20, &size, &error));
    assert_string_equal(error.message, "tests: Is a directory");
}

static void writing_follows_a_link_and_leaves_no_draft(void **state)
{
    struct wk_error error;
    const char *folder = scratch_path("out");
    must_run("mkdir %s && cd %s && echo old >file && ln -s file link", folder, folder);
    assert_true(wk_write_file(text_of("%s/link", folder), "new", 3, 0666, &error));
    assert_string_equal(must_run("cd %s && ls -F && cat file", folder), "file\nlink@\nnew");
    assert_false(wk_write_file(text_of("%s/no/file", folder), "", 0, 0666, &error));
    assert_contains(error.message, "no/file: No such file");
}

static void lists_match_whole_names(void **state)
{
    assert_true(wk_list_has("native, Dart", "dart"));
    assert_false(wk_list_has("arm64,thumb", "arm"));
    assert_false(wk_list_has("", "arm"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_agrees_with_an_array),
        cmocka_unit_test(files_are_read_up_to_a_limit),
        cmocka_unit_test(writing_follows_a_link_and_leaves_no_draft),
        cmocka_unit_test(lists_match_whole_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
