/* A walker is blamed against the table format that it reads. */
#include "support/walkers.h"

/* It gives only frame 0. MEMBERS ends its wk_walker, and CUT is taken off `size`. */
static const char plugin[] =
    "#include <walkcheck/walker.h>\n"
    "static enum wk_walk_status walk(void *state, struct wk_snapshot *at, struct wk_walk *out)\n"
    "{ wk_add_pc(at, out, at->pc); return WK_WALK_DONE; }\n"
    "static const struct wk_walker walker = {.abi = WK_WALKER_ABI, .size = sizeof walker - CUT,\n"
    "    .name = \"first\", .features = WK_READS_TABLES, .walk = walk, MEMBERS};\n"
    "const struct wk_walker *wk_plugin(void) { return &walker; }\n";

/* A leaf without a frame, where every format is right if it is there. */
static const char *leaf_with(const char *flags)
{
    return compile_with("arm-linux-gnueabihf-gcc",
                        text_of("-O2 -c %s %s", flags, scratch_file("f.c", "void f(void) {}\n")));
}

static char *blame(const char *object, const char *walker)
{
    return query(text_of("run %s --call f --only f --walker '%s'", object, walker),
                 "[.runs[0].findings[] | .[\"at-fault\"], .[\"declared-rule\"]] | join(\": \")");
}

static char *plugin_with(const char *members, const char *cut)
{
    return compile_with("cc", text_of("-shared -fPIC -Isim/include '-DMEMBERS=%s' '-DCUT=%s' %s",
                                      members, cut, scratch_file("plugin.c", plugin)));
}

static void a_walker_that_names_its_format(void **state)
{
    const char *exidx = plugin_with(".table_format = \"exidx\"", "0");
    const char *dwarf = plugin_with(".table_format = \"dwarf\"", "0");
    assert_string_equal(blame(leaf_with("-funwind-tables"), exidx), "walker: finish");
    assert_string_equal(blame(leaf_with("-funwind-tables"), dwarf), "table: no entry");
    assert_string_equal(blame(leaf_with("-g"), exidx), "exidx: no entry");
    assert_string_equal(blame(leaf_with("-g"), dwarf), "walker: CFA = sp+0, ra = lr");
}

static void an_older_plug_in_goes_by_the_table_that_is_there(void **state)
{
    const char *older = plugin_with(".table_format = (char *)1", "sizeof(char *)");
    assert_string_equal(blame(leaf_with("-funwind-tables"), older), "walker: finish");
    assert_string_equal(blame(leaf_with("-g -funwind-tables"), older),
                        "walker: CFA = sp+0, ra = lr");
    assert_string_equal(blame(leaf_with(""), older), "table: no entry");
}

static void a_subprocess_names_its_format_in_its_greeting(void **state)
{
    const char *script = scratch_file(
        "first.sh", "echo walkcheck 1 name=first features=tables table-format=exidx\n"
                    "while read -r line; do case $line in open*) echo ready;;\n"
                    "*) pc=${line#* pc=}; printf 'frame %s\\ndone\\n' ${pc%% *};; esac; done\n");
    assert_string_equal(blame(leaf_with("-g -funwind-tables"), text_of("exec:sh %s", script)),
                        "walker: finish");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_walker_that_names_its_format),
        cmocka_unit_test(an_older_plug_in_goes_by_the_table_that_is_there),
        cmocka_unit_test(a_subprocess_names_its_format_in_its_greeting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
