/* `walkcheck fuzz`, as a user runs it. */
#include "arch/arch.h"
#include "base/alloc.h"
#include "support/outside.h"

#define PLUGIN_SOURCE "-Isim/include tests/fuzz/flawed_plugin.c"
#define ON_RUBY "--arch x64 --without hook"

static json_t *kept_reports;

static json_t *report_of(struct shell_result result, int status)
{
    if (result.status != status)
        fail_msg("exit %d, not %d:\n%s%s", result.status, status, result.out, result.err);
    json_t *report = json_loads(result.out, 0, NULL);
    assert_non_null(report);
    json_array_append_new(kept_reports, report);
    return report;
}

static json_t *fuzz(const char *folder, const char *options, int status)
{
    return report_of(
        shell(WALKCHECK " fuzz --format json --out %s %s", scratch_path(folder), options), status);
}

static const json_t *finding_with(const json_t *report, const char *symptom, const char *shape)
{
    const json_t *findings = json_object_get(report, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        if (strstr(string_in(finding, "symptom"), symptom) &&
            strstr(string_in(finding, "text"), shape))
            return finding;
    }
    fail_msg("no finding is \"%s\" with \"%s\"", symptom, shape);
    return NULL;
}

static void assert_reproduces(const json_t *finding, uint64_t most_instructions)
{
    const char *path = string_in(finding, "reproducer");
    assert_in_range(number_in(finding, "instructions"), 1, most_instructions);
    assert_in_range(atoi(must_run("grep -c '^func' %s", path)), 1, 4);
    assert_contains(must_run("cat %s", path), string_in(finding, "replay"));
    const json_t *runs = json_object_get(
        report_of(shell("%s --format json", string_in(finding, "replay")), 1), "runs");
    const json_t *run = json_array_get(runs, 0);
    const json_t *guard = json_object_get(run, "guard");
    const char *verdict = string_in(finding, "verdict");
    assert_int_equal(number_in(run, "steps"), number_in(finding, "instructions"));
    assert_true(number_in(json_object_get(run, "verdicts"), verdict) || number_in(guard, verdict));
}

static char *plugin(const char *name, const char *flags)
{
    char *path = scratch_path(name);
    must_run("cc -shared -fPIC " PLUGIN_SOURCE " %s -o %s", flags, path);
    return path;
}

static void right_walkers_have_no_finding_on_any_target(void **state)
{
    const json_t *report = fuzz(
        "right", "--walker cfi,dart-precise,ruby-event,beam --arch all --seed 1 --programs 25", 0);
    const json_t *targets = json_object_get(report, "targets");
    assert_int_equal(json_array_size(targets), 4 * wk_arch_count());
    for (size_t i = 0; i < json_array_size(targets); i++) {
        const json_t *target = json_array_get(targets, i);
        if (json_object_get(target, "not-applicable"))
            assert_string_equal(string_in(target, "runtime"), "dart");
        else
            assert_true(number_in(target, "programs") == 25 &&
                        number_in(json_object_get(target, "verdicts"), "exact") > 1000);
    }
    assert_string_equal(must_run("ls %s", scratch_path("right")), "");
}

static void it_rediscovers_the_smi_false_positive(void **state)
{
    const json_t *report =
        fuzz("smi", "--walker dart --arch x64 --programs 200 --fail-on guard", 1);
    const json_t *smi = finding_with(report, "false-positive (Smi) in a function's body", "smi ");
    assert_reproduces(smi, 150);
    assert_int_equal(shell(WALKCHECK " run %s", string_in(smi, "reproducer")).status, 1);
    assert_int_equal(
        shell(WALKCHECK " run %s --walker dart-precise", string_in(smi, "reproducer")).status, 0);
}

/* Without a frame, `fp` is wrong in several ways and at several places, for one reason. */
static void one_set_of_shapes_is_one_cause(void **state)
{
    fuzz("cause",
         "--walker fp --arch x64 --programs 30 --shapes frame=none,locals,saves,tail "
         "--ignore prologue,epilogue",
         1);
    assert_string_equal(must_run("ls %s | wc -l", scratch_path("cause")), "1\n");
    assert_contains(must_run("cat %s/*", scratch_path("cause")), " frame=none\n");
}

static void guard_findings_come_only_on_request(void **state)
{
    const char *options = "--walker dart --arch x64 --programs 30 --shapes smi";
    const json_t *target = json_array_get(json_object_get(fuzz("quiet", options, 0), "targets"), 0);
    assert_true(number_in(json_object_get(target, "guard"), "false-positive") > 0);
}

static void it_rediscovers_the_lost_caller_and_the_borrowed_frame_pointer(void **state)
{
    const json_t *report = fuzz("fp", "--walker fp --arch ia32 --programs 200", 1);
    const json_t *lost = finding_with(report, "missing-frame in a function's prologue", "call f1");
    assert_reproduces(lost, 60);
    assert_reproduces(finding_with(report, "truncated in a function's body", "scratch=fp"), 60);
    assert_int_equal(shell(WALKCHECK " run %s", string_in(lost, "reproducer")).status, 1);
    assert_int_equal(atoi(must_run("ls %s | wc -l", scratch_path("fp"))),
                     json_array_size(json_object_get(report, "findings")));
}

static void jobs_and_shards_change_nothing(void **state)
{
    const char *options = "--walker ruby --arch x64,riscv32 --programs 130 --seed 5";
    json_t *whole = fuzz("same", text_of("%s --jobs 1", options), 1);
    const char *files = must_run("cd %s && cksum * && rm *", scratch_path("same"));
    assert_true(json_equal(whole, fuzz("same", text_of("%s --jobs 3", options), 1)));
    assert_string_equal(files, must_run("cd %s && cksum *", scratch_path("same")));
    assert_int_equal(number_in(whole, "programs"), 260);
    for (int i = 1; i <= 3; i++)
        shell(WALKCHECK " fuzz %s --shard %d/3 --format json --out %s --output %s/%d.json", options,
              i, scratch_path("same"), scratch_path("same"), i);
    assert_true(json_equal(
        whole,
        report_of(shell(WALKCHECK " merge %s/*.json --format json", scratch_path("same")), 1)));
    assert_int_equal(shell(WALKCHECK " merge %s/[12].json", scratch_path("same")).status, 2);
}

static void a_reproducer_fails_until_the_walker_is_fixed(void **state)
{
    static const char *const flaws[][2] = {
        {"break", "truncated"}, {"abort()", "crash"}, {"wk_load_word(snapshot,8)", "wild-read"}};
    for (size_t i = 0; i < WK_COUNT(flaws); i++) {
        const char *walker = plugin("mine.so", text_of("'-DAT_FOURTH_FRAME=%s'", flaws[i][0]));
        const json_t *report =
            fuzz("mine", text_of("--walker %s " ON_RUBY " --programs 10", walker), 1);
        const json_t *finding = finding_with(report, flaws[i][1], "func main");
        assert_reproduces(finding, 200);
        plugin("mine.so", "");
        must_run("%s", string_in(finding, "replay"));
    }
}

/* The example plug-in loses callers in prologues both before and after its reads are checked. */
static void a_reproducer_tests_its_own_fault_alone(void **state)
{
    const char *walker = scratch_path("raw.so");
    const char *build =
        "sed '%s' walkers/examples/fp_plugin.c | cc -shared -fPIC -Isim/include -xc - -o %s";
    must_run(build,
             "s/wk_read_word(snapshot, record, &next)/record \\&\\& (next = wk_load_word(snapshot, "
             "record), 1)/",
             walker);
    const json_t *report =
        fuzz("own", text_of("--walker %s --arch x64 --shapes scratch=fp --programs 10", walker), 1);
    const json_t *wild = finding_with(report, "wild-read", "scratch=fp");
    const json_t *lost = finding_with(report, "missing-frame in a function's prologue", "call f1");
    assert_reproduces(wild, 60);
    must_run(build, "", walker);
    must_run("%s", string_in(wild, "replay"));
    assert_reproduces(lost, 60);
}

static void ignored_phases_are_allowed_in_reproducers(void **state)
{
    const char *options =
        "--walker fp --arch x64 --programs 30 --ignore prologue,epilogue --shapes";
    fuzz("ignoring", text_of("%s saves,locals", options), 0);
    const json_t *report = fuzz("ignoring", text_of("%s scratch=fp", options), 1);
    const char *path = string_in(finding_with(report, "body", "scratch=fp"), "reproducer");
    must_run("sed -i 's/scratch=fp//' %s && " WALKCHECK " run %s", path, path);
}

static void wrong_tables_are_opt_in(void **state)
{
    const json_t *report = fuzz(
        "tables", "--walker cfi --arch x64 --programs 10 --wrong-tables --shapes table=none", 1);
    assert_reproduces(finding_with(report, "truncated", "table=none"), 60);
}

static void corrupt_state_asks_only_for_survival(void **state)
{
    fuzz("corrupt", "--walker fp,cfi --arch x64 --programs 20 --corrupt", 0);
    const json_t *report = fuzz("corrupt", "--walker dart --arch x64 --programs 5 --corrupt", 1);
    const json_t *finding = finding_with(report, "wild-read", "--corrupt ");
    assert_reproduces(finding, 150);
}

static void checking_nothing_is_no_pass(void **state)
{
    const char *walker = plugin("shy.so", "-DDECLINES");
    const struct shell_result shy =
        shell(WALKCHECK " fuzz --walker %s " ON_RUBY " --programs 3 --out %s", walker,
              scratch_path("none"));
    assert_int_equal(shy.status, 3);
    assert_contains(shy.out, "declined every sample");
    fuzz("none", "--walker dart --arch ppc32", 3);
    fuzz("none", "--walker exidx --arch x64 --seconds 100", 3);
    fuzz("none", "--walker dart-precise --arch x64 --programs 20 --max-declined 0", 3);
}

/* Sends the signal once there is a reproducer. */
static struct shell_result stopped_by(const char *signal, const char *folder)
{
    return shell(WALKCHECK " fuzz --walker fp --arch x64 --seconds 600 --jobs 1 --format json "
                           "--out %1$s & until ls %1$s/*.wk >/dev/null 2>&1; do sleep 0.05; done; "
                           "kill -%2$s $!; wait $!",
                 scratch_path(folder), signal);
}

static void a_signal_loses_no_finding(void **state)
{
    const json_t *report = report_of(stopped_by("INT", "interrupted"), 1);
    assert_int_equal(json_array_size(json_object_get(report, "interruptions")), 1);
    assert_int_equal(shell("%s", string_in(finding_with(report, "", ""), "replay")).status, 1);
    assert_int_equal(stopped_by("KILL", "killed").status, 128 + 9);
    must_run("for file in %s/*.wk; do " WALKCHECK " run $file; test $? = 1 || exit 1; done",
             scratch_path("killed"));
}

static void bad_usage_is_named(void **state)
{
    const char *const cases[][2] = {
        {"", "needs --walker"},
        {"--walker cfi --programs 0", "--programs"},
        {"--walker cfi --seed x", "--seed"},
        {"--walker cfi --shapes tale", "no shape is named 'tale'"},
        {"--walker cfi --arch x64 --shapes sign", "'sign' is ruled out"},
        {"--walker cfi --arch x64 --shapes table=late", "--wrong-tables"},
        {"--walker cfi --runtime dart", "walks only native"},
        {"--walker cfi --ignore exact", "--ignore"},
        {"--walker cfi --expect-as fp", "--ignore prologue,epilogue"},
        {"--walker cfi --format html", "text or json"},
        {"--walker cfi --arch x64 --out Makefile", "Makefile: Not a directory"},
        {"--walker cfi --arch x64 --from-bytes absent", "absent"},
    };
    for (size_t i = 0; i < WK_COUNT(cases); i++) {
        const struct shell_result result = shell(WALKCHECK " fuzz %s", cases[i][0]);
        assert_int_equal(result.status, 2);
        assert_contains(result.err, cases[i][1]);
    }
}

static void a_libfuzzer_crash_becomes_a_scenario(void **state)
{
#ifdef __SANITIZE_ADDRESS__
    print_message("skipped: a library built with gcc's sanitizer cannot join clang's runtime\n");
    skip();
#endif
    need_program("clang");
    const char *flaw = "-DAT_FOURTH_FRAME=break";
    const char *target = scratch_path("target");
    const char *crash = scratch_path("crash");
    must_run("clang -fsanitize=fuzzer " PLUGIN_SOURCE " %s -o %s -L" BUILD_DIR
             " -lwalkcheck-fuzz -Wl,-rpath,$(realpath " BUILD_DIR ")",
             flaw, target);
    const struct shell_result search =
        shell("WALKCHECK_FUZZ='" ON_RUBY "' %s -seed=1 -runs=20000 -exact_artifact_path=%s", target,
              crash);
    assert_contains(search.err, "walkcheck: truncated on x64");
    const char *options =
        text_of("--walker %s " ON_RUBY " --from-bytes %s", plugin("lf.so", flaw), crash);
    assert_reproduces(finding_with(fuzz("converted", options, 1), "truncated", "func main"), 200);
    plugin("lf.so", "");
    fuzz("converted", options, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(right_walkers_have_no_finding_on_any_target),
        cmocka_unit_test(it_rediscovers_the_smi_false_positive),
        cmocka_unit_test(one_set_of_shapes_is_one_cause),
        cmocka_unit_test(guard_findings_come_only_on_request),
        cmocka_unit_test(it_rediscovers_the_lost_caller_and_the_borrowed_frame_pointer),
        cmocka_unit_test(jobs_and_shards_change_nothing),
        cmocka_unit_test(a_reproducer_fails_until_the_walker_is_fixed),
        cmocka_unit_test(a_reproducer_tests_its_own_fault_alone),
        cmocka_unit_test(ignored_phases_are_allowed_in_reproducers),
        cmocka_unit_test(wrong_tables_are_opt_in),
        cmocka_unit_test(corrupt_state_asks_only_for_survival),
        cmocka_unit_test(checking_nothing_is_no_pass),
        cmocka_unit_test(a_signal_loses_no_finding),
        cmocka_unit_test(bad_usage_is_named),
        cmocka_unit_test(a_libfuzzer_crash_becomes_a_scenario),
    };
    kept_reports = json_array();
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    json_decref(kept_reports);
    return failures;
}
