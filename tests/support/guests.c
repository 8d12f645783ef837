#include "support/guests.h"

#include "base/names.h"
#include "support/linux.h"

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

/* Relaxed RISC-V code needs gp, which only a C library sets. */
const char *guest_from_file(const char *arch, const char *source, const char *flags)
{
    return cross_compile(
        arch, source,
        text_of("-g0 -fno-pie -nostdlib -static -Wl,-e,_start,--eh-frame-hdr,--no-relax %s",
                flags));
}

const char *stripped_copy(const char *arch, const char *path)
{
    const char *copy = text_of("%s-stripped", path);
    must_run("%s -o %s %s", cross_tool(arch, "strip"), copy, path);
    return copy;
}

uint64_t address_of(const char *path, const char *symbol)
{
    const char *line = must_run("nm %s | grep ' %s$'", path, symbol);
    const uint64_t address = strtoull(line, NULL, 16);
    struct wk_image *image = load(path);
    const uint64_t mask = wk_image_arch(image)->target.code_mask;
    wk_image_destroy(image);
    return address & mask;
}

static const char *name_at(const struct wk_image *image, uint64_t address)
{
    const struct wk_symbol *symbol = wk_image_function_at(image, address);
    return symbol ? symbol->name : "[unnamed]";
}

static void replay(const char *path, bool (*visit)(void *context, struct wk_moment *moment),
                   void *context)
{
    struct wk_image *image = load(path);
    struct wk_error error;
    const struct wk_job job = {.input = path, .launch.image = image};
    if (!wk_job_replay(&job, NULL, &(struct wk_replay){.context = context, .visit = visit}, &error))
        fail_msg("%s", error.message);
    wk_image_destroy(image);
}

struct probed_stacks {
    struct wk_image *names;
    char *text;
};

static bool describe_stack(void *context, struct wk_moment *moment)
{
    struct probed_stacks *stacks = context;
    size_t count;
    const struct wk_true_frame *frames = wk_moment_truth(moment, &count);
    const struct wk_symbol *function = wk_image_function_at(stacks->names, frames[0].instruction);
    if (!function || function->start != frames[0].instruction ||
        strcmp(function->name, "probe") != 0)
        return true;
    char *text = text_of("%s%sprobe", stacks->text, *stacks->text ? "; " : "");
    for (size_t i = 1; i < count; i++)
        text = text_of("%s<%s", text, name_at(stacks->names, frames[i].instruction));
    stacks->text = text_of("%s%s", text, wk_moment_is_partly_judged(moment) ? "<?" : "");
    return true;
}

char *named_stacks_at_probe(const char *path, const char *original)
{
    struct probed_stacks stacks = {load(original), text_of("%s", "")};
    replay(path, describe_stack, &stacks);
    wk_image_destroy(stacks.names);
    return stacks.text;
}

char *stacks_at_probe(const char *path)
{
    return named_stacks_at_probe(path, path);
}

static int by_value(const void *left, const void *right)
{
    return WK_ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}

char *blamed_functions(const struct wk_run *run, const char *original)
{
    WK_ARRAY(uint64_t) addresses = {0};
    for (size_t i = 0; i < run->finding_count; i++) {
        const struct wk_finding *finding = run->findings[i];
        WK_APPEND(&addresses, finding->address - finding->offset + finding->first);
        WK_APPEND(&addresses, finding->address - finding->offset + finding->last);
    }
    WK_SORT(&addresses, by_value);
    struct wk_image *names = load(original);
    char *text = text_of("%s", "");
    WK_EACH (address, &addresses) {
        const char *name = name_at(names, *address);
        if (strstr(name, "switch_") != name && !wk_list_has(text, name))
            text = text_of("%s%s%s", text, *text ? "," : "", name);
    }
    wk_image_destroy(names);
    free(addresses.items);
    return text;
}

struct arrival {
    uint64_t address;
    uint64_t step;
};

static bool await_arrival(void *context, struct wk_moment *moment)
{
    struct arrival *arrival = context;
    size_t count;
    if (wk_moment_truth(moment, &count)[0].instruction == arrival->address)
        arrival->step = wk_moment_step(moment);
    return !arrival->step;
}

uint64_t step_at(const char *path, uint64_t address)
{
    struct arrival arrival = {.address = address};
    replay(path, await_arrival, &arrival);
    assert_true(arrival.step);
    return arrival.step;
}

const struct wk_note *note_in(const struct wk_run *run, const char *kind, const char *function)
{
    for (size_t i = 0; i < run->note_count; i++) {
        const struct wk_note *note = run->notes[i];
        if (strcmp(note->kind, kind) == 0 &&
            (!function || (note->function && strcmp(note->function, function) == 0)))
            return note;
    }
    return NULL;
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
