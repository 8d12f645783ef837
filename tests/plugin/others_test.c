/* Outside walkers' claims of floating-point registers. */
#include "support/outside.h"
#include "support/walkers.h"

/* At f+8, the caller's d8 (column 72) is in d0 (column 64). */
static char *leaf(void)
{
    static const char source[] = ".globl f\n.type f,%function\nf: fmov d0,d8\nfmov d8,3.0\n"
                                 "fmov d8,d0\nret\n.size f,.-f\n";
    return compile_with("aarch64-linux-gnu-gcc", text_of("-c %s", scratch_file("f.s", source)));
}

static int64_t wrong_registers(const char *walker)
{
    const struct outcome outcome = outcome_of("%s --call f --only f --walker '%s'", leaf(), walker);
    assert_int_equal(number_in(outcome.run, "checked"), 4);
    assert_int_equal(verdicts_in(outcome.run, "exact") + verdicts_in(outcome.run, "wrong-register"),
                     4);
    return verdicts_in(outcome.run, "wrong-register");
}

static int64_t with_plugin(const char *features, const char *claim)
{
    const char *source = text_of(
        "#include <walkcheck/walker.h>\n"
        "static enum wk_walk_status walk(void *state, struct wk_snapshot *at, struct wk_walk *out) "
        "{\n"
        "    uint64_t d0[2];\n"
        "    if (!wk_has_others(at) || !at->host->reg_wide(at, 64, d0)) return WK_WALK_CRASHED;\n"
        "    wk_add_pc(at, out, at->pc);\n"
        "    wk_add_pc(at, out, wk_reg(at, 30));\n"
        "    %s;\n"
        "    return WK_WALK_DONE;\n}\n"
        "static const struct wk_walker walker = {.abi = WK_WALKER_ABI, .size = sizeof walker,\n"
        "    .name = \"leaf\", .features = %s, .walk = walk};\n"
        "const struct wk_walker *wk_plugin(void) { return &walker; }\n",
        claim, features);
    return wrong_registers(compile_with(
        "cc", text_of("-shared -fPIC -Isim/include %s", scratch_file("plugin.c", source))));
}

static int64_t with_subprocess(const char *features, const char *claim)
{
    const char *script = text_of(
        "echo walkcheck 1 name=leaf features=%s\n"
        "while read -r line; do case $line in\n"
        "open*others=72:8,73:8,*) echo ready;;\n"
        "walk*) pc=${line#* pc=} lr=${line#* 30=}\n"
        "  echo register 64; read -r ok d0\n"
        "  echo authenticates 1 2 3; read -r answer; test $answer = none || exit\n"
        "  printf 'frame %%s\\nframe %%s\\n%%s\\ndone\\n' ${pc%%%% *} ${lr%%%% *} \"%s\";;\n"
        "*) exit;;\nesac; done\n",
        features, claim);
    return wrong_registers(text_of("exec:sh %s", scratch_file("leaf.sh", script)));
}

/* d8 differs from the caller's at one instruction. d0 does so at another, the first. */
static void a_plug_in_claims_them(void **state)
{
    assert_int_equal(with_plugin("0", ""), 0);
    assert_int_equal(with_plugin("WK_RECOVERS_OTHERS", ""), 1);
    assert_int_equal(with_plugin("WK_RECOVERS_OTHERS", "wk_claim_other(at, out, 1, 72, NULL)"), 0);
    assert_int_equal(with_plugin("0", "wk_claim_other(at, out, 1, 72, d0)"), 1);
    assert_int_equal(with_plugin("0", "wk_claim_other(at, out, 1, 73, d0)"), 4);
}

static void a_subprocess_claims_them(void **state)
{
    assert_int_equal(with_subprocess("", ""), 0);
    assert_int_equal(with_subprocess("others", ""), 1);
    assert_int_equal(with_subprocess("others", "other 72"), 0);
    assert_int_equal(with_subprocess("", "other 72 $d0"), 1);
    assert_int_equal(with_subprocess("", "other 73 $d0"), 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plug_in_claims_them),
        cmocka_unit_test(a_subprocess_claims_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
