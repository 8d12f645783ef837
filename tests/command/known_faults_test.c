/* What a baseline accepts in a real program, and runs that `merge` adds up. */
#include "support/linux.h"
#include "support/slips.h"

#define LOSES_TWO                                                                                  \
    "push %rbx; .cfi_def_cfa_offset 16; push %r12; .cfi_def_cfa_offset 24; mov $77, %ebx;"         \
    "mov $77, %r12d; pop %r12; .cfi_def_cfa_offset 16; pop %rbx; .cfi_def_cfa_offset 8; ret"

struct build {
    const char *helpers[2]; /* the bodies of a local function in each of two files */
    bool has_file_names;
    const char *flags;
};

static const char *run_of(struct build build)
{
    static int serial;
    for (int i = 0; i < 2; i++)
        assembly_file(text_of("f%d.s", i),
                      text_of("%s%s%s", build.has_file_names ? text_of(".file \"f%d.s\"\n", i) : "",
                              function_text(".local", "helper", build.helpers[i]),
                              function_text(".globl", text_of("f%d", i), "jmp helper")));
    scratch_file("main.c", "void f0(void), f1(void); int main(void) { f0(); f1(); return 0; }\n");
    return text_of("run %s --own-code", gcc_x64(text_of("p%d", ++serial),
                                                text_of("main.c %s", build.flags ?: "f0.s f1.s")));
}

static void write_baseline(struct build build)
{
    must_run(WALKCHECK " %s --write-baseline %s", run_of(build), scratch_path("known"));
}

static int status_of(struct build build)
{
    return shell(WALKCHECK " %s --baseline %s", run_of(build), scratch_path("known")).status;
}

static void an_entry_accepts_one_fault_in_one_function(void **state)
{
    write_baseline((struct build){.helpers = {LOSES_RBX, SOUND}, true});
    assert_contains(must_run("cat %s", scratch_path("known")),
                    "\nx64 cfi wrong-register helper file=f0.s wrong=\"rbx = same\"\n");
    assert_int_equal(
        status_of((struct build){.helpers = {LOSES_RBX, SOUND}, true, "f1.s f0.s -no-pie"}), 0);
    need_program("ld.lld");
    assert_int_equal(
        status_of((struct build){.helpers = {LOSES_RBX, SOUND}, false, "f1.s f0.s -fuse-ld=lld"}),
        0);
    assert_int_equal(status_of((struct build){.helpers = {SOUND, LOSES_RBX}, true}), 1);
    assert_int_equal(status_of((struct build){.helpers = {STALE_CFA, SOUND}, true}), 1);
    assert_int_equal(status_of((struct build){.helpers = {LOSES_TWO, SOUND}, true}), 1);
}

static void functions_that_cannot_be_told_apart_are_counted(void **state)
{
    write_baseline((struct build){.helpers = {LOSES_RBX, SOUND}});
    assert_int_equal(status_of((struct build){.helpers = {LOSES_RBX, SOUND}, false, "f1.s f0.s"}),
                     0);
    assert_int_equal(status_of((struct build){.helpers = {LOSES_RBX, LOSES_RBX}}), 1);
    write_baseline((struct build){.helpers = {LOSES_RBX, LOSES_RBX}});
    assert_int_equal(status_of((struct build){.helpers = {LOSES_RBX, LOSES_RBX}}), 0);
}

static void a_stripped_entry_survives_relinking_but_not_the_loss_of_the_table(void **state)
{
    write_baseline((struct build){.helpers = {STALE_CFA, SOUND}, false, "-s f0.s f1.s"});
    const char *moved =
        run_of((struct build){.helpers = {STALE_CFA, SOUND}, false, "-s f1.s f0.s"});
    const char *check = text_of("%s --baseline %s", moved, scratch_path("known"));
    assert_command(check, 0, "1 in the baseline");
    must_run("set -- %s; %s -R .eh_frame -R .eh_frame_hdr $2", moved, cross_tool("x64", "objcopy"));
    assert_command(check, 1, "no entry");
}

/* The baseline also has the faults of the start-up code, which --own-code does not look at. */
static void own_code_calls_gone_only_what_it_checked(void **state)
{
    const char *known = scratch_path("everything");
    const char *faulty = run_of((struct build){.helpers = {LOSES_RBX, SOUND}, true});
    must_run("set -- %s; " WALKCHECK " run $2 --write-baseline %s", faulty, known);
    assert_contains(must_run("cat %s", known), " origin=toolchain");
    const char *mended =
        text_of("%s --baseline %s", run_of((struct build){.helpers = {SOUND, SOUND}, true}), known);
    assert_string_equal(query(mended, ".gone | map(split(\" \")[3])"), "[\"helper\"]");
    assert_string_equal(query(text_of("%s --except helper", mended), ".gone | length"), "0");
}

/* It names the whole file, though that is now split, and each verdict of one finding. */
static void version_1_keeps_its_meaning(void **state)
{
    const char *run =
        run_of((struct build){.helpers = {STALE_CFA, LOSES_RBX}, false, "-s f0.s f1.s"});
    const char *name = must_run("set -- %s; printf %%s ${2##*/}", run);
    const char *known = scratch_file(
        "old", text_of("walkcheck-baseline 1\nx64 cfi truncated [%s]\narm cfi hang f\n", name));
    assert_command(text_of("%s --baseline %s", run, known), 0, "2 in the baseline");
    must_run(WALKCHECK " %s --baseline %s --write-baseline %s", run, known, known);
    assert_string_equal(must_run("grep -v '^#' %s", known),
                        "walkcheck-baseline 2\n"
                        "x64 cfi truncated [entry] size=4 wrong=\"CFA = rsp+8, not rsp+16\"\n"
                        "x64 cfi wrong-register [entry] size=8 wrong=\"rbx = same\"\n"
                        "walkcheck-baseline 1\n"
                        "arm cfi hang f\n");
}

static const char *report_of(const char *object, const char *argument)
{
    const char *path = scratch_path(text_of("%s.json", argument));
    shell(WALKCHECK " run %s --call f --own-code --coverage --format json --output %s -- %s",
          object, path, argument);
    return path;
}

/* Of 14 instructions, 0 reaches 8 and 1 reaches 9. Both miss the last two. */
static void merge_adds_up_findings_and_coverage(void **state)
{
    const char *body = "push $0; pop %rax; cmp $1, %edi; ja 2f; je 1f;"
                       "inc %eax; inc %eax; ret;"
                       "1: push $0; pop %rax; dec %eax; ret;"
                       "2: inc %eax; ret";
    assembly_file("f.s", function_text(".globl", "f", body));
    const char *object = gcc_x64("f.o", "-c f.s");
    const char *first = report_of(object, "0");
    const char *merge = text_of("merge %s %s", first, report_of(object, "1"));
    assert_string_equal(query(merge, "[.runs[] | .checked, (.findings | map(.count)),"
                                     "(.coverage[] | .checked, .instructions, .unreached)]"),
                        "[17,[2,1],12,14,\"0x15..0x17\"]");
    assert_command(merge, 1, "--own-code -- 0\n");
    assert_command(merge, 1, "--own-code -- 1\n");
    const char *accepted = text_of("%s --write-baseline %s", merge, scratch_path("merged"));
    assert_command(text_of("%s --min-coverage 85", accepted), 0, "PASSED");
    assert_command(text_of("%s --min-coverage 86", merge), 1, "--min-coverage is 86");

    assembly_file("f.s", function_text(".globl", "f", SOUND));
    assert_command(text_of("merge %s %s", first, report_of(gcc_x64("f.o", "-c f.s"), "2")), 2,
                   "another build");
    assert_command(text_of("merge %s %s", first, first), 2, "is repeated");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_entry_accepts_one_fault_in_one_function),
        cmocka_unit_test(functions_that_cannot_be_told_apart_are_counted),
        cmocka_unit_test(a_stripped_entry_survives_relinking_but_not_the_loss_of_the_table),
        cmocka_unit_test(own_code_calls_gone_only_what_it_checked),
        cmocka_unit_test(version_1_keeps_its_meaning),
        cmocka_unit_test(merge_adds_up_findings_and_coverage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
