#include "support/guests.h"

#include "support/test.h"

static const struct toolchain {
    const char *arch;
    const char *compiler;
    const char *preamble;
    const char *start;
    const char *leaf;
} toolchains[] = {
    {"x64", "gcc", "", ".cfi_undefined rip; call main; mov $60,%eax; xor %edi,%edi; syscall",
     "ret"},
    {"ia32", "i686-linux-gnu-gcc", "",
     ".cfi_undefined eip; call main; mov $1,%eax; xor %ebx,%ebx; int $0x80", "ret"},
    {"arm64", "aarch64-linux-gnu-gcc", "",
     ".cfi_undefined x30; bl main; mov x8,93; mov x0,0; svc 0", "ret"},
    {"arm", "arm-linux-gnueabihf-gcc", ".syntax unified; .arm",
     ".cfi_undefined lr; bl main; mov r7,#1; mov r0,#0; svc 0", "bx lr"},
    {"thumb", "arm-linux-gnueabihf-gcc", ".syntax unified; .thumb",
     ".cfi_undefined lr; bl main; mov r7,#1; mov r0,#0; svc 0", "bx lr"},
};

const char *guest_from_assembly(const char *arch, const char *source)
{
    static int serial;
    const struct toolchain *toolchain = toolchains;
    while (strcmp(toolchain->arch, arch) != 0)
        toolchain++;
    need_program(toolchain->compiler);
    const char *text =
        text_of(".macro func name\n.balign 4\n.globl \\name\n.type \\name,%%function\n"
                "\\name:\n.cfi_startproc\n.endm\n"
                ".macro endfunc name\n.cfi_endproc\n.size \\name,.-\\name\n.endm\n"
                ".text\n%s\nfunc _start\n%s\nendfunc _start\nfunc probe\n%s\nendfunc probe\n%s\n",
                toolchain->preamble, toolchain->start, toolchain->leaf, source);
    const char *path = scratch_path(text_of("guest%d", ++serial));
    must_run("%s -nostdlib -static -o %s %s", toolchain->compiler, path,
             scratch_file("guest.s", text));
    return path;
}

static struct wk_image *load(const char *path)
{
    struct wk_error error;
    struct wk_image *image = wk_image_from_file(path, &error);
    if (!image)
        fail_msg("%s", error.message);
    return image;
}

static bool describe_stack(void *context, struct wk_moment *moment)
{
    char **text = context;
    struct wk_machine *machine = wk_moment_machine(moment);
    size_t count;
    const struct wk_true_frame *frames = wk_moment_truth(moment, &count);
    if (strcmp(wk_machine_place(machine, frames[0].instruction).function, "probe") != 0)
        return true;
    *text = text_of("%s%sprobe", *text, **text ? "; " : "");
    for (size_t i = 1; i < count; i++)
        *text = text_of("%s<%s", *text, wk_machine_place(machine, frames[i].instruction).function);
    return true;
}

char *stacks_at_probe(const char *path)
{
    struct wk_image *image = load(path);
    char *text = text_of("%s", "");
    struct wk_error error;
    const struct wk_job job = {.input = path, .launch.image = image};
    const struct wk_replay replay = {.context = &text, .visit = describe_stack};
    if (!wk_job_replay(&job, NULL, &replay, &error))
        fail_msg("%s", error.message);
    wk_image_destroy(image);
    return text;
}

struct wk_run *check_guest(const char *path, const struct wk_walker *walker,
                           struct wk_settings settings)
{
    struct wk_image *image = load(path);
    const struct wk_walker_config config = {.walker = walker, .name = walker->name};
    const struct wk_job job = {.input = path,
                               .launch.image = image,
                               .settings = settings,
                               .configs = &config,
                               .config_count = 1};
    struct wk_run *run = NULL;
    struct wk_error error;
    if (!wk_job_run(&job, NULL, &run, &error))
        fail_msg("%s", error.message);
    wk_image_destroy(image);
    return run;
}
