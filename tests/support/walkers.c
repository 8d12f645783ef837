#include "support/walkers.h"

const struct cross_compiler cross_compilers[] = {
    {"ia32", "i686-linux-gnu-gcc", "clang --target=i686-linux-gnu", "qemu-i386"},
    {"x64", "gcc", "clang --target=x86_64-linux-gnu", "qemu-x86_64"},
    {"arm", "arm-linux-gnueabihf-gcc -marm", "clang --target=arm-linux-gnueabihf -marm",
     "qemu-arm"},
    {"thumb", "arm-linux-gnueabihf-gcc -mthumb", "clang --target=arm-linux-gnueabihf -mthumb",
     "qemu-arm"},
    {"arm64", "aarch64-linux-gnu-gcc", "clang --target=aarch64-linux-gnu", "qemu-aarch64"},
    {"riscv32", "riscv64-linux-gnu-gcc -march=rv32gc -mabi=ilp32d",
     "clang --target=riscv32-linux-gnu -march=rv32gc -mabi=ilp32d", NULL},
    {"riscv64", "riscv64-linux-gnu-gcc", "clang --target=riscv64-linux-gnu", "qemu-riscv64"},
    {"ppc32", "powerpc-linux-gnu-gcc", "clang --target=powerpc-linux-gnu", "qemu-ppc"},
    {"mips32", "mips-linux-gnu-gcc", "clang --target=mips-linux-gnu", "qemu-mips"},
    {"s390x", "s390x-linux-gnu-gcc -mbackchain", "clang --target=s390x-linux-gnu -mbackchain",
     "qemu-s390x"},
    {0},
};

const struct cross_compiler *cross_compiler_for(const char *arch)
{
    const struct cross_compiler *compiler = cross_compilers;
    while (compiler->arch && strcmp(compiler->arch, arch) != 0)
        compiler++;
    assert_non_null(compiler->arch);
    return compiler;
}

static void need_compiler(const char *compiler)
{
    need_program(text_of("%.*s", (int)strcspn(compiler, " "), compiler));
}

char *compile_with(const char *compiler, const char *arguments)
{
    static int serial;
    need_compiler(compiler);
    char *path =
        scratch_path(text_of("compiled%d%s", ++serial, strstr(arguments, "-c ") ? ".o" : ""));
    must_run("%s %s -o %s", compiler, arguments, path);
    return path;
}

void need_debian_12(const char *compiler)
{
    need_compiler(compiler);
    const char *version = must_run("%s --version | head -n 1; echo '#include <features.h>' | "
                                   "%s -E -dM - | grep 'define __GLIBC_MINOR__' || true",
                                   compiler, compiler);
    if ((strstr(version, "(Debian 12.2.0") || strstr(version, "Debian clang version 14.")) &&
        strstr(version, "__GLIBC_MINOR__ 36"))
        return;
    print_message("skipped: the answer is known for Debian 12's gcc 12.2, clang 14 and glibc 2.36, "
                  "but this is %s",
                  version);
    skip();
}

static char *each_finding(const char *arguments, const char *functions, const char *line)
{
    char *text = query(
        text_of("run %s", arguments),
        text_of("def hex: (if . < 16 then \"\" else . / 16 | floor | hex end)"
                " + \"0123456789abcdef\"[. %% 16:. %% 16 + 1];"
                ".runs[] | if .status != \"complete\" or .checked == 0 then \"! \\(.reason)\\n\""
                " else .findings | sort_by(.function, .first, .verdict)[]"
                " | select(.function | test(\"^(%s)$\")) | %s + \"\\n\" end",
                functions, line));
    if (strstr(text, "! "))
        fail_msg("walkcheck run %s\ndid not complete: %s", arguments, text);
    return text;
}

char *findings_matching(const char *arguments, const char *functions)
{
    return each_finding(arguments, functions,
                        "\"\\(.function)+0x\\(.first | hex)\""
                        " + (if .last > .first then \"..0x\\(.last | hex)\" else \"\" end)"
                        " + \" \\(.verdict)\"");
}

char *findings_of(const char *arguments)
{
    return findings_matching(arguments, ".*");
}

char *advice_in(const char *arguments, const char *functions)
{
    return each_finding(arguments, functions,
                        "\"\\(.\"at-fault\"): \\(.\"declared-rule\") -> \\(.\"right-rule\")\"");
}
