/* Directives from --suggest, put into assembly that has none, pass both `audit` and `run`. */
#include "support/command.h"
#include "support/linux.h"
#include "support/walkers.h"

/* Writes the function `sample` without its directives, and with a label on each instruction. */
static const char strip_directives[] =
    "/^sample:/ { inside = 1; print \".globl sample; .type sample, %function\"; print; next }"
    "!inside { print; next }"
    "{ sub(/\\/\\*.*/, \"\"); count = split($0, parts, \";\");"
    "  for (i = 1; i <= count; i++) if (parts[i] !~ /\\.cfi_/) print \"line\" ++n \": \" parts[i] }"
    "END { print \"line\" ++n \": .size sample, . - sample\" }";

/* Reads `nm`, then the suggestion, then the source. */
static const char put_directives[] =
    "FNR == 1 { file++ }"
    "file == 1 { address[$3] = $1 - $1 % 2 * is_arm; next }"
    "file == 2 && /^\\+/ { before[substr($1, 2)] = held; held = \"\"; next }"
    "file == 2 { held = held $0 \"\\n\"; next }"
    "/^line/ { label = substr($1, 1, length($1) - 1);"
    "  at = sprintf(\"0x%x\", address[label] - address[\"sample\"]);"
    "  printf \"%s\", before[at]; delete before[at] }"
    "{ print } END { print held }";

static void assert_suggestion_is_right(const char *target, const char *original)
{
    const char *compiler = cross_compiler_for(target)->gcc;
    const char *bare = scratch_path("bare.S");
    const char *mended = scratch_path("mended.S");
    must_run("awk '%s' %s > %s", strip_directives, original, bare);
    const char *object = compile_with(compiler, text_of("-c %s", bare));
    assert_command(text_of("audit %s", object), 1, "no entry");

    const char *suggestion = scratch_file(
        "suggestion", query(text_of("audit %s --suggest", object),
                            ".runs[0].coverage[] | select(.function == \"sample\").suggestion"));
    must_run("nm -t d %s | awk -v is_arm=%d '%s' - %s %s > %s", object,
             strcmp(target, "thumb") == 0, put_directives, suggestion, bare, mended);
    object = compile_with(compiler, text_of("-c %s", mended));
    assert_command(text_of("audit %s --clobber-below-sp --min-coverage 100", object), 0, "PASSED");
    for (int argument = 0; argument < 2; argument++)
        assert_command(text_of("run %s --call sample --clobber-below-sp -- %d", object, argument),
                       0, "PASSED");
}

static void suggestions_pass(void **state)
{
    const char *file = strncmp(*state, "riscv", 5) == 0 ? "riscv" : *state;
    assert_suggestion_is_right(*state, text_of("tests/advice/samples/%s.s", file));
}

/* The only way back to the caller's frame is through a slot, as in much of OpenSSL. */
static void a_realigned_frame_gets_an_expression(void **state)
{
    assert_suggestion_is_right("x64", scratch_file("realigned.s", "sample:\n"
                                                                  "push %rbx\n"
                                                                  "mov %rsp, %rax\n"
                                                                  "sub %rdi, %rsp\n"
                                                                  "and $-64, %rsp\n"
                                                                  "push %rax\n"
                                                                  "push %r12\n"
                                                                  "xor %eax, %eax\n"
                                                                  "xor %ebx, %ebx\n"
                                                                  "xor %r12d, %r12d\n"
                                                                  "pop %r12\n"
                                                                  "mov (%rsp), %rsp\n"
                                                                  "pop %rbx\n"
                                                                  "ret\n"));
}

static void a_target_outside_the_function_is_named(void **state)
{
    const char *source = scratch_file("calls.s", ".type before, @function\n"
                                                 "before: nop; ret; .size before, 2\n"
                                                 ".type sample, @function\n"
                                                 "sample: call before; jz 1f; jmp before + 1\n"
                                                 "1: ret; .size sample, . - sample\n");
    const char *object = compile_with(cross_compiler_for("x64")->gcc, text_of("-c %s", source));
    const char *listing = query(text_of("audit %s --suggest", object),
                                ".runs[0].coverage[] | select(.function == \"sample\").suggestion");
    assert_contains(listing, " <before>\n+0x5      je 9\n");
    assert_contains(listing, " <before+0x1>\n");
    assert_null(strstr(listing, "0xffff"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {ON_ALL_TARGETS(suggestions_pass),
                                       cmocka_unit_test(a_target_outside_the_function_is_named),
                                       cmocka_unit_test(a_realigned_frame_gets_an_expression)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
