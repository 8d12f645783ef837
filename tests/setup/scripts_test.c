/* The scripts behind `make test`, with stand-ins for apt and for suites. */
#include "support/test.h"

static struct shell_result packages(const char *list, const char *environment)
{
    scratch_file("sudo", "#!/bin/sh\nexec \"$@\"\n");
    scratch_file("apt-cache", "#!/bin/sh\n[ $2 = gone ] && echo 'Candidate: (none)' "
                              "|| echo 'Candidate: 1'\n");
    scratch_file("apt-get", text_of("#!/bin/sh\necho \"apt-get $*\"\n"
                                    "[ $1 = update ] || touch %s\n",
                                    scratch_path("installed")));
    must_run("rm -f %s", scratch_path("installed"));
    return shell("PATH=%s:$PATH PACKAGE_LIST=%s INSTALL_PACKAGES=yes %s tools/setup/packages "
                 "build test",
                 scratch_path(""), scratch_file("list", list), environment);
}

static const char *one_missing(void)
{
    return text_of("build shell command sh\nbuild libthing-dev file %s\nci other file /none\n",
                   scratch_path("installed"));
}

static void only_missing_packages_are_installed(void **state)
{
    const struct shell_result result = packages(one_missing(), "");
    assert_int_equal(result.status, 0);
    assert_contains(result.err, "names): libthing-dev\n");
    assert_contains(result.out, "--no-install-recommends libthing-dev\n");
    assert_string_equal(packages("build shell command sh\n", "").out, "");
}

static void one_variable_turns_installing_off(void **state)
{
    const struct shell_result result = packages(one_missing(), "INSTALL_PACKAGES=no");
    assert_int_equal(result.status, 1);
    assert_contains(result.err, "libthing-dev");
    assert_string_equal(result.out, "");
}

static void a_test_tool_that_apt_lacks_stops_nothing(void **state)
{
    const struct shell_result result =
        packages(text_of("%stest gone file /none\n", one_missing()), "");
    assert_int_equal(result.status, 0);
    assert_contains(result.out, "--no-install-recommends libthing-dev\n");
    assert_contains(result.err, "Still missing: gone");
}

static const char *suite(const char *name, const char *output, int status)
{
    return scratch_file(name, text_of("#!/bin/sh\nprintf '%s'\nexit %d\n", output, status));
}

#define RUN "[ RUN      ] t\\n"
#define OK RUN "[       OK ] t\\n"

static void suites_are_added_up(void **state)
{
    const char *good = suite("good", OK OK RUN "[  SKIPPED ] 1 test(s), listed below:\\n", 0);
    assert_contains(must_run("tools/test/run-suites %s", good), "2 passed, 0 failed, 1 skipped\n");
    const struct shell_result result =
        shell("tools/test/run-suites %s %s %s %s", good, suite("dies", OK RUN, 139),
              suite("leaks", OK, 23), suite("empty", "", 0));
    assert_int_equal(result.status, 1);
    assert_contains(result.out, "4 passed, 3 failed, 1 skipped\n");
}

static void a_failing_block_of_the_manual_is_named(void **state)
{
    const char *page = scratch_file("page.md", "```sh\ntrue\n```\n```shell\nfalse\n```\n"
                                               "  ```sh\n  false\n  true\n  ```\n");
    const struct shell_result result = shell("tools/test/run-docs %s", page);
    assert_int_equal(result.status, 1);
    assert_contains(result.out, "page.md:7 exited with 1");
    assert_contains(result.out, "1 passed, 1 failed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_missing_packages_are_installed),
        cmocka_unit_test(one_variable_turns_installing_off),
        cmocka_unit_test(a_test_tool_that_apt_lacks_stops_nothing),
        cmocka_unit_test(suites_are_added_up),
        cmocka_unit_test(a_failing_block_of_the_manual_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
