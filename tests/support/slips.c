#include "support/slips.h"

#include "support/linux.h"

char *function_text(const char *binding, const char *name, const char *body)
{
    return text_of(".text; %s %s; .type %s, @function\n%s: .cfi_startproc; %s; .cfi_endproc\n"
                   ".size %s, . - %s\n",
                   binding, name, name, name, body, name, name);
}

char *gcc_x64(const char *output, const char *arguments)
{
    must_run("cd %s && %s -O1 -Wa,--noexecstack -o %s %s", scratch_path(""),
             cross_tool("x64", "gcc"), output, arguments);
    return scratch_path(output);
}

const char *assembly_file(const char *name, const char *text)
{
    scratch_file(name, text);
    return name;
}
