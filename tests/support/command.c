#include "support/command.h"

char *two_frames(const char *name, const char *lines)
{
    return scratch_file(name, text_of("func main frame=fp\n"
                                      "  call inner\n"
                                      "func inner frame=fp\n"
                                      "  work 3\n"
                                      "%s",
                                      lines));
}

char *query(const char *arguments, const char *filter)
{
    need_program("jq");
    const struct shell_result result = shell(WALKCHECK " %s --format json", arguments);
    if (!*result.out)
        fail_msg("walkcheck %s\nexited with %d:\n%s", arguments, result.status, result.err);
    return must_run("jq -cj '%s' %s", filter, scratch_file(".json", result.out));
}

void assert_command(const char *arguments, int status, const char *part)
{
    const struct shell_result result = shell(WALKCHECK " %s", arguments);
    if (result.status != status || (!strstr(result.out, part) && !strstr(result.err, part)))
        fail_msg("walkcheck %s\nshould exit with %d and say \"%s\", but exited with %d:\n%s%s",
                 arguments, status, part, result.status, result.out, result.err);
}
